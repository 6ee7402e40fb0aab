#include "analysis/prediction.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/scores.hpp"
#include "store/manifest.hpp"

namespace trellis::analysis {
namespace {

[[noreturn]] void refuse_several_problems(const Study& study) {
  std::string example;
  const std::size_t setting = study.problems()[0].front();
  for (const Axis& axis : study.axes()) {
    if (axis.is_of_problem && !axis.is_implied) {
      example += fmt::format(" --where '{}={}'", axis.key, axis[setting]);
    }
  }
  throw InputError(fmt::format(
      "each of the {} datasets and losses has its own best setting; choose one, as with{}",
      study.problems().size(), example));
}

/// Whether the problems are one memory that was probed in several ways.
bool is_one_memory(const Study& study) {
  const auto first_run = [&](std::size_t problem) {
    return study.settings()[study.problems()[problem].front()].front();
  };
  const StoredNetwork first = study.results().network(first_run(0));
  const auto problems = indices(study.problems().size());
  return first.schema.task == Task::patterns &&
         std::all_of(problems.begin(), problems.end(), [&](std::size_t problem) {
           return study.results().weights(first_run(problem)) == first.weights;
         });
}

/// The best setting of the problem in which that does worst.
std::size_t best_on_hardest_problem(const Study& study, ScoreBook& book) {
  const Ranking ranking(study, book);
  const auto cost = [&](const std::vector<std::size_t>& order) {
    return book[study.rankings()[order.front()]].cost(ranking.spreads[order.front()].median);
  };
  return std::max_element(ranking.order.rbegin(), ranking.order.rend(),
                          [&](const auto& a, const auto& b) { return cost(a) < cost(b); })
      ->front();
}

}  // namespace

Panel best_setting(const Results& results, const Question& question) {
  const Study study(results, question);
  if (study.problems().size() > 1 && !is_one_memory(study)) {
    refuse_several_problems(study);
  }
  ScoreBook book(study);
  const std::size_t setting = best_on_hardest_problem(study, book);
  const Scores& scores = book[study.rankings()[setting]];
  const auto runs = study.settings()[setting];
  const auto typical = typical_run(runs, scores);
  if (!typical) {
    throw InputError("every run diverged or failed, so there is no network to predict with");
  }

  Panel panel{{*typical}, partial_notice(results)};
  std::string used = fmt::format("run {}", results.id(*typical));
  if (runs.size() > 1 && results.network(*typical).schema.task != Task::patterns) {
    panel.rows.assign(runs.begin(), runs.end());
    std::erase_if(panel.rows, [&](std::size_t row) { return std::isinf(scores[row]); });
    used = fmt::format("the mean of {} of {} runs", panel.rows.size(), runs.size());
  }
  const std::string problem = study.describe(setting, true);
  const std::string name = study.describe(setting, false);
  if (!name.empty()) {
    panel.notes.push_back(fmt::format("Best setting by {}{}{}: {}.", scores.metric().name,
                                      problem.empty() ? "" : " for ", problem, name));
  }
  panel.notes.push_back(fmt::format("Predicting with {}.", used));
  return panel;
}

Panel one_run(const Results& results, const std::string& prefix) {
  const std::size_t row = results.find(prefix);
  if (const Status status = results.statuses()[row]; is_failure(status)) {
    throw InputError(fmt::format("run {} {}, so it has no network to predict with", results.id(row),
                                 status_names[static_cast<std::size_t>(status)]));
  }
  return {{row}};
}

std::vector<std::string> changed_plugins(const Results& results, const Settings& settings,
                                         const Registry& registry) {
  auto stored = store::fingerprints_of(results.attributes());
  // The optimizer plays no part, and need not be at hand.
  auto values = settings.values();
  std::erase_if(values, [](const auto& entry) { return entry.first.starts_with("optimizer."); });
  std::vector<std::string> sentences;
  for (const DeclaredKey& key : registry.declared_keys(Settings(std::move(values)))) {
    const LoadedPlugin* plugin = key.chosen;
    if (plugin == nullptr || (plugin->kind != Kind::model && plugin->kind != Kind::activation)) {
      continue;
    }
    const auto then = stored.extract(fmt::format("{}/{}", kind_name(plugin->kind), plugin->name));
    if (then && then.mapped() != plugin->fingerprint) {
      sentences.push_back(
          fmt::format("Warning: the {} '{}' has changed since the run, so its outputs may differ.",
                      kind_name(plugin->kind), plugin->name));
    }
  }
  return sentences;
}

Prediction::Prediction(const Results& results, const Panel& panel, const Registry& registry,
                       const std::string& input)
    : first_(results.network(panel.rows.front())),
      dataset_(&registry.get<DatasetPlugin>(first_.settings.text("dataset.type"))),
      warnings_(changed_plugins(results, first_.settings, registry)) {
  if (first_.schema.task == Task::tour) {
    throw InputError(
        "a tour is found for its own cities and predicts nothing; `trellis report` draws it");
  }
  const auto inputs = dataset_->read_inputs(first_.settings.under("dataset"), first_.schema, input);
  const Schema& schema = first_.schema;
  const std::size_t rows = inputs.size() / schema.inputs;
  outputs_.resize(rows * schema.outputs);
  const auto add_outputs = [&](const StoredNetwork& network) {
    constexpr std::size_t block = 8192;  // rows whose scaled copy stays in the cache
    for (std::size_t row = 0; row < rows; row += block) {
      const auto some = std::span(inputs).subspan(row * schema.inputs,
                                                  std::min(block, rows - row) * schema.inputs);
      const auto outputs = predict(network, some, registry);
      double* sums = &outputs_[row * schema.outputs];
      std::transform(outputs.begin(), outputs.end(), sums, sums, std::plus{});
    }
  };
  add_outputs(first_);
  for (const std::size_t row : std::span(panel.rows).subspan(1)) {
    add_outputs(results.network(row));
  }
  for (double& output : outputs_) {
    output /= static_cast<double>(panel.rows.size());
  }
}

void Prediction::write_own_format(const std::string& path) const {
  dataset_->write_outputs(first_.settings.under("dataset"), first_.schema, outputs_, path);
}

Table Prediction::table() const {
  const Schema& schema = first_.schema;
  const std::size_t width = schema.outputs;
  Table table{outputs_.size() / width};
  const double* first = outputs_.data();
  const auto add_output = [&](std::string name) {
    table.add(std::move(name), Shown::extra,
              [place = first++, width](std::size_t row) { return place[row * width]; });
  };
  for (const Column& target : schema.targets) {
    if (!target.categories.empty()) {
      table.add(target.name, Shown::always, [&target, first, width](std::size_t row) {
        const double* scores = first + row * width;
        const double* highest = std::max_element(scores, scores + target.width());
        return std::isnan(*highest) ? std::string_view() : target.categories[highest - scores];
      });
      for (const std::string& category : target.categories) {
        add_output(fmt::format("{}.{}", target.name, category));
      }
    } else if (const auto& two = schema.two_values; !two.empty()) {
      table.add(target.name, Shown::always, [&two, first](std::size_t row) {
        return std::isnan(first[row]) ? no_value : two[first[row] >= (two[0] + two[1]) / 2 ? 1 : 0];
      });
      add_output(target.name + ".output");
    } else {
      add_output(target.name);
    }
  }
  return table;
}

}  // namespace trellis::analysis
