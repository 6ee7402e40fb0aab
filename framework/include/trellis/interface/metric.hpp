#pragma once

#include <string>

namespace trellis {

enum class Better { lower, higher };

/// A number that a model or an optimizer reports for each run.
struct Metric {
  std::string name;
  Better better = Better::lower;
  /// Whether it is recorded along the way too, or only at the end.
  bool has_trajectory = true;

  bool operator==(const Metric&) const = default;
};

}  // namespace trellis
