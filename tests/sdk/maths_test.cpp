#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include <trellis/maths.hpp>
#include <trellis/portable_maths.hpp>
#include <trellis/random.hpp>

namespace trellis {
namespace {

template <class T>
class Maths : public testing::Test {
 protected:
  using Function = Vec<T> (*)(const Vec<T>&);
  using Reference = long double (*)(long double);

  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T nan = std::numeric_limits<T>::quiet_NaN();

  static T first(const Vec<T>& vector) { return vector.numbers()[0]; }

  /// In units in the last place, against the C library's extended precision.
  static double worst_error(Function function, Reference reference, double low, double high) {
    Random random(1, Stream::analysis);
    double worst = 0;
    for (int trial = 0; trial < 30'000; ++trial) {
      const T x = random.uniform(low, high) * std::pow(0.1, trial % 6);
      const long double exact = reference(x);
      const T size = std::abs(static_cast<T>(exact));
      const double error =
          std::abs(first(function(x)) - exact) / (std::nextafter(size, infinity) - size);
      worst = error <= worst ? worst : error;
    }
    return worst;
  }
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Maths, Precisions, testing::internal::DefaultNameGenerator);

TYPED_TEST(Maths, IsAsAccurateAsDocumented) {
  const auto sigmoid_exactly = [](long double x) { return 1 / (1 + expl(-x)); };
  const auto softplus_exactly = [](long double x) { return log1pl(expl(x)); };
  EXPECT_LE(this->worst_error(exp, expl, -86, 88), 4);
  EXPECT_LE(this->worst_error(expm1, expm1l, -40, 80), 4);
  EXPECT_LE(this->worst_error(log, logl, 1e-9, 1e3), 4);
  EXPECT_LE(this->worst_error(log1p, log1pl, -1, 10), 4);
  EXPECT_LE(this->worst_error(tanh, tanhl, -25, 25), sizeof(TypeParam) == 4 ? 5.2 : 4);
  EXPECT_LE(this->worst_error(sigmoid, sigmoid_exactly, -80, 80), 4);
  EXPECT_LE(this->worst_error(softplus, softplus_exactly, -80, 80), 4);
  EXPECT_LE(this->worst_error(sin, sinl, -1e3, 1e3), 4);
  EXPECT_LE(this->worst_error(cos, cosl, -1e3, 1e3), 4);
  EXPECT_LE(this->worst_error(erf, erfl, -7, 7), 2.5);
}

TYPED_TEST(Maths, RoundsItsBasicOperationsExactly) {
  using V = Vec<TypeParam>;
  Random random(1, Stream::analysis);
  for (int trial = 0; trial < 1000; ++trial) {
    const TypeParam x = random.uniform(-9, 9);
    const TypeParam y = random.uniform(0, 9);
    ASSERT_EQ(this->first(V(x) / V(y)), x / y);
    ASSERT_EQ(this->first(sqrt(V(y))), std::sqrt(y));
    ASSERT_EQ(this->first(fma(V(x), V(y), V(x))), std::fma(x, y, x));
    ASSERT_EQ(this->first(floor(V(x))), std::floor(x));
  }
  EXPECT_EQ(this->first(sqrt(V(TestFixture::infinity))), TestFixture::infinity);
  EXPECT_TRUE(std::signbit(this->first(floor(V(-0.0)))));
}

TYPED_TEST(Maths, KeepsNaN) {
  using V = Vec<TypeParam>;
  const V missing = TestFixture::nan;
  for (const V& result :
       {exp(missing), expm1(missing), log(missing), log1p(missing), tanh(missing), sigmoid(missing),
        softplus(missing), sin(missing), cos(missing), erf(missing), sign(missing), max(missing, 0),
        max(0, missing), min(missing, V(0)), min(V(0), missing), at_least(missing, 0),
        at_most(missing, 0), pow(missing, 2)}) {
    EXPECT_TRUE(std::isnan(this->first(result)));
  }
}

TYPED_TEST(Maths, HasTheRightLimits) {
  using V = Vec<TypeParam>;
  const V huge = TestFixture::infinity;
  EXPECT_EQ(this->first(exp(huge)), TestFixture::infinity);
  EXPECT_EQ(this->first(exp(-huge)), 0);
  EXPECT_EQ(this->first(exp(V(0))), 1);
  EXPECT_EQ(this->first(log(V(0))), -TestFixture::infinity);
  EXPECT_EQ(this->first(log(huge)), TestFixture::infinity);
  EXPECT_TRUE(std::isnan(this->first(log(V(-1)))));
  EXPECT_EQ(this->first(tanh(-huge)), -1);
  EXPECT_EQ(this->first(erf(-huge)), -1);
  EXPECT_EQ(this->first(erf(V(6))), 1);
  EXPECT_EQ(this->first(erf(V(0))), 0);
  EXPECT_EQ(this->first(expm1(-huge)), -1);
  EXPECT_EQ(this->first(sigmoid(huge)), 1);
  EXPECT_EQ(this->first(sigmoid(-huge)), 0);
  EXPECT_EQ(this->first(softplus(V(1000))), 1000);
  EXPECT_EQ(this->first(pow(V(0), 0)), 1);
  EXPECT_EQ(this->first(pow(V(0), 2)), 0);
  EXPECT_NEAR(this->first(pow(V(-2), 3)), -8, 1e-5);
}

TYPED_TEST(Maths, DualNumbersGiveDerivatives) {
  using V = Vec<TypeParam>;
  const Dual<V> x(0.5, 1);
  const auto slope = [&](const Dual<V>& y) { return this->first(y.slope); };
  EXPECT_NEAR(slope(tanh(x)), 0.786448, 1e-6);
  EXPECT_NEAR(slope(softplus(2 * x)), 2 * 0.731059, 1e-6);
  EXPECT_NEAR(slope(x * sin(x) - cos(x)), 2 * std::sin(0.5) + 0.5 * std::cos(0.5), 1e-6);
  EXPECT_NEAR(slope(1 / sqrt(x) + log(x) / x), -std::sqrt(2.0) + 4 * (1 + std::log(2.0)), 2e-6);
  EXPECT_NEAR(slope(pow(x, 3) + pow(2, x)), 0.75 + std::sqrt(2.0) * std::log(2.0), 1e-6);
  EXPECT_NEAR(slope(pow(x, x)), std::sqrt(0.5) * (1 - std::log(2.0)), 1e-6);
  EXPECT_NEAR(slope(erf(x)), 0.8787825789, 1e-6);
  EXPECT_EQ(slope(max(x, 1) + min(3 * x, 2) + abs(-x) + select(x > 0, x, 0)), 5);
}

TEST(PortableMaths, HasTheBitsOfTheVectorMaths) {
  for (const double x : {1e-3, 0.3, 1.0, 17.5, 600.0}) {
    const Vec<double> vector = x;
    EXPECT_EQ(portable::exp(x), exp(vector).numbers()[0]);
    EXPECT_EQ(portable::log(x), log(vector).numbers()[0]);
    EXPECT_EQ(portable::cos(x), cos(vector).numbers()[0]);
    EXPECT_NEAR(portable::pow(x, 1.5) / std::pow(x, 1.5), 1, 1e-14);
  }
}

}  // namespace
}  // namespace trellis
