#pragma once

#include <vector>

namespace trellis {

/// How a stored run scaled and filled its inputs, as `Data` has it. Each may be empty.
struct InputScaling {
  std::vector<double> offset;
  std::vector<double> scale;
  std::vector<double> fill;

  auto operator<=>(const InputScaling&) const = default;
};

}  // namespace trellis
