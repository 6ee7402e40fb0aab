#pragma once

#include <algorithm>
#include <bit>

#include <trellis/dataset.hpp>

namespace trellis {

inline Parameter coding_parameter() {
  return Choice{"coding", {"binary", "bipolar"}, "False and true as 0 and 1, or as -1 and 1"};
}

/// Every pattern of `bits` bits in counting order; `gate` gets how many of them are true.
inline void add_truth_table(Dataset& data, const Settings& settings, std::size_t bits, auto gate) {
  const double low = settings.is("coding", "bipolar") ? -1 : 0;
  const std::array truth{low, 1.0};
  // The low bits repeat, so their patterns are made once, and each block gets other high bits.
  const std::size_t low_bits = std::min<std::size_t>(bits, 6);
  const std::size_t height = std::size_t{1} << low_bits;
  std::vector<double> block(height * bits);
  data.rows.reserve(std::size_t{1} << bits, bits, 1);
  for (std::size_t first = 0; first < std::size_t{1} << bits; first += height) {
    const std::size_t changed = first == 0 ? bits : std::countr_zero(first) + 1;
    for (std::size_t bit = first == 0 ? 0 : low_bits; bit < changed; ++bit) {
      for (std::size_t row = 0; row < height; ++row) {
        block[row * bits + bits - 1 - bit] = truth[(first + row) >> bit & 1U];
      }
    }
    data.rows.features.insert(data.rows.features.end(), block.begin(), block.end());
    for (; data.rows.count < first + height; ++data.rows.count) {
      data.rows.targets.push_back(truth[gate(std::popcount(data.rows.count)) ? 1 : 0]);
    }
  }
}

inline bool is_odd(int ones) { return ones % 2 == 1; }

}  // namespace trellis
