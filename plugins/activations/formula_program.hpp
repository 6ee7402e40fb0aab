#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

#include <muParser.h>

#include <trellis/settings.hpp>

/// Turns the text of an activation into a list of operations, by way of muparser's byte code.
namespace formula {

enum class Operation : std::uint8_t {
  // The functions that a text may call, in the order of their names.
  abs,
  cos,
  erf,
  exp,
  expm1,
  floor,
  log,
  log1p,
  sigmoid,
  sign,
  sin,
  softplus,
  sqrt,
  tanh,
  max,
  min,
  pow,
  negate,
  add,
  subtract,
  multiply,
  divide,
  constant_power,
  power_of_constant,
  less,
  at_most,
  equal,
  unequal,
  both,
  either,
  choose,
  x,
  parameter,
  number,
};

inline constexpr std::array function_names{"abs",  "cos",   "erf",     "exp",  "expm1", "floor",
                                           "log",  "log1p", "sigmoid", "sign", "sin",   "softplus",
                                           "sqrt", "tanh",  "max",     "min",  "pow"};
inline constexpr std::array variable_names{"x", "a", "b", "c"};

struct Node {
  Operation operation;
  /// Earlier nodes.
  std::array<std::size_t, 3> operands{};
  /// The number, or the place of the parameter's name.
  double value = 0;
  /// Whether it depends on x.
  bool varies = false;
};

class Program {
 public:
  /// Throws an InputError for the key `expression` unless it holds one formula of x.
  explicit Program(const trellis::Settings& settings) : settings_(settings) {
    nodes.push_back({.operation = Operation::x, .varies = true});
    try {
      mu::Parser parser;
      define_names(parser);
      parser.SetExpr(settings.text("expression"));
      parser.Eval();
      if (parser.GetNumResults() != 1) {
        throw error("a comma splits it; write 0.5 for a half");
      }
      for (const mu::SToken* token = parser.GetByteCode().GetBase(); token->Cmd != mu::cmEND;
           ++token) {
        read(*token);
      }
    } catch (const mu::ParserError& fault) {
      throw error(fault.GetMsg());
    }
    result = stack_.back();
    if (!nodes[result].varies) {
      throw error("it does not depend on x");
    }
  }

  /// The first is x.
  std::vector<Node> nodes;
  std::size_t result = 0;

 private:
  /// Larger whole powers are no faster as products.
  static constexpr double largest_product = 64;

  [[nodiscard]] trellis::InputError error(const std::string& reason) const {
    std::string names;
    for (const char* name : function_names) {
      names.append(" ").append(name);
    }
    return settings_.error("expression",
                           "cannot read the formula: " + reason +
                               " (it may use x a b c pi, + - * / ^ < <= > >= == != && || ?: and" +
                               names + ")");
  }

  /// The parser's functions compute nothing: each says which operation it stands for.
  template <std::size_t Code, class... Operands>
  static double tag(Operands... /*operands*/) {
    return Code;
  }

  void define_names(mu::Parser& parser) {
    parser.EnableOptimizer(false);
    parser.ClearFun();
    parser.ClearConst();
    parser.DefineConst("pi", std::numbers::pi);
    for (std::size_t index = 0; index < variables_.size(); ++index) {
      parser.DefineVar(variable_names[index], &variables_[index]);
    }
    [&]<std::size_t... Code>(std::index_sequence<Code...>) {
      ((Code < static_cast<std::size_t>(Operation::max)
            ? parser.DefineFun(function_names[Code], &tag<Code, double>)
            : parser.DefineFun(function_names[Code], &tag<Code, double, double>)),
       ...);
    }(std::make_index_sequence<function_names.size()>{});
    parser.ClearInfixOprt();
    parser.DefineInfixOprt("-", &tag<static_cast<std::size_t>(Operation::negate), double>);
  }

  void read(const mu::SToken& token) {
    using enum Operation;
    switch (token.Cmd) {
      case mu::cmVAL:
        return push({.operation = number, .value = token.Val.data2});
      case mu::cmVAR:
        return token.Val.ptr == variables_.data()
                   ? stack_.push_back(0)
                   : push({.operation = parameter,
                           .value = static_cast<double>(token.Val.ptr - variables_.data())});
      case mu::cmFUNC:
        return apply(static_cast<Operation>(token.Fun.argc == 1 ? token.Fun.cb.call_fun<1>(0)
                                                                : token.Fun.cb.call_fun<2>(0, 0)),
                     token.Fun.argc);
      case mu::cmADD:
        return apply(add, 2);
      case mu::cmSUB:
        return apply(subtract, 2);
      case mu::cmMUL:
        return apply(multiply, 2);
      case mu::cmDIV:
        return apply(divide, 2);
      case mu::cmPOW:
        return apply(pow, 2);
      case mu::cmLT:
        return apply(less, 2);
      case mu::cmLE:
        return apply(at_most, 2);
      case mu::cmGT:
      case mu::cmGE:
        std::swap(stack_.back(), stack_[stack_.size() - 2]);
        return apply(token.Cmd == mu::cmGT ? less : at_most, 2);
      case mu::cmEQ:
        return apply(equal, 2);
      case mu::cmNEQ:
        return apply(unequal, 2);
      case mu::cmLAND:
        return apply(both, 2);
      case mu::cmLOR:
        return apply(either, 2);
      case mu::cmIF:  // both branches are worked out, and stay on the stack beside the condition
      case mu::cmELSE:
        return;
      case mu::cmENDIF:
        return apply(choose, 3);
      default:
        throw error("it assigns; write == to compare");
    }
  }

  void push(const Node& node) {
    stack_.push_back(nodes.size());
    nodes.push_back(node);
  }

  void apply(Operation operation, std::size_t operands) {
    Node node{operation};
    while (operands-- > 0) {
      node.operands[operands] = stack_.back();
      node.varies |= nodes[stack_.back()].varies;
      stack_.pop_back();
    }
    if (operation == Operation::pow) {
      const Node exponent = nodes[node.operands[1]];
      if (exponent.operation == Operation::number && exponent.value >= 1 &&
          exponent.value <= largest_product && exponent.value == std::floor(exponent.value)) {
        return multiply_out(node.operands[0], static_cast<int>(exponent.value));
      }
      // The derivative by a constant need not exist, as for the exponent of a negative base.
      node.operation = !exponent.varies                 ? Operation::constant_power
                       : nodes[node.operands[0]].varies ? Operation::pow
                                                        : Operation::power_of_constant;
    }
    push(node);
  }

  void multiply_out(std::size_t base, int exponent) {
    if (exponent == 1) {
      return stack_.push_back(base);
    }
    const bool is_even = exponent % 2 == 0;
    multiply_out(base, is_even ? exponent / 2 : exponent - 1);
    stack_.push_back(is_even ? stack_.back() : base);
    apply(Operation::multiply, 2);
  }

  trellis::Settings settings_;
  std::array<double, variable_names.size()> variables_{};
  std::vector<std::size_t> stack_;
};

}  // namespace formula
