#include "engine/start.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include "engine/scaling_outputs.hpp"
#include "records/encoding.hpp"

namespace trellis {
namespace {

void require_same_inputs(const Schema& before, const Schema& now) {
  const auto refuse = [](const std::string& difference) {
    throw InputError(start_key, "its runs were trained on other input columns: " + difference);
  };
  if (before.features.size() != now.features.size()) {
    refuse(fmt::format("they had {}, and this dataset has {}",
                       counted(before.features.size(), "column"), now.features.size()));
  }
  for (std::size_t index = 0; index < now.features.size(); ++index) {
    const Column& old = before.features[index];
    const Column& own = now.features[index];
    if (old.name != own.name) {
      refuse(fmt::format("column {} was '{}', and here it is '{}'", index + 1, old.name, own.name));
    }
    if (old.categories != own.categories) {
      refuse(fmt::format("'{}' had the categories [{}], and here it has [{}]", own.name,
                         abridged(join_items(old.categories)),
                         abridged(join_items(own.categories))));
    }
  }
}

std::string first_tensors_text(std::span<const WeightTensor> tensors) {
  constexpr std::size_t most = 4;
  Words items;
  for (const WeightTensor& tensor : tensors.first(std::min(tensors.size(), most))) {
    items.push_back(fmt::format("{} [{}]", tensor.name, fmt::join(tensor.shape, ", ")));
  }
  return items.empty()
             ? "none"
             : fmt::format("{}{}", fmt::join(items, ", "), tensors.size() > most ? ", ..." : "");
}

}  // namespace

void Start::for_each_taken(std::size_t run, const auto& visit) const {
  const auto& [weights, outputs] = trained_->runs[run];
  for (const Match& each : weights_) {
    visit(each, false, std::span(weights).subspan(each.source->offset, each.source->size));
  }
  for (const Match& each : state_) {
    const auto output = std::ranges::find(outputs, each.source->name, &Output::name);
    if (output == outputs.end() || output->values.size() != each.source->size) {
      throw InputError(start_key, "one of its runs lacks the state " + each.source->name);
    }
    visit(each, true, std::span(output->values));
  }
}

Start::Start(std::shared_ptr<const TrainedRuns> trained, const ModelPlan& model,
             const Schema& schema)
    : trained_(std::move(trained)),
      weights_(match(model.tensors, trained_->tensors)),
      state_(match(model.state_tensors, trained_->state_tensors)) {
  require_same_inputs(trained_->schema, schema);
  if (weights_.empty()) {
    throw InputError(
        start_key,
        fmt::format("no tensor matches by name and shape: its runs have {}, and this model has {}",
                    first_tensors_text(trained_->tensors), first_tensors_text(model.tensors)));
  }
  for (std::size_t run = 0; run < trained_->runs.size(); ++run) {
    const InputScaling kept = input_scaling(run);
    const auto fits = [&](const auto& each) {
      return each.empty() || each.size() == schema.inputs;
    };
    if (!fits(kept.offset) || kept.scale.size() != kept.offset.size() || !fits(kept.fill)) {
      throw InputError(start_key, "the scaling of one of its runs does not fit its inputs");
    }
    Encoder out;
    out(kept.offset, kept.scale, kept.fill);
    for_each_taken(run, [&](const Match& each, bool /*is_state*/, std::span<const double> values) {
      out(each.source->name, std::vector<double>(values.begin(), values.end()));
    });
    const XXH128_hash_t hash = XXH3_128bits(out.bytes.data(), out.bytes.size());
    hashes_.push_back({hash.high64, hash.low64});
  }
}

std::vector<Start::Match> Start::match(std::span<const WeightTensor> own,
                                       std::span<const WeightTensor> given) {
  std::map<std::string_view, const WeightTensor*> by_name;
  for (const WeightTensor& tensor : given) {
    by_name.emplace(tensor.name, &tensor);
  }
  std::vector<Match> matches;
  for (const WeightTensor& tensor : own) {
    if (const auto found = by_name.find(tensor.name);
        found != by_name.end() && found->second->shape == tensor.shape) {
      matches.push_back({found->second, tensor.offset});
    } else {
      fresh_.push_back(tensor.name);
    }
  }
  return matches;
}

InputScaling Start::input_scaling(std::size_t run) const {
  return stored_input_scaling(trained_->runs[run].outputs);
}

void Start::copy(std::size_t run, std::span<double> weights, std::span<double> state) const {
  for_each_taken(run, [&](const Match& each, bool is_state, std::span<const double> values) {
    std::ranges::copy(values, (is_state ? state : weights).subspan(each.offset).begin());
  });
}

}  // namespace trellis
