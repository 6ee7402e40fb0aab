// Each group in turn joins the part where it leaves the classes spread most evenly: it minimises
// the sum over classes of the deviation, between the parts, of the fraction of the class in each.
#include "data/group_balance.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "data/class_coverage.hpp"

namespace trellis {
namespace {

struct GroupCounts {
  std::size_t index = 0;
  std::size_t rows = 0;
  /// The classes that it has, with their rows.
  std::map<std::size_t, double> classes;
  /// The variance of its rows over all classes, times their number squared.
  double unevenness = 0;
};

std::vector<GroupCounts> count_groups(const Dataset& data, const StratifiedOrder& order) {
  std::vector<GroupCounts> groups(order.borders.size() - 1);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    GroupCounts& group = groups[index];
    group.index = index;
    group.rows = order.borders[index + 1] - order.borders[index];
    for (const std::uint32_t row :
         std::span(order.rows).subspan(order.borders[index], group.rows)) {
      ++group.classes[class_of(data, row)];
    }
    for (const auto& [label, rows] : group.classes) {
      group.unevenness += count_classes(data.schema) * rows * rows - rows * group.rows;
    }
  }
  return groups;
}

class PartBalance {
 public:
  PartBalance(const Dataset& data, std::span<const double> shares)
      : shares_(shares),
        class_rows_(class_sizes(data)),
        counts_(class_rows_.size(), std::vector<double>(shares.size())),
        rows_(shares.size()) {}

  [[nodiscard]] std::size_t empty_parts() const { return std::ranges::count(rows_, 0); }

  /// Of parts that are equally good, the one that has least of its share.
  std::size_t place(const GroupCounts& group, bool needs_empty_part) {
    constexpr double rounding = 1e-9;
    const std::vector<double> costs = deviations_with(group);
    std::optional<std::size_t> best;
    for (std::size_t part = 0; part < shares_.size(); ++part) {
      if (needs_empty_part && rows_[part] > 0) {
        continue;
      }
      if (!best || costs[part] < costs[*best] * (1 - rounding) ||
          (costs[part] <= costs[*best] * (1 + rounding) &&
           rows_[part] / shares_[part] < rows_[*best] / shares_[*best])) {
        best = part;
      }
    }
    for (const auto& [label, rows] : group.classes) {
      counts_[label][*best] += rows;
    }
    rows_[*best] += group.rows;
    return *best;
  }

 private:
  /// For each part that the group might join, the deviation of the classes that it changes.
  [[nodiscard]] std::vector<double> deviations_with(const GroupCounts& group) const {
    std::vector<double> costs(shares_.size());
    std::vector<double> excess(shares_.size());
    for (const auto& [label, rows] : group.classes) {
      const std::vector<double>& counts = counts_[label];
      const double placed = std::accumulate(counts.begin(), counts.end(), rows);
      double squares = 0;
      for (std::size_t part = 0; part < shares_.size(); ++part) {
        excess[part] = counts[part] - shares_[part] * placed;
        squares += excess[part] * excess[part];
      }
      for (std::size_t part = 0; part < shares_.size(); ++part) {
        const double then = squares + rows * (2 * excess[part] + rows);
        costs[part] += std::sqrt(std::max(then, 0.0)) / class_rows_[label];
      }
    }
    return costs;
  }

  std::span<const double> shares_;
  std::vector<std::size_t> class_rows_;
  /// [class][part]
  std::vector<std::vector<double>> counts_;
  std::vector<double> rows_;
};

}  // namespace

std::vector<std::size_t> balance_groups(const Dataset& data, const StratifiedOrder& order,
                                        std::span<const double> shares) {
  std::vector<GroupCounts> groups = count_groups(data, order);
  // The hardest groups go first. A small part would then get only the easiest, whatever the seed.
  if (shares.front() == shares.back()) {
    std::ranges::stable_sort(groups, std::greater{}, [](const GroupCounts& group) {
      return std::pair(group.unevenness, group.rows);
    });
  }
  PartBalance balance(data, shares);
  std::vector<std::size_t> parts(groups.size());
  for (std::size_t left = groups.size(); const GroupCounts& group : groups) {
    parts[group.index] = balance.place(group, left-- <= balance.empty_parts());
  }
  return parts;
}

}  // namespace trellis
