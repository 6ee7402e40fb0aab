#include "grid/axis.hpp"

#include <cmath>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <trellis/random.hpp>

namespace trellis::grid {
namespace {

using testing::ElementsAre;
using Type = Parameter::Type;

Words values_of(std::string_view text, Type type = Type::real, Sampling sampling = {}) {
  const Parameter parameter = Text{"key", no_default, "", type};
  const Axis axis(text, {&parameter, nullptr, "/no/such/folder"}, sampling);
  Words values;
  for (std::size_t position = 0; position < axis.size(); ++position) {
    const Value value = axis.at(position);
    if (!value.problem.empty()) {
      throw InputError(value.problem);
    }
    values.push_back(value.text);
  }
  return values;
}

const Words no_keys;

std::string formula_value(std::string_view formula, std::vector<std::string_view> operands = {}) {
  return Expression(formula, no_keys).text(operands, false);
}

TEST(Axis, RangesReachTheirEnd) {
  EXPECT_EQ(values_of("0..1 step 0.05").size(), 21);
  EXPECT_THAT(values_of("0.1..0.3 step 0.1"), ElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(values_of("1.3..0 step -0.5"), ElementsAre("1.3", "0.8", "0.3"));
  EXPECT_THAT(values_of("-0.3..0.1 STEP 0.1"), ElementsAre("-0.3", "-0.2", "-0.1", "0", "0.1"));
  EXPECT_THAT(values_of("1 .. 2, 7"), ElementsAre("1", "2", "7"));
}

TEST(Axis, SpacedValuesMatchNumPyTo12Digits) {
  EXPECT_THAT(values_of("logspace(1e-3, 1e-1, 5)"),
              ElementsAre("0.001", "0.00316227766017", "0.01", "0.0316227766017", "0.1"));
  EXPECT_THAT(values_of("linspace(0,1,4)"),
              ElementsAre("0", "0.333333333333", "0.666666666667", "1"));
  EXPECT_THAT(values_of("logspace(4, 64, 5)", Type::layers),
              ElementsAre("4", "8", "16", "32", "64"));
}

TEST(Axis, AValueHasOneSpelling) {
  for (const char* spelling : {"1e-5", "1e-05", "1.0E-5", "0.00001", "+.00001", "\"1e-5\""}) {
    EXPECT_THAT(values_of(spelling), ElementsAre("1e-05"));
  }
  EXPECT_THAT(values_of("1e3", Type::integer), ElementsAre("1000"));
  EXPECT_THAT(values_of("8 X 08, None", Type::layers), ElementsAre("8x8", "none"));
  EXPECT_THAT(values_of("Yes, OFF", Type::flag), ElementsAre("true", "false"));
}

TEST(Axis, TextAndPathsAreNotRanges) {
  EXPECT_THAT(values_of("../x.csv, \"a, b.csv\"", Type::path),
              ElementsAre("/no/such/x.csv", "/no/such/folder/a, b.csv"));
  EXPECT_THAT(values_of("Max(X, 0), 1..2", Type::text), ElementsAre("Max(X, 0)", "1..2"));
}

TEST(Axis, AListByNatureIsOneValue) {
  EXPECT_THAT(values_of("0.50 1 .. 5 step 2 logspace (10, 100, 2)", Type::numbers),
              ElementsAre("0.5 1 3 5 10 100"));
  EXPECT_THAT(values_of("Age \"Mass, kg\" 3..4 step2", Type::names),
              ElementsAre("Age \"Mass, kg\" 3 4 step2"));
  EXPECT_THROW(values_of("1, 2", Type::numbers), InputError);
  EXPECT_THROW(values_of("1..1e12", Type::numbers), InputError);
}

TEST(Axis, RefusesWhatIsAmbiguousOrMalformed) {
  for (const char* text : {"0,5", "1,5e-3", "0,1,0,01", "0.1..0.5", "5..1", "0..1 step 0", "0...5",
                           "1,", "nan", "inf", "1e999", "0x10", "logspace(-3, -1, 3)",
                           "linspace(0, 1)", "linspace(0, 1, 2.5)", "uniform(0, 1)", "1 2"}) {
    EXPECT_THROW(values_of(text), InputError) << text;
  }
  for (const char* text : {"1.5", "10,000", "1,500", "9007199254740993"}) {
    EXPECT_THROW(values_of(text, Type::integer), InputError) << text;
  }
  for (const char* text : {"0", "8x", "x8", "8x2.5"}) {
    EXPECT_THROW(values_of(text, Type::layers), InputError) << text;
  }
  EXPECT_THAT(values_of("0,0.9"), ElementsAre("0", "0.9"));
  EXPECT_THAT(values_of("32,128", Type::integer), ElementsAre("32", "128"));
}

// The judge is whole-number arithmetic on the decimal digits.
TEST(Axis, DecimalRangesEqualTheirLiterals) {
  Random random(1, Stream::analysis);
  for (int trial = 0; trial < 2000; ++trial) {
    const int exponent = -static_cast<int>(random.below(9));
    const std::int64_t first = std::int64_t{random.below(200'000)} - 100'000;
    const std::int64_t step = (1 + std::int64_t{random.below(9999)}) * (first < 0 ? 1 : -1);
    const std::int64_t steps = random.below(40);
    const std::int64_t last = first + steps * step + (trial % 2) * (step / 2);
    const auto text = fmt::format("{1}e{0}..{2}e{0} step {3}e{0}", exponent, first, last, step);
    Words expected;
    for (std::int64_t index = 0; index <= steps; ++index) {
      expected.push_back(
          number_text(*parse_number(fmt::format("{}e{}", first + index * step, exponent))));
    }
    ASSERT_EQ(values_of(text), expected) << text;
  }
}

TEST(Axis, AnyTextGivesValuesThatReadBackOrARefusal) {
  const Words pieces{"1",         "0", "7", ".",  "..",
                     "-",         "e", ",", ", ", " step ",
                     "x",         "(", ")", "\"", "linspace(1, 9, 3)",
                     "logspace(", " "};
  Random random(2, Stream::analysis);
  int accepted = 0;
  for (int trial = 0; trial < 6000; ++trial) {
    std::string text;
    for (auto count = 1 + random.below(5); count > 0; --count) {
      text += pieces[random.below(static_cast<std::uint32_t>(pieces.size()))];
    }
    const Type type = std::array{Type::real, Type::layers, Type::numbers}[trial % 3];
    Words values;
    try {
      values = values_of(text, type);
    } catch (const InputError&) {
      continue;
    }
    ++accepted;
    ASSERT_THAT(values_of(values.back(), type), ElementsAre(values.back())) << text;
  }
  EXPECT_GT(accepted, 200);
}

// A property of Sobol's first two coordinates that independent draws almost never have.
TEST(Axis, SamplesFillEverySquareOnceAndExtend) {
  const Words across = values_of("uniform(0, 8)", Type::real, {64, 0});
  const Words up = values_of("loguniform(1, 256)", Type::real, {64, 1});
  std::set<std::pair<int, int>> squares;
  for (std::size_t index = 0; index < 64; ++index) {
    squares.emplace(*parse_number(across[index]), std::log2(*parse_number(up[index])));
  }
  EXPECT_EQ(squares.size(), 64);
  EXPECT_EQ(values_of("uniform(0, 8)", Type::real, {5, 0}),
            Words(across.begin(), across.begin() + 5));
}

TEST(Expression, ComputesAsWritten) {
  EXPECT_EQ(formula_value("3 * 0.1"), "0.3");
  EXPECT_EQ(formula_value("-2^2 + 2^3^2 - (-2)^3 + 7 % 4"), "519");
  EXPECT_EQ(formula_value("floor(log10(1000)) + max(1, sqrt(9)) + 10^-1"), "6.1");
  EXPECT_EQ(formula_value("3 * 0.1 <= 0.3 && !(1 > 2)"), "1");
  EXPECT_EQ(formula_value("x > 1 ? \"Big\" : 'small'", {"2"}), "Big");
  EXPECT_EQ(formula_value("1 / 0"), "");
  EXPECT_EQ(formula_value("2 * model.hidden", {"8x8"}), "");
  for (const char* formula : {"x = 1", "x > 0,05", "", "1 +", "(1", "sinh(1)", "'a", "x and y"}) {
    EXPECT_THROW(Expression(formula, no_keys), InputError) << formula;
  }
}

TEST(Expression, AComparisonOnAKeyThatDoesNotApplyIsFalse) {
  for (const char* formula :
       {"x == 1", "x != 1", "x < 1", "x >= 1", "x != 'a'", "x == x", "x + 1 != 0"}) {
    EXPECT_FALSE(Expression(formula, no_keys).holds(std::array<std::string_view, 1>{""}))
        << formula;
  }
  const std::array<std::string_view, 1> relu{"relu"};
  EXPECT_TRUE(Expression("x == \"ReLU\" && x != 'tanh' && x != 1", no_keys).holds(relu));
  EXPECT_FALSE(Expression("x != 'relu' || x > 0", no_keys).holds(relu));
}

}  // namespace
}  // namespace trellis::grid
