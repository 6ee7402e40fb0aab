#pragma once

#include <bit>

#include <trellis/dataset.hpp>

namespace trellis {

inline Parameter coding_parameter() {
  return Choice{"coding", {"binary", "bipolar"}, "False and true as 0 and 1, or as -1 and 1"};
}

/// Every pattern of `bits` bits in counting order; `gate` gets how many of them are true.
inline void add_truth_table(Dataset& data, const Settings& settings, std::size_t bits, auto gate) {
  const double low = settings.is("coding", "bipolar") ? -1 : 0;
  std::vector<double> pattern(bits);
  data.rows.reserve(std::size_t{1} << bits, bits, 1);
  for (std::size_t number = 0; number < std::size_t{1} << bits; ++number) {
    for (std::size_t bit = 0; bit < bits; ++bit) {
      pattern[bits - 1 - bit] = (number >> bit & 1U) != 0 ? 1 : low;
    }
    data.rows.add(pattern, std::array{gate(std::popcount(number)) ? 1 : low});
  }
}

inline bool is_odd(int ones) { return ones % 2 == 1; }

}  // namespace trellis
