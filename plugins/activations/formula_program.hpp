#pragma once

#include <algorithm>
#include <cmath>

#include <trellis/expression.hpp>

namespace formula {

inline constexpr std::array<std::string_view, 4> variable_names{"x", "a", "b", "c"};

struct Step {
  /// A name that `with_operation` knows; empty for a variable or a number.
  std::string_view operation;
  /// Earlier steps.
  std::array<std::size_t, 3> operands{};
  double number = 0;
  /// Whether it depends on a variable that has a slope.
  bool varies = false;
};

/// The key `expression` as a list of steps, of which the first are `variable_names`.
class Program {
 public:
  /// Slopes are taken with respect to the first `varying` variables.
  explicit Program(const trellis::Settings& settings, std::size_t varying = 1) {
    const trellis::Expression expression(settings, "expression");
    for (std::size_t index = 0; index < variable_names.size(); ++index) {
      steps.push_back({.varies = index < varying});
    }
    std::vector<std::size_t> step_of;
    for (const std::string& name : expression.names()) {
      step_of.push_back(std::ranges::find(variable_names, name) - variable_names.begin());
      if (step_of.back() == variable_names.size()) {
        throw settings.error("expression", '"' + name + "\" is unknown; it may use x, a, b and c");
      }
    }
    if (std::ranges::count(expression.names(), "x") == 0) {
      throw settings.error("expression", "it does not depend on x");
    }
    for (const auto& node : std::span(expression.nodes()).subspan(step_of.size())) {
      Step step{node.operation, {}, node.value};
      for (std::size_t index = 0; index < node.arity; ++index) {
        step.operands[index] = step_of[node.operands[index]];
        step.varies |= steps[step.operands[index]].varies;
      }
      step_of.push_back(step.operation == "^" ? add_power(step) : add(step));
    }
    result = step_of[expression.root()];
  }

  std::vector<Step> steps;
  std::size_t result = 0;

 private:
  /// Larger whole powers are no faster as products.
  static constexpr double largest_product = 64;

  std::size_t add(const Step& step) {
    steps.push_back(step);
    return steps.size() - 1;
  }

  std::size_t add_power(Step power) {
    const Step base = steps[power.operands[0]];
    const Step exponent = steps[power.operands[1]];
    if (exponent.operation.empty() && exponent.number >= 1 && exponent.number <= largest_product &&
        exponent.number == std::floor(exponent.number)) {
      return multiply_out(power.operands[0], static_cast<int>(exponent.number));
    }
    // The derivative by a constant need not exist, as for the exponent of a negative base.
    power.operation = !exponent.varies ? "x^c" : base.varies ? "^" : "c^x";
    return add(power);
  }

  std::size_t multiply_out(std::size_t base, int exponent) {
    if (exponent == 1) {
      return base;
    }
    const bool is_even = exponent % 2 == 0;
    const std::size_t part = multiply_out(base, is_even ? exponent / 2 : exponent - 1);
    return add({"*", {part, is_even ? part : base}, 0, steps[base].varies});
  }
};

}  // namespace formula
