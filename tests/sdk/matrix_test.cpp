#include <cmath>
#include <limits>
#include <random>

#include <gtest/gtest.h>

#include <trellis/matrix.hpp>

namespace trellis {
namespace {

/// One run's numbers, by rows.
struct PlainMatrix {
  std::size_t rows;
  std::size_t columns;
  std::vector<double> numbers = std::vector<double>(rows * columns);

  double& at(std::size_t row, std::size_t column) { return numbers[row * columns + column]; }
  [[nodiscard]] PlainMatrix turned() const {
    PlainMatrix result{columns, rows};
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      result.at(index % columns, index / columns) = numbers[index];
    }
    return result;
  }
  PlainMatrix operator*(PlainMatrix right) const {
    PlainMatrix result{rows, right.columns};
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      for (std::size_t column = 0; column < right.columns; ++column) {
        result.at(index / columns, column) += numbers[index] * right.at(index % columns, column);
      }
    }
    return result;
  }
  bool operator==(const PlainMatrix&) const = default;
};

PlainMatrix random_matrix(std::size_t rows, std::size_t columns, std::size_t rank, double scale) {
  std::mt19937 random(rows * 100 + columns);
  PlainMatrix left{rows, rank};
  PlainMatrix right{rank, columns};
  std::ranges::generate(left.numbers, [&] { return scale * (random() / 0x1p31 - 1); });
  std::ranges::generate(right.numbers, [&] { return random() / 0x1p31 - 1; });
  return left * right;
}

double distance_between(const PlainMatrix& found, const PlainMatrix& expected) {
  double largest = 0;
  for (std::size_t index = 0; index < found.numbers.size(); ++index) {
    const double difference = std::abs(found.numbers[index] - expected.numbers[index]);
    largest = difference <= largest || std::isnan(largest) ? largest : difference;
  }
  return largest;
}

double distance_from_orthonormal(const PlainMatrix& columns) {
  PlainMatrix identity{columns.columns, columns.columns};
  for (std::size_t index = 0; index < columns.columns; ++index) {
    identity.at(index, index) = 1;
  }
  return distance_between(columns.turned() * columns, identity);
}

/// A matrix in the last lane of a pack, whose other lanes hold NaN.
template <class T>
class PackedMatrix {
 public:
  PackedMatrix(const PlainMatrix& plain, std::size_t width)
      : workspace_(width, nullptr),
        numbers_(plain.numbers.size() * width),
        tensor_{{"a", {plain.rows, plain.columns}, 0, plain.numbers.size()}} {
    std::ranges::fill(numbers_, std::numeric_limits<T>::quiet_NaN());
    for (std::size_t index = 0; index < plain.numbers.size(); ++index) {
      numbers_[index * width + width - 1] = static_cast<T>(plain.numbers[index]);
    }
  }

  LaneMatrix<T> view() {
    const std::size_t first_lane = workspace_.pack_width - workspace_.width;
    return tensor_matrix<T>(workspace_, first_lane, numbers_.data(), tensor_, {}, nullptr);
  }
  static PlainMatrix read(const LaneMatrix<T>& matrix) {
    PlainMatrix plain{matrix.rows(), matrix.columns()};
    for (std::size_t index = 0; index < matrix.size(); ++index) {
      const std::size_t offset = matrix.layout().rows.offset(index / plain.columns) +
                                 matrix.layout().columns.offset(index % plain.columns);
      plain.numbers[index] = matrix.elements()[(offset + 1) * matrix.lanes().width() - 1];
    }
    return plain;
  }

 private:
  MatrixWorkspace<T> workspace_;
  Buffer<T> numbers_;
  GroupTensor tensor_;
};

template <class T>
struct LinearAlgebra : testing::Test {
  static constexpr double tolerance = 200 * std::numeric_limits<T>::epsilon();
  /// Their squares vanish or overflow.
  static constexpr double tiny = sizeof(T) == 4 ? 1e-25 : 1e-200;

  /// The two matrices that `operation` gives, which must be the same in every form of pack.
  static std::array<PlainMatrix, 2> in_every_pack(const PlainMatrix& plain, auto operation) {
    std::vector<std::array<PlainMatrix, 2>> found;
    for (const std::size_t width : {std::size_t{1}, vector_width<T>, 4 * vector_width<T>}) {
      PackedMatrix<T> packed(plain, width);
      const auto [first, second] = operation(packed.view());
      found.push_back({packed.read(first), packed.read(second)});
      EXPECT_TRUE(found.back() == found.front()) << width << " lanes";
    }
    return found.front();
  }
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(LinearAlgebra, Precisions);

TYPED_TEST(LinearAlgebra, ProductsOfTransposedViews) {
  for (const auto& [rows, columns] : {std::pair{1, 9}, {9, 1}, {3, 2}, {5, 37}, {40, 17}}) {
    const PlainMatrix plain = random_matrix(rows, columns, 3, 1);
    const auto [inner, outer] = this->in_every_pack(plain, [](const auto& a) {
      return std::pair(matmul(a.transposed(), a), matmul(a, a.transposed()));
    });
    EXPECT_LE(distance_between(inner, plain.turned() * plain), columns * this->tolerance);
    EXPECT_LE(distance_between(outer, plain * plain.turned()), columns * this->tolerance);
  }
}

TYPED_TEST(LinearAlgebra, QrAtAnyRankAndScale) {
  for (const auto& [rows, columns] :
       {std::pair{1, 1}, {2, 2}, {7, 3}, {3, 20}, {16, 16}, {37, 35}}) {
    for (const std::size_t rank : {0, 1, 40}) {
      for (const double scale : {1.0, this->tiny, 1 / this->tiny}) {
        SCOPED_TRACE(testing::Message()
                     << rows << " x " << columns << ", " << rank << ", " << scale);
        const PlainMatrix plain = random_matrix(rows, columns, rank, scale);
        auto [q, r] = this->in_every_pack(plain, [](const auto& a) { return qr(a); });
        EXPECT_LE(distance_from_orthonormal(q), this->tolerance);
        EXPECT_LE(distance_between(q * r, plain), scale * this->tolerance);
        for (std::size_t row = 0; row < r.rows; ++row) {
          EXPECT_GE(r.at(row, row), 0);
          EXPECT_EQ(std::count(&r.at(row, 0), &r.at(row, row), 0.0), row);
        }
      }
    }
  }
}

TYPED_TEST(LinearAlgebra, EigenpairsAtAnyRankAndScale) {
  for (const std::size_t size : {1, 2, 3, 8, 37}) {
    for (const std::size_t rank : {0, 1, 40}) {
      for (const double scale : {1.0, this->tiny, -1 / this->tiny}) {
        SCOPED_TRACE(testing::Message() << size << ", " << rank << ", " << scale);
        const PlainMatrix plain = random_matrix(size, size, rank, scale);
        PlainMatrix symmetric = plain.turned();
        for (std::size_t index = 0; index < size * size; ++index) {
          symmetric.numbers[index] += plain.numbers[index];
        }
        auto [values, vectors] =
            this->in_every_pack(symmetric, [](const auto& a) { return eigh(a); });
        EXPECT_TRUE(std::ranges::is_sorted(values.numbers, std::greater()));
        EXPECT_LE(distance_from_orthonormal(vectors), this->tolerance);
        PlainMatrix stretched = vectors;
        for (std::size_t index = 0; index < size * size; ++index) {
          stretched.numbers[index] *= values.numbers[index % size];
        }
        EXPECT_LE(distance_between(symmetric * vectors, stretched),
                  4 * std::abs(scale) * this->tolerance);
      }
    }
  }
}

TYPED_TEST(LinearAlgebra, SumsAndSortedRows) {
  const PlainMatrix plain{4, 2, {1, 2, 5, 0, -4, 1, 0, 3}};
  const auto [sums, sorted] = this->in_every_pack(plain, [](const auto& a) {
    const auto by_row = column_sums(a.transposed());
    return std::pair(by_row, sort_rows(a, by_row));
  });
  EXPECT_EQ(sums.numbers, (std::vector<double>{3, 5, -3, 3}));
  EXPECT_EQ(sorted.numbers, (std::vector<double>{5, 0, 1, 2, 0, 3, -4, 1}));
  EXPECT_EQ(sum(PackedMatrix<TypeParam>(plain, 1).view()).numbers()[0], 8);
}

TYPED_TEST(LinearAlgebra, UpdatesThroughViews) {
  const auto [changed, doubled] = this->in_every_pack({2, 2, {1, 2, 3, 4}}, [](const auto& a) {
    a.update([](auto& x, auto y) { x = 10 * x + y; }, a.transposed());
    a.diagonal().update([](auto& x) { x = -x; });
    return std::pair(a, map([](auto x) { return 2 * x; }, a.transposed()));
  });
  EXPECT_EQ(changed.numbers, (std::vector<double>{-11, 23, 32, -44}));
  EXPECT_EQ(doubled.numbers, (std::vector<double>{-22, 64, 46, -88}));
}

TYPED_TEST(LinearAlgebra, OneRowOrColumnIsRepeated) {
  const auto [by_column, by_row] =
      this->in_every_pack({2, 3, {1, 2, 3, 4, 5, 6}}, [](const auto& a) {
        return std::pair(map(std::minus(), a, column_sums(a)),
                         map(std::minus(), a, column_sums(a.transposed()).transposed()));
      });
  EXPECT_EQ(by_column.numbers, (std::vector<double>{-4, -5, -6, -1, -2, -3}));
  EXPECT_EQ(by_row.numbers, (std::vector<double>{-5, -4, -3, -11, -10, -9}));
}

TYPED_TEST(LinearAlgebra, ShapesThatDoNotFitAreRefused) {
  PackedMatrix<TypeParam> packed({2, 3}, 1);
  const auto a = packed.view();
  EXPECT_THROW(matmul(a, a), std::logic_error);
  EXPECT_THROW(a.assign(a.transposed()), std::logic_error);
  EXPECT_THROW(eigh(a), std::logic_error);
  EXPECT_THROW(sort_rows(a, a), std::logic_error);
}

}  // namespace
}  // namespace trellis
