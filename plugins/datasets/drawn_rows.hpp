#pragma once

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

}  // namespace trellis
