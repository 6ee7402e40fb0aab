#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>

#include <trellis/dataset.hpp>

#include "arc_tangent.hpp"

namespace trellis {

/// The key `formula` as a function of x, y, z or of x1, x2 ...
///
/// muparser's own functions and its `^` call the C library, whose bits differ between platforms.
class Formula {
 public:
  explicit Formula(const Settings& settings) : settings_(settings) {
    try {
      define_operators();
      define_functions();
      parser_.SetExpr(settings.text("formula"));
      name_variables();
      for (std::size_t index = 0; index < names_.size(); ++index) {
        parser_.DefineVar(names_[index], &values_[index]);
      }
      parser_.Eval();
    } catch (const mu::ParserError& error) {
      throw settings.error("formula", error.GetMsg());
    }
    if (parser_.GetNumResults() != 1) {
      throw settings.error("formula",
                           "a comma parts only a function's arguments; write 0.5, not 0,5");
    }
  }
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;
  ~Formula() = default;

  [[nodiscard]] const std::vector<std::string>& variables() const { return names_; }

  double operator()(const double* point) {
    std::copy_n(point, values_.size(), values_.begin());
    const double value = parser_.Eval();
    if (!std::isfinite(value)) {
      throw settings_.error(
          "formula", fmt::format("it has no finite value at {} = {}", fmt::join(names_, ", "),
                                 fmt::join(values_, ", ")));
    }
    return value;
  }

 private:
  static constexpr std::size_t most_variables = 10'000;

  static double power(double base, double exponent) {
    if (exponent != std::floor(exponent) || std::abs(exponent) > 64) {
      return portable::pow(base, exponent);
    }
    double product = 1;
    for (auto left = static_cast<int>(std::abs(exponent)); left > 0; --left) {
      product *= base;
    }
    return exponent < 0 ? 1 / product : product;
  }

  void define_operators() {
    parser_.EnableBuiltInOprt(false);
    const auto define = [&](const char* sign, int precedence, mu::fun_type2 function) {
      parser_.DefineOprt(sign, function, precedence, mu::oaLEFT, true);
    };
    define("+", mu::prADD_SUB, [](double a, double b) { return a + b; });
    define("-", mu::prADD_SUB, [](double a, double b) { return a - b; });
    define("*", mu::prMUL_DIV, [](double a, double b) { return a * b; });
    define("/", mu::prMUL_DIV, [](double a, double b) { return a / b; });
    define("<", mu::prCMP, [](double a, double b) { return a < b ? 1.0 : 0.0; });
    define(">", mu::prCMP, [](double a, double b) { return a > b ? 1.0 : 0.0; });
    define("<=", mu::prCMP, [](double a, double b) { return a <= b ? 1.0 : 0.0; });
    define(">=", mu::prCMP, [](double a, double b) { return a >= b ? 1.0 : 0.0; });
    parser_.DefineOprt("^", power, mu::prPOW, mu::oaRIGHT, true);
    parser_.DefineOprt("**", power, mu::prPOW, mu::oaRIGHT, true);
  }

  void define_functions() {
    parser_.ClearFun();
    parser_.ClearConst();
    parser_.DefineConst("pi", std::numbers::pi);
    parser_.DefineConst("e", std::numbers::e);
    const auto define = [&](const char* name, mu::fun_type1 function) {
      parser_.DefineFun(name, function);
    };
    define("exp", portable::exp);
    define("log", portable::log);
    define("ln", portable::log);
    define("sin", portable::sin);
    define("cos", portable::cos);
    define("tanh", portable::tanh);
    define("tan", [](double x) { return portable::sin(x) / portable::cos(x); });
    define("atan", [](double x) { return arc_tangent(std::clamp(x, -1e100, 1e100), 1); });
    define("sqrt", [](double x) { return std::sqrt(x); });
    define("abs", [](double x) { return std::abs(x); });
    define("floor", [](double x) { return std::floor(x); });
    define("sign", [](double x) { return x > 0 ? 1.0 : x < 0 ? -1.0 : x + 0; });
    parser_.DefineFun(
        "min", +[](double a, double b) { return std::isnan(b) ? b : std::min(a, b); });
    parser_.DefineFun(
        "max", +[](double a, double b) { return std::isnan(b) ? b : std::max(a, b); });
  }

  /// All variables up to the last that is used: `x1 + x3` has three.
  void name_variables() {
    constexpr std::string_view letters = "xyz";
    std::size_t lettered = 0;
    std::size_t numbered = 0;
    for (const auto& [name, unused] : parser_.GetUsedVar()) {
      const double number = name[0] == 'x' ? parse_number(name.substr(1)).value_or(0) : 0;
      if (name.size() == 1 && letters.find(name) != letters.npos) {
        lettered = std::max(lettered, letters.find(name) + 1);
      } else if (number >= 1 && number <= most_variables) {
        numbered = std::max(numbered, static_cast<std::size_t>(number));
      } else {
        throw settings_.error("formula",
                              fmt::format("'{}' is unknown; the variables are x, y and z, "
                                          "or x1, x2 ..., and a product needs its `*`",
                                          name));
      }
    }
    if (lettered > 0 && numbered > 0) {
      throw settings_.error("formula", "use either x, y and z, or x1, x2 ...");
    }
    for (std::size_t index = 0; index < std::max({lettered, numbered, std::size_t{1}}); ++index) {
      names_.push_back(numbered > 0 ? fmt::format("x{}", index + 1) : std::string{letters[index]});
    }
    values_.resize(names_.size());
  }

  Settings settings_;
  mu::Parser parser_;
  std::vector<std::string> names_;
  std::vector<double> values_;
};

}  // namespace trellis
