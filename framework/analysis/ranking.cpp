#include "analysis/ranking.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/baseline.hpp"
#include "analysis/undefined.hpp"

namespace trellis::analysis {
namespace {

bool has_scaled_data(const Results& results) {
  const std::string key = "dataset.scale";
  return std::ranges::count(results.parameter_keys(), key) > 0 &&
         std::ranges::any_of(results.parameter(key).values,
                             [](const auto& scale) { return !scale.empty() && scale != "none"; });
}

/// For each dataset, what the settings that its outer folds chose achieve on those folds.
Words nested_estimates(const Study& study, const Ranking& ranking) {
  Words sentences;
  const Groups datasets = study.problems_across_folds();
  for (std::size_t dataset = 0; dataset < datasets.size(); ++dataset) {
    const auto folds = datasets[dataset];
    const Metric& ranked = study.ranking_scores(ranking.order[folds[0]].front()).metric;
    Words names = held_out_metrics(study, ranked);
    names.insert(names.begin(), ranked.name);
    Words figures;
    for (const std::string& name : names) {
      const Scores& scores = study.scores(name);
      double sum = 0;
      for (const std::size_t fold : folds) {
        sum += study.statistics(scores, ranking.order[fold].front()).median;
      }
      if (scores.metric.split == Split::test && !std::isnan(sum)) {
        figures.push_back(fmt::format("{} {:.4g}", name, sum / folds.size()));
      }
    }
    if (folds.size() > 1 && !figures.empty()) {
      const std::string name =
          study.describe(ranking.order[folds[0]].front(), true, outer_fold_key);
      sentences.push_back(fmt::format(
          "The mean over the {} outer folds{}, each with its best setting, is {}.", folds.size(),
          name.empty() ? "" : " of " + name, fmt::join(figures, " and ")));
    }
  }
  return sentences;
}

Words separation_notes(const Study& study) {
  Words notes;
  const Words& each = study.query().each;
  if (!each.empty()) {
    notes.push_back(
        fmt::format("Each value of {} is ranked on its own.", fmt::join(each, " and ")));
  } else if (study.problems_across_folds().size() > 1) {
    notes.emplace_back("Each dataset and loss is ranked on its own.");
  }
  if (study.separates_outer_folds()) {
    if (!is_refitted(study.results())) {
      notes.emplace_back("Each outer fold chooses on its own, by its validation rows.");
    }
    std::ranges::move(nested_estimates(study, Ranking(study)), std::back_inserter(notes));
  }
  return notes;
}

}  // namespace

bool is_refitted(const Results& results) {
  const std::string key = "dataset.refit";
  return std::ranges::count(results.parameter_keys(), key) > 0 &&
         results.parameter(key).values == Words{"true"};
}

Ranking::Ranking(const Study& study) : statistics(study.settings().size()) {
  for (std::size_t problem = 0; problem < study.problems().size(); ++problem) {
    const auto settings = study.problems()[problem];
    const Scores& scores = study.ranking_scores(settings.front());
    std::vector<std::pair<std::array<double, 3>, std::size_t>> keyed;
    for (const std::size_t setting : settings) {
      statistics[setting] = study.statistics(scores, setting);
      keyed.emplace_back(statistics[setting].sort_key, setting);
    }
    std::ranges::sort(keyed);
    std::ranges::transform(keyed, std::back_inserter(order.emplace_back()),
                           [](const auto& entry) { return entry.second; });
  }
}

Words held_out_metrics(const Study& study, const Metric& metric) {
  const auto& metrics = study.results().metrics();
  Words names{study.on_split(metric, Split::test)};
  const auto test_loss = std::ranges::find_if(metrics, [](const Metric& it) {
    return it.role == Metric::Role::loss && it.split == Split::test;
  });
  if (metric.role == Metric::Role::monitor && !metric.split && test_loss != metrics.end()) {
    names.push_back(test_loss->name);  // a monitor has no twin on the test rows
  }
  const auto add_score = [&](Split split, Better better) {
    const auto found = std::ranges::find_if(metrics, [&](const Metric& it) {
      return it.role == Metric::Role::score && it.split == split && it.better == better;
    });
    names.push_back(found == metrics.end() ? "" : found->name);
    return found != metrics.end();
  };
  // A loss says less than an accuracy or, where the targets are scaled, an error in their units.
  if (metric.role == Metric::Role::loss &&
      !add_score(names.front().empty() ? Split::train : Split::test, Better::higher) &&
      has_scaled_data(study.results())) {
    add_score(Split::test, Better::lower);
  }
  std::erase_if(names,
                [&](const std::string& name) { return name.empty() || name == metric.name; });
  return names;
}

std::string own_metric(const Study& study) {
  std::string found;
  for (const Metric& metric : study.results().metrics()) {
    const auto has_it = [&](std::size_t setting) {
      return study.scores(metric.name).is_measured(study.settings()[setting]);
    };
    if (metric.split || metric.name == weight_count || metric.name == best_epoch_name ||
        metric.name == steps_per_epoch_name ||
        (metric.role == Metric::Role::monitor && metric.quantity != metric.name) ||
        metric.role == Metric::Role::cost || metric.role == Metric::Role::time ||
        std::ranges::count(study.rankings().values, metric.name) > 0 ||
        !std::ranges::all_of(indices(study.settings().size()), has_it)) {
      continue;
    }
    // A rate of success says more than an energy.
    if (metric.better == Better::higher) {
      return metric.name;
    }
    found = found.empty() ? metric.name : found;
  }
  return found;
}

Words ranking_notes(const Study& study) {
  const bool is_users_choice = !study.query().metric.empty();
  const auto uses = [&](Split split) {
    return std::ranges::any_of(study.rankings().values, [&](const std::string& name) {
      return study.scores(name).metric.split == split;
    });
  };
  Words notes;
  const bool has_rivals = study.settings().size() > study.problems().size();
  if (!has_rivals && is_refitted(study.results())) {
    const bool has_test =
        std::ranges::count(study.results().metrics(), Split::test, &Metric::split) > 0;
    notes.push_back(
        fmt::format("These runs trained on the training and validation rows together{}.",
                    has_test ? "; the test figure is the one to report" : ""));
  } else if (uses(Split::train) && !is_users_choice) {
    notes.emplace_back(study.has_validation(study.query().rows.front())
                           ? "Training data ranks the settings, as `train.watch` asks."
                           : "Without validation data, training data ranks the settings.");
  }
  if (uses(Split::test) && has_rivals) {
    notes.emplace_back(
        is_users_choice ? "Test data ranks the settings, so the best one's figure is optimistic."
                        : "Without validation data, the held-out fold ranks the settings. The same "
                          "rows choose the winner and measure it, so its figure is optimistic.");
  }
  std::ranges::move(undefined_notes(study.results(), study.query().rows),
                    std::back_inserter(notes));
  std::ranges::move(separation_notes(study), std::back_inserter(notes));
  std::ranges::move(last_value_notes(study), std::back_inserter(notes));
  return notes;
}

}  // namespace trellis::analysis
