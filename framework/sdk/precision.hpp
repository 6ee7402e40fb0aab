// Records hold doubles, whatever their run's precision, so every stored float passes through here.
#pragma once

#include <algorithm>
#include <array>
#include <span>

namespace trellis {

/// The floats need no alignment.
void widen_floats(const void* floats, std::span<double> doubles);
void narrow_to_floats(std::span<const double> doubles, void* floats);

/// Calls `take` with the floats, a piece at a time, which spares it from clearing room for them.
void for_each_narrowed_piece(std::span<const double> doubles, auto take) {
  std::array<float, 2048> piece;
  while (!doubles.empty()) {
    const std::size_t count = std::min(doubles.size(), piece.size());
    narrow_to_floats(doubles.first(count), piece.data());
    take(std::span<const float>(piece.data(), count));
    doubles = doubles.subspan(count);
  }
}

}  // namespace trellis
