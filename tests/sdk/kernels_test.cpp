#include <cmath>
#include <numeric>

#include <gtest/gtest.h>

#include <trellis/lanes.hpp>
#include <trellis/product.hpp>
#include <trellis/random.hpp>
#include <trellis/running_sum.hpp>
#include <trellis/simd/transpose.hpp>

namespace trellis {
namespace {

constexpr std::size_t vector = vector_width<float>;

Buffer<float> drawn(std::size_t size, Random& random) {
  Buffer<float> numbers(size);
  std::ranges::generate(numbers, [&] { return random.normal(); });
  return numbers;
}

/// The definition, one number at a time.
float element_of(const Product<float>& product, std::size_t row, std::size_t column,
                 std::size_t lane, std::size_t width) {
  const auto at = [&](const MatrixView<float>& matrix, std::size_t i, std::size_t j) {
    return matrix.data[(i * matrix.row_stride + j * matrix.column_stride) * width + lane];
  };
  float sum = product.start == nullptr ? 0 : at({product.start, product.start_stride}, row, column);
  for (std::size_t step = 0; step < product.depth; ++step) {
    sum = std::fma(at(product.left, row, step), at(product.right, step, column), sum);
  }
  return product.factors == nullptr ? sum
                                    : sum * at({product.factors, product.columns}, row, column);
}

TEST(Product, HasTheBitsOfAPlainLoopAndWritesNothingElse) {
  Random random(1, Stream::analysis);
  for (int trial = 0; trial < 600; ++trial) {
    const std::size_t width =
        std::array<std::size_t, 6>{1, 1, vector, vector, 2 * vector, most_lanes}[trial % 6];
    const bool is_large = trial % 30 == 1;
    const std::size_t rows = 1 + random.below(is_large || trial % 24 == 0 ? 150
                                              : trial % 5 == 0            ? 3
                                                                          : 19);
    const std::size_t columns = trial % 4 == 0 ? 1 : 1 + random.below(width == 1 ? 100 : 19);
    const std::size_t depth = 1 + random.below(is_large ? 700 : random.below(2) == 0 ? 3 : 20);
    const std::size_t size = rows * columns * width;
    const auto left = drawn(rows * depth * width, random);
    const auto right = drawn(depth * columns * width, random);
    const auto start = drawn(size, random);
    const auto factors = drawn(size, random);
    Buffer<float> result(size + most_lanes);
    const Product<float> product{rows,
                                 columns,
                                 depth,
                                 random.below(2) == 0 ? MatrixView<float>{left.data(), depth}
                                                      : MatrixView<float>{left.data(), 1, rows},
                                 width == 1 || random.below(2) == 0
                                     ? MatrixView<float>{right.data(), columns}
                                     : MatrixView<float>{right.data(), 1, depth},
                                 result.data(),
                                 random.below(3) == 0 ? nullptr : start.data(),
                                 random.below(2) * columns,
                                 random.below(2) == 0 ? nullptr : factors.data()};
    multiply(product, width);
    for (std::size_t at = 0; at < result.size(); ++at) {
      const float expected = at < size ? element_of(product, at / width / columns,
                                                    at / width % columns, at % width, width)
                                       : 0;
      ASSERT_EQ(result[at], expected) << rows << "x" << columns << "x" << depth << " in " << width;
    }
  }
}

TEST(Product, OfAWeightGradientHasTheSameBitsTransposedOrInSlabs) {
  Random random(5, Stream::analysis);
  for (int trial = 0; trial < 90; ++trial) {
    const std::size_t width = trial % 3 == 0 ? vector : 1;
    const std::size_t rows = 20 + random.below(width == 1 ? 280 : 20);
    const std::size_t columns = trial % 2 == 0 ? 1 + random.below(width == 1 ? 200 : 40)
                                               : (1 + random.below(2)) * vector + random.below(3);
    const std::size_t depth = 30 + random.below(150);
    const auto left = drawn(depth * rows * width, random);
    auto right = drawn(depth * columns * width, random);
    if (trial % 4 < 2) {
      std::ranges::replace_if(
          right, [](float number) { return number < 1; }, 0.0F);
    }
    const auto so_far = drawn(rows * columns * width, random);
    Buffer<float> result(so_far.size() + most_lanes);
    const bool adds = random.below(2) == 0;
    const Product<float> product{rows,
                                 columns,
                                 depth,
                                 {left.data(), 1, rows},
                                 {right.data(), columns},
                                 result.data(),
                                 adds ? so_far.data() : nullptr,
                                 columns};
    Product<float> in_place = product;
    std::ranges::copy(so_far, result.data());
    in_place.start = adds ? result.data() : nullptr;
    multiply(in_place, width);
    for (std::size_t at = 0; at < result.size(); ++at) {
      const std::size_t element = at / width;
      ASSERT_EQ(result[at], at < so_far.size() ? element_of(product, element / columns,
                                                            element % columns, at % width, width)
                                               : 0)
          << rows << "x" << columns << "x" << depth << " in " << width;
    }
  }
}

TEST(Product, SkipsZerosWithoutChangingABit) {
  Random random(4, Stream::analysis);
  for (int trial = 0; trial < 60; ++trial) {
    const std::size_t rows = 40 + random.below(130);
    const std::size_t columns = 1 + random.below(220);
    const std::size_t depth = 40 + random.below(130);
    auto left = drawn(rows * depth, random);
    auto right = drawn(depth * columns, random);
    auto start = drawn(rows * columns, random);
    const auto factors = drawn(rows * columns, random);
    std::ranges::replace_if(
        left, [](float number) { return number < 2; }, 0.0F);
    if (trial % 3 == 1) {  // a zero times it is NaN
      right[random.below(right.size())] = std::numeric_limits<float>::infinity();
    } else if (trial % 3 == 2) {  // adding 0 makes it +0
      std::ranges::fill(start, -0.0F);
    }
    Buffer<float> result(rows * columns + most_lanes);
    Product<float> product{rows,
                           columns,
                           depth,
                           trial % 2 == 0 ? MatrixView<float>{left.data(), depth}
                                          : MatrixView<float>{left.data(), 1, rows},
                           {right.data(), columns},
                           result.data(),
                           start.data(),
                           random.below(2) * columns,
                           factors.data()};
    Product<float> in_place = product;
    in_place.factors = std::ranges::copy(factors, result.data()).out - factors.size();
    multiply(in_place, 1);
    for (std::size_t at = 0; at < result.size(); ++at) {
      const float expected =
          at < factors.size() ? element_of(product, at / columns, at % columns, 0, 1) : 0;
      ASSERT_TRUE(std::isnan(expected)
                      ? std::isnan(result[at])
                      : std::bit_cast<int>(result[at]) == std::bit_cast<int>(expected))
          << rows << "x" << columns << "x" << depth << " at " << at;
    }
  }
}

TEST(Transpose, MovesEveryNumber) {
  for (std::size_t rows = 1; rows < 20; ++rows) {
    for (std::size_t columns = 1; columns < 20; ++columns) {
      Buffer<float> from(rows * columns);
      std::iota(from.begin(), from.end(), 1);
      Buffer<float> to(from.size() + vector);
      transpose(rows, columns, from.data(), to.data());
      for (std::size_t at = 0; at < to.size(); ++at) {
        ASSERT_EQ(to[at], at < from.size() ? from[at % rows * columns + at / rows] : 0);
      }
    }
  }
}

TEST(LaneGroup, SumsToTheSameBitsAloneAndInLanes) {
  Random random(2, Stream::analysis);
  for (std::size_t count = 1; count < 100; ++count) {
    const auto lanes = drawn(count * vector, random);
    auto alone = drawn(count + vector, random);
    double exact = 0;
    for (std::size_t at = 0; at < count; ++at) {
      exact += alone[at] = lanes[at * vector + 1];
    }
    const float sum = LaneGroup<float>(1, 0).sum(count, alone.data()).numbers()[0];
    EXPECT_EQ(LaneGroup<float>(vector, 0).sum(count, lanes.data()).numbers()[1], sum);
    EXPECT_NEAR(sum, exact, 1e-5);
  }
}

TEST(RunningSum, HasTheBitsOfOneSumInAnyBlocks) {
  Random random(6, Stream::analysis);
  for (int trial = 0; trial < 90; ++trial) {
    const std::size_t width = std::array<std::size_t, 3>{1, vector, most_lanes}[trial % 3];
    const std::size_t count = 1 + random.below(trial < 9 ? 2 : 2000);
    const auto terms = drawn(count * width, random);
    RunningSum<float> running(width);
    for (std::size_t done = 0; done < count;) {
      const std::size_t block =
          std::min<std::size_t>(1 + random.below(1 + 5 * trial), count - done);
      std::copy_n(&terms[done * width], block * width, running.room_for(block));
      done += block;
    }
    std::array<float, most_lanes> in_blocks{};
    std::array<float, most_lanes> at_once{};
    running.total(3, in_blocks.data());
    sum_by_lane(terms.data(), count, width, 3.0F, at_once.data());
    ASSERT_EQ(in_blocks, at_once) << count << " in " << width;
  }
}

// The known-answer vector of Philox 4x32-10 for a zero counter and key (Salmon et al. 2011).
TEST(Random, IsPhilox) {
  Random random(0, Stream::data);
  for (const std::uint32_t expected : {0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}) {
    EXPECT_EQ(random.bits(), expected);
  }
}

TEST(Random, DrawsTheSameNumbersSinglyAndTogether) {
  for (std::uint64_t position = 0; position < 40; ++position) {
    Random singly(3, Stream::weights, position);
    Random together = singly;
    for (std::size_t size = position; size < 400; size += 67) {
      std::vector<double> normals(size);
      std::vector<double> uniforms(size);
      together.normal(normals);
      together.uniform(uniforms, -0.3, 7);
      for (const double value : normals) {
        ASSERT_EQ(value, singly.normal());
      }
      for (const double value : uniforms) {
        ASSERT_EQ(value, singly.uniform(-0.3, 7));
      }
      ASSERT_EQ(together.bits(), singly.bits());  // which also shifts the next numbers by a word
    }
  }
}

TEST(Random, DrawsEveryPermutationEquallyOften) {
  std::map<std::array<std::uint32_t, 3>, int> counts;
  for (int epoch = 0; epoch < 6000; ++epoch) {
    std::array<std::uint32_t, 3> order{};
    Random(7, Stream::shuffle, epoch).permute(order);
    ++counts[order];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) {
    EXPECT_NEAR(count, 1000, 120);  // four standard deviations
  }
}

}  // namespace
}  // namespace trellis
