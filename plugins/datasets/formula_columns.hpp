// An expression at many points at once, with the bits that it has at each point alone.
#pragma once

#include <algorithm>
#include <cmath>

#include <trellis/buffer.hpp>
#include <trellis/expression.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// Holds a column of values for each node, and runs each operation over a whole column.
class FormulaColumns {
 public:
  static constexpr std::size_t height = 128;

  explicit FormulaColumns(const Expression& expression)
      : expression_(expression), values_(expression.nodes().size() * height) {
    for (std::size_t node = 0; node < expression.nodes().size(); ++node) {
      std::fill_n(of(node), height, expression.nodes()[node].value);
    }
  }

  /// The first nodes are the expression's names, whose columns the caller fills.
  double* of(std::size_t node) { return values_.data() + node * height; }

  /// The column of the results, for the first `count` rows.
  const double* evaluate(std::size_t count) {
    for (std::size_t node = 0; node < expression_.nodes().size(); ++node) {
      if (!expression_.nodes()[node].is_known && !compute_in_vectors(node, count)) {
        compute_singly(node, count);
      }
    }
    return of(expression_.root());
  }

 private:
  using V = Vec<double>;

  /// The same products as the expression's own power takes for a small whole exponent.
  static V whole_power(const V& base, double exponent) {
    V product = 1;
    for (auto left = static_cast<int>(std::abs(exponent)); left > 0; --left) {
      product *= base;
    }
    return exponent < 0 ? 1 / product : product;
  }

  /// False for an operation that is too rare to be worth it.
  bool compute_in_vectors(std::size_t index, std::size_t count) {
    const Expression::Node& node = expression_.nodes()[index];
    const auto map = [&](std::string_view name, auto formula) TRELLIS_KERNEL {
      if (node.operation != name) {
        return false;
      }
      const double* const first = of(node.operands[0]);
      const double* const second = of(node.operands[1]);
      const double* const third = of(node.operands[2]);
      double* const results = of(index);
      for (std::size_t row = 0; row < count; row += V::size) {
        formula(V::load(first + row), V::load(second + row), V::load(third + row))
            .store(results + row);
      }
      return true;
    };
    const Expression::Node& exponent = expression_.nodes()[node.operands[1]];
    const double power = exponent.value;
    const bool is_constant = exponent.is_known && node.operands[1] >= expression_.names().size();
    const bool is_whole = is_constant && power == std::floor(power) && std::abs(power) <= 64;
#define TRELLIS_MAP(name, result)                                                       \
  map(name, [&](const V& p, [[maybe_unused]] const V& q, [[maybe_unused]] const V& r) { \
    return result;                                                                      \
  })
    return TRELLIS_MAP("+", p + q) || TRELLIS_MAP("-", p - q) || TRELLIS_MAP("*", p * q) ||
           TRELLIS_MAP("/", p / q) || TRELLIS_MAP("-x", -p) ||
           (is_constant && TRELLIS_MAP("^", is_whole ? whole_power(p, power) : pow(p, q))) ||
           TRELLIS_MAP("?:", select(p < 0 || p > 0, q, r)) || TRELLIS_MAP("abs", abs(p)) ||
           TRELLIS_MAP("sqrt", sqrt(p)) || TRELLIS_MAP("exp", exp(p)) ||
           TRELLIS_MAP("expm1", expm1(p)) || TRELLIS_MAP("log", log(p)) ||
           TRELLIS_MAP("log1p", log1p(p)) || TRELLIS_MAP("sin", sin(p)) ||
           TRELLIS_MAP("cos", cos(p)) || TRELLIS_MAP("tan", sin(p) / cos(p)) ||
           TRELLIS_MAP("tanh", tanh(p)) || TRELLIS_MAP("erf", erf(p)) ||
           TRELLIS_MAP("sigmoid", 1 / (1 + exp(-p)));
#undef TRELLIS_MAP
  }

  void compute_singly(std::size_t index, std::size_t count) {
    const Expression::Node& node = expression_.nodes()[index];
    const double* const first = of(node.operands[0]);
    if (node.arity == 1) {
      std::transform(first, first + count, of(index), std::get<1>(node.function));
    } else {
      std::transform(first, first + count, of(node.operands[1]), of(index),
                     std::get<2>(node.function));
    }
  }

  const Expression& expression_;
  Buffer<double> values_;
};

}  // namespace trellis
