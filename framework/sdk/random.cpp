#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstring>

#include <Random123/philox.h>

#include <trellis/random.hpp>

#include "sdk/portable_number.hpp"

namespace trellis {
namespace {

using Philox = r123::Philox4x32;

std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_half(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

/// One word of each of four blocks, in the low halves. The high halves are never read.
using BlockWords [[gnu::vector_size(32)]] = std::uint64_t;

BlockWords wide_product(BlockWords words, std::uint32_t factor) {
#ifdef __AVX2__
  return BlockWords(_mm256_mul_epu32(__m256i(words), _mm256_set1_epi64x(factor)));
#else
  return (words & 0xFFFF'FFFFU) * factor;
#endif
}

/// What Philox gives for `counter` and the three after it.
void draw_four_blocks(const Philox::ctr_type& counter, Philox::key_type key, std::uint32_t* words) {
  BlockWords a = BlockWords{0, 1, 2, 3} + counter[0];
  BlockWords b = BlockWords{} + counter[1];
  BlockWords c = BlockWords{} + counter[2];
  BlockWords d = BlockWords{} + counter[3];
  _Pragma("GCC unroll 10") for (std::size_t round = 0; round < Philox::rounds; ++round) {
    const BlockWords first = wide_product(a, PHILOX_M4x32_0);
    const BlockWords second = wide_product(c, PHILOX_M4x32_1);
    a = second >> 32U ^ (b ^ key[0]);
    c = first >> 32U ^ (d ^ key[1]);
    b = second;
    d = first;
    key = _philox4x32bumpkey(key);
  }
  const BlockWords front = (a & 0xFFFF'FFFFU) | b << 32U;
  const BlockWords back = (c & 0xFFFF'FFFFU) | d << 32U;
  const BlockWords early = __builtin_shufflevector(front, back, 0, 4, 1, 5);
  const BlockWords late = __builtin_shufflevector(front, back, 2, 6, 3, 7);
  std::memcpy(words, &early, sizeof early);
  std::memcpy(words + 8, &late, sizeof late);
}

/// As `Random::uniform(-1, 1)` makes it of two words, by steps that are all exact.
double centred_uniform(std::uint32_t high, std::uint32_t low) {
  return static_cast<std::int32_t>(high ^ 0x8000'0000U) * 0x1p-31 +
         static_cast<std::int32_t>(low >> 11U) * 0x1p-52;
}

/// Marsaglia's polar method, for a point inside the unit circle.
double polar_normal(double x, double square) {
  return x * std::sqrt(-2 * elementary::log(portable::Number(square)).value / square);
}

/// The compiler vectorises it.
[[gnu::flatten, gnu::noinline]] void to_normals(double* __restrict xs,
                                                const double* __restrict squares,
                                                std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    xs[index] = polar_normal(xs[index], squares[index]);
  }
}

bool is_inside(double square) { return (square > 0) & (square < 1); }

}  // namespace

[[gnu::flatten, gnu::noinline]] void Random::refill() {
  Philox::ctr_type counter{
      {counter_, low_half(position_), high_half(position_), static_cast<std::uint32_t>(stream_)}};
  const Philox::key_type key{{low_half(seed_), high_half(seed_)}};
  // Many streams end after a few words, so it draws about as many as it has drawn before.
  if (counter_ < 2) {
    used_ = block_.size() - counter.size();
    std::ranges::copy(Philox{}(counter, key), &block_[used_]);
    ++counter_;
    return;
  }
  used_ = block_.size() - std::min(block_.size(), 16 * ((counter_ + std::size_t{3}) / 4));
  for (std::size_t word = used_; word < block_.size(); word += 16, counter[0] += 4) {
    draw_four_blocks(counter, key, &block_[word]);
  }
  counter_ = counter[0];
}

[[gnu::flatten]] double Random::normal() {
  for (;;) {
    const double x = uniform(-1, 1);
    const double y = uniform(-1, 1);
    if (const double square = x * x + y * y; is_inside(square)) {
      return polar_normal(x, square);
    }
  }
}

void Random::normal(std::span<double> values) {
  constexpr std::size_t most = 128;
  constexpr std::size_t vector = 4;
  std::array<double, most + vector> xs;
  std::array<double, most + vector> squares;
  while (!values.empty()) {
    const std::size_t wanted = std::min(most, values.size());
    for (std::size_t found = 0; found < wanted;) {
      const auto take = [&](double x, double y) {
        const double square = x * x + y * y;
        xs[found] = x;
        squares[found] = square;
        found += is_inside(square) ? 1 : 0;
      };
      std::size_t used = used_;
      for (; used + 4 <= block_.size() && found < wanted; used += 4) {
        take(centred_uniform(block_[used], block_[used + 1]),
             centred_uniform(block_[used + 2], block_[used + 3]));
      }
      used_ = used;
      if (found < wanted) {  // across the end of the block
        const double x = uniform(-1, 1);
        take(x, uniform(-1, 1));
      }
    }
    std::fill_n(&xs[wanted], vector, 0);
    std::fill_n(&squares[wanted], vector, 0.5);
    to_normals(xs.data(), squares.data(), (wanted + vector - 1) / vector * vector);
    std::copy_n(xs.begin(), wanted, values.begin());
    values = values.subspan(wanted);
  }
}

// Fisher and Yates, inside out. Drawing comes first, so that no move has to wait for it.
void Random::permute(std::span<std::uint32_t> order) {
  for (std::uint32_t index = 0; index < order.size(); ++index) {
    order[index] = below(index + 1);
  }
  for (std::uint32_t index = 0; index < order.size(); ++index) {
    const std::uint32_t other = order[index];
    order[index] = order[other];
    order[other] = index;
  }
}

}  // namespace trellis
