#include "analysis/scores.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace trellis::analysis {
namespace {

Metric declared_metric(const Results& results, const std::string& name) {
  require_known("metric", name, metric_names(results));
  return *std::find_if(results.metrics().begin(), results.metrics().end(),
                       [&](const Metric& metric) { return metric.name == name; });
}

bool has_scaled_data(const Results& results) {
  const std::string key = "dataset.scale";
  return std::ranges::count(results.parameter_keys(), key) > 0 &&
         std::ranges::any_of(results.parameter(key).values,
                             [](const auto& scale) { return !scale.empty() && scale != "none"; });
}

}  // namespace

Scores::Scores(const Study& study, const std::string& metric)
    : Scores{study, declared_metric(study.results(), metric), study.results().metric(metric)} {}

Scores::Scores(const Study& study, Metric metric, std::vector<double> values)
    : study_(&study), metric_(std::move(metric)), values_(std::move(values)) {}

double Scores::operator[](std::size_t row) const {
  return is_failure(study_->status(row)) || !std::isfinite(values_[row]) ? worst() : values_[row];
}

bool Scores::is_measured(std::span<const std::size_t> rows) const {
  return std::any_of(rows.begin(), rows.end(), [&](auto row) { return !std::isnan(values_[row]); });
}

std::vector<double> Scores::at(std::span<const std::size_t> rows) const {
  std::vector<double> values(rows.size());
  std::transform(rows.begin(), rows.end(), values.begin(), [&](auto row) { return (*this)[row]; });
  return values;
}

Spread Scores::spread(std::span<const std::size_t> rows) const {
  auto values = at(rows);
  double sum = 0;
  double least = infinity;
  std::size_t failures = 0;
  for (const double value : values) {
    sum += value;
    least = std::min(least, cost(value));
    failures += std::isinf(value) ? 1 : 0;
  }
  return {quartiles(values), sum / static_cast<double>(values.size()), cost(least), failures};
}

bool Scores::applies_to(std::size_t setting) const {
  const auto rows = study_->settings()[setting];
  return is_measured(rows) || study_->results().measures(rows.front(), metric_.name);
}

Spread Scores::spread_of_setting(std::size_t setting) const {
  return applies_to(setting) ? spread(study_->settings()[setting]) : Spread{};
}

std::array<double, 3> Scores::sort_key(const Spread& spread, std::size_t runs) const {
  if (std::isnan(spread.median)) {
    return {infinity, infinity, infinity};
  }
  return {cost(spread.median), static_cast<double>(spread.failures) / static_cast<double>(runs),
          cost(spread.mean)};
}

const Scores& ScoreBook::operator[](const std::string& metric) {
  return scores_.try_emplace(metric, *study_, metric).first->second;
}

void ScoreBook::add(Metric metric, std::vector<double> values) {
  const std::string name = metric.name;
  scores_.insert_or_assign(name, Scores(*study_, std::move(metric), std::move(values)));
}

Ranking::Ranking(const Study& study, ScoreBook& book) : spreads(study.settings().size()) {
  std::vector<std::pair<std::array<double, 3>, std::size_t>> keyed;
  for (std::size_t problem = 0; problem < study.problems().size(); ++problem) {
    const Scores& scores = book[study.ranking_of_problem(problem)];
    keyed.clear();
    for (const std::size_t setting : study.problems()[problem]) {
      spreads[setting] = scores.spread_of_setting(setting);
      keyed.emplace_back(scores.sort_key(spreads[setting], study.settings()[setting].size()),
                         setting);
    }
    std::sort(keyed.begin(), keyed.end());
    auto& best_first = order.emplace_back();
    for (const auto& [key, setting] : keyed) {
      best_first.push_back(setting);
    }
  }
}

bool is_failure(Status status) { return status == Status::diverged || status == Status::failed; }

std::size_t count_status(const Study& study, std::span<const std::size_t> rows, Status status) {
  return std::count_if(rows.begin(), rows.end(),
                       [&](std::size_t row) { return study.status(row) == status; });
}

std::vector<std::string> metric_names(const Results& results) {
  std::vector<std::string> names;
  for (const Metric& metric : results.metrics()) {
    names.push_back(metric.name);
  }
  return names;
}

bool has_metric(const Results& results, const std::string& name) {
  return std::any_of(results.metrics().begin(), results.metrics().end(),
                     [&](const Metric& metric) { return metric.name == name; });
}

bool is_on_split(std::string_view metric, Split split) {
  return metric.starts_with(std::string(split_names[static_cast<std::size_t>(split)]) + '_');
}

std::optional<Split> split_of(std::string_view metric) {
  const auto* found = std::ranges::find_if(splits, [&](Split s) { return is_on_split(metric, s); });
  return found == splits.end() ? std::nullopt : std::optional(*found);
}

std::string on_split(std::string_view metric, Split split) {
  if (!split_of(metric)) {
    return "";
  }
  return fmt::format("{}{}", split_names[static_cast<std::size_t>(split)],
                     metric.substr(metric.find('_')));
}

std::vector<std::string> held_out_metrics(const Results& results, const std::string& metric) {
  std::vector<std::string> names{on_split(metric, Split::test)};
  if (is_loss_metric(metric)) {
    names.emplace_back(has_metric(results, "test_loss") ? "test_accuracy" : "train_accuracy");
    // The loss of scaled targets is in no unit that the user knows.
    if (has_scaled_data(results) && !has_metric(results, "test_accuracy")) {
      names.emplace_back("test_rmse");
    }
  }
  std::erase_if(names, [&](auto& name) { return name == metric || !has_metric(results, name); });
  return names;
}

std::string own_metric(const Study& study, ScoreBook& book) {
  constexpr std::array<std::string_view, 4> costs{"epochs", "seconds", "evaluations", "jacobians"};
  const auto settings = indices(study.settings().size());
  std::string found;
  for (const Metric& metric : study.results().metrics()) {
    const auto has_it = [&](std::size_t setting) {
      return book[metric.name].is_measured(study.settings()[setting]);
    };
    if (!on_split(metric.name, Split::test).empty() || std::ranges::count(costs, metric.name) > 0 ||
        std::ranges::count(study.rankings().values, metric.name) > 0 ||
        !std::ranges::all_of(settings, has_it)) {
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

std::vector<std::string> ranking_notes(const Study& study, bool is_users_choice) {
  const auto& metrics = study.rankings().values;
  const auto uses = [&](Split split) {
    return std::any_of(metrics.begin(), metrics.end(),
                       [&](const std::string& metric) { return is_on_split(metric, split); });
  };
  std::vector<std::string> notes;
  if (uses(Split::train) && !is_users_choice) {
    notes.emplace_back("Without validation data, training data ranks the settings.");
  }
  if (uses(Split::test) && study.settings().size() > study.problems().size()) {
    notes.emplace_back(
        is_users_choice
            ? "Test data ranks the settings, so the best one's figure is optimistic."
            : "Without validation data, the held-out fold ranks the settings. Choosing by it "
              "flatters the winner, so the best one's figure is optimistic.");
  }
  if (study.problems().size() > 1) {
    notes.emplace_back("Each dataset and loss is ranked on its own.");
  }
  return notes;
}

std::optional<std::size_t> typical_run(std::span<const std::size_t> rows, const Scores& scores) {
  std::vector<std::pair<double, std::size_t>> sound;
  for (const std::size_t row : rows) {
    if (std::isfinite(scores[row])) {
      sound.emplace_back(scores.cost(scores[row]), row);
    }
  }
  if (sound.empty()) {
    return std::nullopt;
  }
  const auto middle = sound.begin() + static_cast<std::ptrdiff_t>((sound.size() - 1) / 2);
  std::nth_element(sound.begin(), middle, sound.end());
  return middle->second;
}

}  // namespace trellis::analysis
