#pragma once

#include <array>

#include "analysis/ranking.hpp"

// The best settings by any metric, as the figures of a grid show them.
namespace trellis::analysis {

enum class Statistic { median, mean };
inline constexpr std::array<std::string_view, 2> statistic_names{"median", "mean"};

/// A metric's statistics over each setting.
class Measure {
 public:
  Measure(const Study& study, const std::string& metric);

  [[nodiscard]] const Scores& scores() const { return *scores_; }
  /// Whether it says yes or no of each run. Its mean is then the share of yes, failures counting
  /// as no, and stands for the median too.
  [[nodiscard]] bool is_share() const { return is_share_; }
  [[nodiscard]] ScoreStatistics of(std::size_t setting) const;
  [[nodiscard]] double centre(const ScoreStatistics& statistics, Statistic statistic) const {
    return is_share_ || statistic == Statistic::mean ? statistics.mean : statistics.median;
  }

 private:
  const Study* study_;
  const Scores* scores_;
  bool is_share_;
};

/// Where the ranking puts a setting.
struct Standing {
  std::uint32_t problem = 0;
  /// From 0.
  std::uint32_t place = 0;
};
/// Per setting.
std::vector<Standing> standings(const Ranking& ranking);

/// The metric that chooses settings when `shown` is asked for where `ranking` ranks. Test data does
/// not choose, unless it ranks already: the same quantity on the ranking's rows takes its place.
std::string choosing_metric(const Study& study, const std::string& shown,
                            const std::string& ranking);

/// An order of each problem's settings. The ranking breaks its ties.
class Preference {
 public:
  /// Lower is better.
  using Key = std::array<double, 4>;

  /// By the `choosing_metric` of `shown`, or by the ranking metric if that is empty.
  Preference(const Study& study, std::span<const Standing> standings, const std::string& shown,
             Statistic statistic);

  [[nodiscard]] Key key(std::size_t setting) const;
  [[nodiscard]] const std::string& chosen_by(std::size_t setting) const;
  /// The best setting of each group of a partition of the settings.
  [[nodiscard]] std::vector<std::size_t> leaders(const Partition& groups) const;
  /// Whether the two choose by the same statistic of the same metrics.
  bool operator==(const Preference& other) const;

 private:
  const Study* study_;
  std::span<const Standing> standings_;
  /// One for each value of the study's `rankings`.
  std::vector<Measure> measures_;
  Statistic statistic_;
};

/// In each problem, the best setting at each value of `keys`, or combination of their values.
/// Settings to which one of the keys does not apply are left out.
std::vector<std::size_t> best_at_each(const Study& study, std::span<const Standing> standings,
                                      const Preference& preference, const Words& keys);

}  // namespace trellis::analysis
