#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include <Random123/philox.h>

#include <trellis/buffer.hpp>
#include <trellis/random.hpp>

#include "sdk/portable_number.hpp"
#include "sdk/wide_loops.hpp"

namespace trellis {
namespace {

using Philox = r123::Philox4x32;

/// Long streams are drawn in groups of eight blocks, each of four words.
constexpr std::size_t group_blocks = 8;
constexpr std::size_t group_words = 4 * group_blocks;

std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_half(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

/// One word of each of several blocks, in the low halves. The high halves are never read.
template <std::size_t Bytes>
struct BlockWords {
  using Type [[gnu::vector_size(Bytes)]] = std::uint64_t;
};

// By reference, as the way to pass a vector depends on the instruction set.
void multiply_wide(BlockWords<16>::Type& words, std::uint32_t factor) {
  words = (words & 0xFFFF'FFFFU) * factor;
}
#ifdef __x86_64__
[[gnu::target("avx2")]] void multiply_wide(BlockWords<32>::Type& words, std::uint32_t factor) {
  words = BlockWords<32>::Type(_mm256_mul_epu32(__m256i(words), _mm256_set1_epi64x(factor)));
}
[[gnu::target("avx512f")]] void multiply_wide(BlockWords<64>::Type& words, std::uint32_t factor) {
  words =
      BlockWords<64>::Type(_mm512_maskz_mul_epu32(0xFF, __m512i(words), _mm512_set1_epi64(factor)));
}
#endif

/// What Philox gives for `counter` and those after it, one block for each `Lane`.
template <std::size_t... Lane>
void draw_blocks(const Philox::ctr_type& counter, Philox::key_type key, std::uint32_t* words,
                 std::index_sequence<Lane...> /*lanes*/) {
  constexpr std::size_t lanes = sizeof...(Lane);
  using Words = typename BlockWords<8 * lanes>::Type;
  Words a = Words{Lane...} + counter[0];
  Words b = Words{} + counter[1];
  Words c = Words{} + counter[2];
  Words d = Words{} + counter[3];
  _Pragma("GCC unroll 10") for (std::size_t round = 0; round < Philox::rounds; ++round) {
    Words first = a;
    Words second = c;
    multiply_wide(first, PHILOX_M4x32_0);
    multiply_wide(second, PHILOX_M4x32_1);
    a = second >> 32U ^ (b ^ key[0]);
    c = first >> 32U ^ (d ^ key[1]);
    b = second;
    d = first;
    key = _philox4x32bumpkey(key);
  }
  const Words front = (a & 0xFFFF'FFFFU) | b << 32U;
  const Words back = (c & 0xFFFF'FFFFU) | d << 32U;
  const Words early = __builtin_shufflevector(front, back, (Lane / 2 + Lane % 2 * lanes)...);
  const Words late =
      __builtin_shufflevector(front, back, ((lanes + Lane) / 2 + Lane % 2 * lanes)...);
  std::memcpy(words, &early, sizeof early);
  std::memcpy(words + 2 * lanes, &late, sizeof late);
}

/// As `Random::uniform` makes one of two words, by steps that are exact and that vectorise.
double uniform_of(const std::uint32_t* words) {
  std::uint64_t both = 0;
  std::memcpy(&both, words, sizeof both);
  const auto coarse =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p20) | (both & 0xFFFF'FFFFU));
  const auto fine = std::bit_cast<double>(std::bit_cast<std::uint64_t>(0.5) | both >> 43U);
  return coarse - (0x1p20 + 0.5) + fine;
}

double logarithm(double x) { return elementary::log(portable::Number(x)).value; }

/// Marsaglia's polar method, for a point inside the unit circle.
double polar_normal(double x, double square, double log_of_square) {
  return x * std::sqrt(-2 * log_of_square / square);
}

bool is_inside(double square) { return (square > 0) & (square < 1); }

/// Out of line, or GCC would use a string instruction, which takes long to start.
[[gnu::noinline]] void copy_numbers(const double* from, std::span<double> to) {
  std::copy_n(from, to.size(), to.begin());
}

/// Points inside the unit circle, on their way to becoming normal numbers.
struct PolarPoints {
  static constexpr std::size_t most = 128;

  /// Makes a point of each block of a group, and keeps those inside.
  void take_group(const std::uint32_t* words, std::uint32_t first_word) {
    std::array<double, group_blocks> new_xs;
    std::array<double, group_blocks> new_squares;
    std::array<std::uint64_t, group_blocks> are_inside;
    _Pragma("GCC unroll 1") for (std::size_t block = 0; block < group_blocks; ++block) {
      const double x = new_xs[block] = -1 + 2 * uniform_of(words + 4 * block);
      const double y = -1 + 2 * uniform_of(words + 4 * block + 2);
      new_squares[block] = x * x + y * y;
      are_inside[block] = is_inside(new_squares[block]) ? 1 : 0;
    }
    std::size_t next = count;
    _Pragma("GCC unroll 8") for (std::uint32_t block = 0; block < group_blocks; ++block) {
      xs[next] = new_xs[block];
      squares[next] = new_squares[block];
      ends[next] = first_word + 4 * (block + 1);
      next += are_inside[block];
    }
    count = next;
  }

  void to_normals(std::span<double> values) {
    std::fill_n(&xs[count], group_blocks, 0);
    std::fill_n(&squares[count], group_blocks, 0.5);
    const std::size_t whole_vectors = round_up(values.size(), group_blocks);
    // Two short loops, as the CPU overlaps more rounds of each than of one long one.
    std::array<double, most> logarithms;
    for (std::size_t index = 0; index < whole_vectors; ++index) {
      logarithms[index] = logarithm(squares[index]);
    }
    for (std::size_t index = 0; index < whole_vectors; ++index) {
      xs[index] = polar_normal(xs[index], squares[index], logarithms[index]);
    }
    copy_numbers(xs.data(), values);
  }

  std::size_t count = 0;
  std::array<double, most + 2 * group_blocks> xs;
  std::array<double, most + 2 * group_blocks> squares;
  /// The place of the word after each point's last.
  std::array<std::uint32_t, most + group_blocks> ends;
};

}  // namespace

[[gnu::flatten, gnu::noinline]] void Random::refill() {
  // Many streams end after a few words.
  if (counter_ >= 2) {
    draw_ahead(0);
    return;
  }
  const Philox::ctr_type counter{
      {counter_++, low_half(position_), high_half(position_), static_cast<std::uint32_t>(stream_)}};
  used_ = block_.size() - counter.size();
  std::ranges::copy(Philox{}(counter, {{low_half(seed_), high_half(seed_)}}), &block_[used_]);
}

[[gnu::noinline]] void Random::draw_ahead(std::size_t wanted) {
  with_wide_vectors([&](auto bytes) {
    const std::size_t left = block_.size() - used_;
    const std::size_t fresh =
        std::min(round_up(std::max(wanted, std::size_t{4} * counter_), group_words),
                 block_.size() - (left > 0 ? group_words : 0));
    const std::size_t first = block_.size() - fresh;
    if (left > 0) {
      std::memcpy(&block_[first - group_words], &block_[block_.size() - group_words],
                  group_words * sizeof(std::uint32_t));
    }
    Philox::ctr_type counter{
        {counter_, low_half(position_), high_half(position_), static_cast<std::uint32_t>(stream_)}};
    const Philox::key_type key{{low_half(seed_), high_half(seed_)}};
    constexpr std::size_t lanes = bytes() / sizeof(std::uint64_t);
    for (std::size_t word = first; word < block_.size(); word += 4 * lanes, counter[0] += lanes) {
      draw_blocks(counter, key, &block_[word], std::make_index_sequence<lanes>{});
    }
    counter_ = counter[0];
    used_ = first - left;
  });
}

void Random::uniform(std::span<double> values, double low, double high) {
  with_wide_vectors([&, low, width = high - low] {
    constexpr std::size_t group = group_words / 2;
    while (!values.empty()) {
      if (block_.size() - used_ < group_words) {
        draw_ahead(2 * values.size());
      }
      std::array<double, group> drawn;
      _Pragma("GCC unroll 1") for (std::size_t index = 0; index < group; ++index) {
        drawn[index] = low + width * uniform_of(block_.data() + used_ + 2 * index);
      }
      const std::size_t count = std::min(group, values.size());
      if (count == group) {  // which needs no call
        std::memcpy(values.data(), drawn.data(), sizeof drawn);
      } else {
        copy_numbers(drawn.data(), values);
      }
      used_ += 2 * count;
      values = values.subspan(count);
    }
  });
}

double Random::normal() {
  return with_wide_vectors([this] {
    for (;;) {
      const double x = uniform(-1, 1);
      const double y = uniform(-1, 1);
      if (const double square = x * x + y * y; is_inside(square)) {
        return polar_normal(x, square, logarithm(square));
      }
    }
  });
}

void Random::normal(std::span<double> values) {
  with_wide_vectors([&] {
    constexpr std::size_t usual_words = 6;  // for one number, at most
    while (!values.empty()) {
      const std::size_t wanted = std::min(PolarPoints::most, values.size());
      PolarPoints points;
      for (; points.count < wanted; used_ += group_words) {
        if (block_.size() - used_ < group_words) {
          draw_ahead(usual_words * (wanted - points.count));
        }
        points.take_group(&block_[used_], used_);
      }
      used_ = points.ends[wanted - 1];
      points.to_normals(values.first(wanted));
      values = values.subspan(wanted);
    }
  });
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
