#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace trellis {

/// Each purpose has its own stream, so that runs with one seed are paired whatever else differs.
enum class Stream : std::uint32_t {
  data,
  split,
  weights,
  shuffle,
  model,
  optimizer,
  analysis,
  dropout,
  transform,
  samples,
};

/// A counter-based random stream (Philox 4x32-10): the same bits on every platform.
///
/// It is a pure function of its arguments, so a run keeps no generator state: make a new one
/// with the epoch or the step as `position`.
class Random {
 public:
  Random(std::uint64_t seed, Stream stream, std::uint64_t position = 0)
      : seed_(seed), stream_(stream), position_(position) {}

  std::uint32_t bits() {
    if (used_ == block_.size()) {
      refill();
    }
    return block_[used_++];
  }
  /// Uniform in [0, 1), with 53 bits.
  double uniform() {
    const std::uint64_t high = bits();
    return static_cast<double>((high << 32U | bits()) >> 11U) * 0x1p-53;
  }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  double normal();
  /// These two give the same numbers as one call for each would, but faster.
  void uniform(std::span<double> values, double low = 0, double high = 1);
  void normal(std::span<double> values);
  /// Uniform in 0 ... count - 1, without bias.
  std::uint32_t below(std::uint32_t count) {
    for (;;) {  // Lemire's multiply-and-reject
      const std::uint64_t product = std::uint64_t{bits()} * count;
      if (const auto low = static_cast<std::uint32_t>(product);
          low >= count || low >= -count % count) {
        return static_cast<std::uint32_t>(product >> 32U);
      }
    }
  }
  /// Fills `order` with a uniformly drawn permutation of 0 ... size - 1.
  void permute(std::span<std::uint32_t> order);

 private:
  void refill();
  /// Adds about `wanted` words, or as many as it has drawn so far, to the fewer than 32 that are
  /// left.
  void draw_ahead(std::size_t wanted);

  std::uint64_t seed_;
  Stream stream_;
  std::uint64_t position_;
  std::uint32_t counter_ = 0;
  /// A long stream fills all of it at a time, and a short one only its end.
  std::array<std::uint32_t, 128> block_;
  std::size_t used_ = block_.size();
};

}  // namespace trellis
