#pragma once

#include <optional>
#include <string>

#include <trellis/data.hpp>

namespace trellis {

enum class Better { lower, higher };

/// A number that a model or an optimizer reports for each run.
struct Metric {
  enum class Role {
    score,    ///< how good the result is, whatever loss it was trained on
    loss,     ///< a value of `train.loss`, which compares only with values of the same loss
    cost,     ///< a count of the work done, which `compare --target` counts up to the target
    time,     ///< differs from one try to the next, so it is never verified
    monitor,  ///< recorded on request, so it stays out of the digest
  };

  std::string name;
  Better better = Better::lower;
  /// Whether it is recorded along the way too, or only at the end.
  bool has_trajectory = true;
  /// What it measures. Of metrics with one quantity, that of the validation rows tunes and that of
  /// the test rows is reported. Without a quantity, a name `SPLIT_QUANTITY` stands for both fields.
  std::string quantity;
  /// The rows that it is measured on, if it has a value for each split.
  std::optional<Split> split;
  Role role = Role::score;

  bool operator==(const Metric&) const = default;
};

}  // namespace trellis
