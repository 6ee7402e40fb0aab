#include <algorithm>
#include <cmath>

#include <Random123/philox.h>

#include <trellis/portable_maths.hpp>
#include <trellis/random.hpp>

namespace trellis {
namespace {

std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_half(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

}  // namespace

void Random::refill() {
  const r123::Philox4x32::ctr_type counter{
      {counter_++, low_half(position_), high_half(position_), static_cast<std::uint32_t>(stream_)}};
  const auto drawn = r123::Philox4x32{}(counter, {{low_half(seed_), high_half(seed_)}});
  std::copy(drawn.begin(), drawn.end(), block_.begin());
  used_ = 0;
}

double Random::uniform() {
  const std::uint64_t high = bits();
  return static_cast<double>((high << 32U | bits()) >> 11U) * 0x1p-53;
}

// Marsaglia's polar method.
double Random::normal() {
  for (;;) {
    const double x = uniform(-1, 1);
    const double y = uniform(-1, 1);
    const double square = x * x + y * y;
    if (square > 0 && square < 1) {
      return x * std::sqrt(-2 * portable::log(square) / square);
    }
  }
}

// Lemire's multiply-and-reject.
std::uint32_t Random::below(std::uint32_t count) {
  for (;;) {
    const std::uint64_t product = std::uint64_t{bits()} * count;
    if (low_half(product) >= count || low_half(product) >= -count % count) {
      return high_half(product);
    }
  }
}

// Fisher and Yates, inside out.
void Random::permute(std::span<std::uint32_t> order) {
  for (std::uint32_t index = 0; index < order.size(); ++index) {
    const std::uint32_t other = below(index + 1);
    order[index] = order[other];
    order[other] = index;
  }
}

}  // namespace trellis
