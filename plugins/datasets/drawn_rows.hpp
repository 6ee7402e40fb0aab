#pragma once

#include <algorithm>

#include <trellis/dataset.hpp>

namespace trellis {

/// Fills the test set with `test_points` of `data.draw`'s samples, and then the training set with
/// `points`. In this order, more training rows change nothing else.
inline void draw_fixed_sets(Dataset& data, const Settings& settings, Random& random,
                            std::size_t features, std::size_t targets) {
  for (const auto& [rows, key] : {std::pair{&data.test, "test_points"}, {&data.rows, "points"}}) {
    const std::size_t count = settings.count(key);
    rows->reserve(count, features, targets);
    while (rows->count < count) {
      data.draw(*rows, rows->count, random);
    }
  }
}

inline void add_noise(std::span<double> values, double deviation, Random& random) {
  std::array<double, 256> normals{};
  for (std::size_t first = 0; first < values.size(); first += normals.size()) {
    const std::size_t count = std::min(normals.size(), values.size() - first);
    random.normal(std::span(normals).first(count));
    for (std::size_t index = 0; index < count; ++index) {
      values[first + index] += deviation * normals[index];
    }
  }
}

}  // namespace trellis
