#pragma once

#include <cstdint>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/settings.hpp>

namespace trellis {

/// A run as the results hold it.
struct StoredNetwork {
  Settings settings;
  std::uint64_t seed = 0;
  Schema schema;
  std::vector<double> weights;
  std::vector<Output> outputs;
};

}  // namespace trellis
