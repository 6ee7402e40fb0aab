#include "analysis/scores.hpp"

#include <algorithm>
#include <cmath>

namespace trellis::analysis {

bool Scores::is_undefined(std::span<const std::size_t> rows) const {
  const auto lacks_it = [&](std::size_t row) { return is_undefined(row); };
  return std::ranges::any_of(rows, lacks_it) && std::ranges::all_of(rows, [&](std::size_t row) {
           return lacks_it(row) || is_failure(statuses[row]);
         });
}

std::vector<double> Scores::at(std::span<const std::size_t> rows) const {
  std::vector<double> scores;
  if (is_undefined(rows)) {
    return scores;
  }
  scores.reserve(rows.size());
  for (const std::size_t row : rows) {
    if (!is_undefined(row)) {
      scores.push_back((*this)[row]);
    }
  }
  return scores;
}

bool Scores::is_measured(std::span<const std::size_t> rows) const {
  return std::ranges::any_of(rows, [&](std::size_t row) { return !std::isnan(values[row]); });
}

ScoreStatistics Scores::statistics(std::span<const std::size_t> rows) const {
  auto scores = at(rows);
  if (scores.empty()) {
    return {};
  }
  const auto count = static_cast<double>(scores.size());
  double sum = 0;
  double least = infinity;
  std::size_t failures = 0;
  for (const double score : scores) {
    sum += score;
    least = std::min(least, cost(score));
    failures += std::isinf(score) ? 1 : 0;
  }
  ScoreStatistics found{quartiles(scores), sum / count, cost(least), failures};
  found.sort_key = {cost(found.median), static_cast<double>(failures) / count, cost(found.mean)};
  return found;
}

std::optional<std::size_t> Scores::median_run(std::span<const std::size_t> rows) const {
  std::vector<std::pair<double, std::size_t>> sound;
  for (const std::size_t row : rows) {
    if (std::isfinite((*this)[row])) {
      sound.emplace_back(cost(values[row]), row);
    }
  }
  if (sound.empty()) {
    return std::nullopt;
  }
  const auto middle = sound.begin() + static_cast<std::ptrdiff_t>((sound.size() - 1) / 2);
  std::ranges::nth_element(sound, middle);
  return middle->second;
}

}  // namespace trellis::analysis
