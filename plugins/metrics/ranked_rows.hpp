#pragma once

#include <algorithm>
#include <vector>

#include <trellis/metric.hpp>

/// One class's outputs for its own rows and for the others, each ascending.
struct RankedRows {
  RankedRows(const trellis::Predictions& of, std::size_t label) {
    for (std::size_t row = 0; row < of.rows; ++row) {
      (of.actual[row] == label ? positives : negatives).push_back(of.output(row, label));
    }
    std::ranges::sort(positives);
    std::ranges::sort(negatives);
  }

  std::vector<double> positives;
  std::vector<double> negatives;
};

/// Counts the values that lie below a rising bound.
class RisingCount {
 public:
  explicit RisingCount(std::span<const double> ascending) : values_(ascending) {}

  double operator()(double bound, auto is_below) {
    while (count_ < values_.size() && is_below(values_[count_], bound)) {
      ++count_;
    }
    return static_cast<double>(count_);
  }

 private:
  std::span<const double> values_;
  std::size_t count_ = 0;
};
