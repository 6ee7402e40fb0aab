#include "check/trial.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "check/layer_calls.hpp"
#include "engine/method.hpp"

namespace trellis::check {
namespace {

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::vector<Record> Trial::train(std::vector<std::size_t> runs, Training training) const {
  if (runs.empty()) {
    runs.resize(grid.runs());
    std::iota(runs.begin(), runs.end(), 0);
  }
  std::map<RunId, Record> ended;
  training.threads = 1;
  training.finished = [&](std::vector<Record> records) {
    for (Record& record : records) {
      ended.emplace(record.id, std::move(record));
    }
  };
  trellis::train(plan, runs, training);
  std::vector<Record> records;
  records.reserve(runs.size());
  for (const std::size_t run : runs) {
    records.push_back(ended.at(plan.id(run)));
  }
  return records;
}

TestBench::TestBench(std::filesystem::path file, const Candidate& candidate,
                     const Registry& registry, const std::string& call)
    : file_(std::move(file)),
      candidate_(&candidate),
      registry_(&registry),
      choice_(call.empty() ? candidate.plugin->name : call) {
  const Kind kind = candidate.plugin->kind;
  const Settings shipped = Trial(file_, {}, registry).grid.settings(0);
  const auto keys = registry.declared_keys(shipped);
  const auto place = std::ranges::find_if(keys, [&](const DeclaredKey& declared) {
    const Parameter& parameter = *declared.parameter;
    return !call.empty() ? std::ranges::count(parameter.call_kinds, kind) > 0
                         : parameter.type == Parameter::Type::plugin && parameter.kind == kind;
  });
  if (place == keys.end()) {
    throw InputError(fmt::format("{} has no {}", file_.string(), kind_name(kind)));
  }
  key_ = kind == Kind::layer ? "variables.layer" : place->key;
  rival_ = candidate.rival.empty() ? shipped.text(key_) : candidate.rival;

  const auto first = trial();
  const Settings settings = first->grid.settings(0);
  if (settings.has("train.epochs")) {
    epoch_cost_ = 1 + first->plan.method(0)->optimizer.epoch_cost;
  }
  if (!call.empty()) {
    vary_call(*place->parameter);
  } else if (kind != Kind::dataset) {
    vary(settings.under(plugin_scope(key_)));
  }
}

void TestBench::vary(const Settings& settings) {
  Words keys;
  for (const Parameter& parameter : candidate_->plugin->plugin->parameters) {
    if (parameter.type != Parameter::Type::real || !settings.has(parameter.name)) {
      continue;
    }
    const auto value = parse_number(settings.text(parameter.name));
    if (!value) {
      continue;
    }
    const std::string key = settings.key(parameter.name);
    const std::string axis =
        fmt::format("{}={}, {}", key, number_text(*value), number_text(nearby_value(*value)));
    if (varies(axis)) {
      variation_.push_back(axis);
      keys.push_back(key);
    }
  }
  if (keys.size() > 1) {
    variation_.push_back("experiment.zip=" + join_items(keys));
  }
}

void TestBench::vary_call(const Parameter& list) {
  const auto axis = [&](const std::string& other) {
    return fmt::format("{}={}, {}", key_, choice_, other);
  };
  bool has_moved = false;
  const std::string moved = with_nearby_reals(choice_, list, *registry_, [&](const auto& call) {
    const bool is_accepted = varies(axis(call));
    has_moved |= is_accepted;
    return is_accepted;
  });
  if (has_moved) {
    variation_.push_back(axis(moved));
  }
}

bool TestBench::varies(const std::string& axis) const {
  try {
    return trial({axis})->grid.cells > 1;
  } catch (const InputError&) {
    return false;  // the plugin refuses the other value, so this parameter keeps one
  }
}

std::unique_ptr<const Trial> TestBench::trial(const Words& overrides) const {
  const Words own = joined(candidate_->overrides, {key_ + '=' + choice_});
  return std::make_unique<const Trial>(file_, joined(own, overrides), *registry_);
}

const std::vector<FullPack>& TestBench::full_packs() const {
  const std::size_t seeds = candidate_->plugin->kind == Kind::dataset ? 4 : most_lanes / 2;
  for (const std::string_view precision : std::span(precisions).subspan(full_packs_.size())) {
    auto runs = trial(joined(joined(variation_, epochs_for(0.02, 2.0 * seeds, 200)),
                             {fmt::format("experiment.precision={}", precision),
                              fmt::format("experiment.seeds=1..{}", seeds)}));
    std::vector<Record> records = runs->train();
    full_packs_.push_back({precision, std::move(runs), std::move(records)});
  }
  return full_packs_;
}

std::unique_ptr<const Trial> TestBench::rival_trial(const Words& overrides) const {
  Words shared = candidate_->overrides;
  std::erase_if(shared, [scope = plugin_scope(key_) + '.'](const std::string& assignment) {
    return assignment.starts_with(scope);
  });
  shared.push_back(key_ + '=' + rival_);
  return std::make_unique<const Trial>(file_, joined(shared, overrides), *registry_);
}

Words TestBench::epochs_for(double seconds, double runs, double most) const {
  if (epoch_cost_ == 0) {
    return {};
  }
  return {fmt::format("train.epochs={:.0f}",
                      std::clamp(seconds * 1e9 / runs / epoch_cost_, 3.0, most))};
}

std::vector<std::filesystem::path> shipped_experiments(const std::string& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& file :
       std::filesystem::directory_iterator(installation_root() / "share/trellis" / folder)) {
    if (file.path().extension() == ".ini") {
      files.push_back(file.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace trellis::check
