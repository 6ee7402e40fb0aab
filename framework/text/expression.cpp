// muparser only parses: its byte code becomes our nodes, so no value depends on the C library.
// All values are doubles. A key that does not apply is a plain NaN, like any other undefined value,
// and a word is a NaN that carries the word's hash.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numbers>

#include <fmt/format.h>
#include <muParser.h>

#include <trellis/expression.hpp>
#include <trellis/portable_maths.hpp>

namespace trellis {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint64_t word_tag = 0x7FFC'0000'0000'0000;
constexpr std::uint64_t hash_bits = 0x0003'FFFF'FFFF'FFFF;

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }
bool is_word(double value) { return (bits_of(value) & ~hash_bits) == word_tag; }
bool is_defined(double value) { return !std::isnan(value) || is_word(value); }
bool is_true(double value) { return value != 0 && is_defined(value); }
bool is_same(double a, double b) { return a == b || (is_word(a) && bits_of(a) == bits_of(b)); }
bool differs(double a, double b) { return is_defined(a) && is_defined(b) && !is_same(a, b); }

double operand_of(std::string_view text) {
  if (const auto number = parse_number(text); number || text.empty()) {
    return number.value_or(undefined);
  }
  const std::string word = lower_case(text);
  if (word == "true" || word == "false") {
    return word == "true" ? 1 : 0;
  }
  return std::bit_cast<double>(word_tag | (std::hash<std::string>{}(word)&hash_bits));
}

double power(double base, double exponent) {
  if (exponent != std::floor(exponent) || std::abs(exponent) > 64) {
    return portable::pow(base, exponent);
  }
  double product = 1;
  for (auto left = static_cast<int>(std::abs(exponent)); left > 0; --left) {
    product *= base;
  }
  return exponent < 0 ? 1 / product : product;
}

double decimal_power(double base, double exponent) {
  const double result = std::isnan(base) ? base : portable::pow(base, exponent);
  const bool is_whole =
      exponent > 0 && exponent == std::floor(exponent) && base == std::floor(base);
  return is_whole ? std::round(result) : result;
}

/// Whole for the powers of its base.
template <int Base>
double logarithm(double x) {
  const double result = portable::log(x) / portable::log(Base);
  return power(Base, std::round(result)) == x ? std::round(result) : result;
}

struct Operation {
  const char* name;
  Expression::Function function;
  /// 0 for a function that is called by its name.
  unsigned precedence = 0;
  /// In a grid, where it differs: there 3 × 0.1 is 0.3, as for the values of an axis.
  Expression::Function decimal;
};

template <auto holds>
constexpr Operation comparison(const char* sign) {
  return {sign, [](double a, double b) -> double { return holds(a, b); }, mu::prCMP,
          [](double a, double b) -> double {
            return holds(a, std::abs(a - b) < 1e-14 * std::abs(a) ? a : b);
          }};
}

/// The whole language but `?:`. A second name for a function stands for the first.
constexpr auto operations = std::to_array<Operation>({
    {"+", [](double a, double b) { return a + b; }, mu::prADD_SUB},
    {"-", [](double a, double b) { return a - b; }, mu::prADD_SUB},
    {"*", [](double a, double b) { return a * b; }, mu::prMUL_DIV},
    {"/", [](double a, double b) { return a / b; }, mu::prMUL_DIV},
    {"%", [](double a, double b) { return std::fmod(a, b); }, mu::prMUL_DIV},
    {"^", power, mu::prPOW, decimal_power},
    {"**", power, mu::prPOW},
    comparison<is_same>("=="),
    comparison<differs>("!="),
    comparison<std::less{}>("<"),
    comparison<std::less_equal{}>("<="),
    comparison<std::greater{}>(">"),
    comparison<std::greater_equal{}>(">="),
    {"&&", [](double a, double b) -> double { return is_true(a) && is_true(b); }, mu::prLAND},
    {"||", [](double a, double b) -> double { return is_true(a) || is_true(b); }, mu::prLOR},
    {"!x", [](double x) -> double { return !is_true(x); }, mu::prINFIX},
    {"-x", [](double x) { return -x; }, mu::prINFIX},
    {"+x", [](double x) { return x; }, mu::prINFIX},
    {"abs", [](double x) { return std::abs(x); }},
    {"atan", [](double x) { return portable::atan2(std::clamp(x, -1e100, 1e100), 1); }},
    {"ceil", [](double x) { return std::ceil(x); }, 0,
     [](double x) { return std::ceil(rounded(x)); }},
    {"cos", portable::cos},
    {"erf", portable::erf},
    {"exp", portable::exp},
    {"expm1", portable::expm1},
    {"floor", [](double x) { return std::floor(x); }, 0,
     [](double x) { return std::floor(rounded(x)); }},
    {"log", portable::log},
    {"ln", portable::log},
    {"log10", logarithm<10>, 0, [](double x) { return rounded(logarithm<10>(x)); }},
    {"log1p", portable::log1p},
    {"log2", logarithm<2>, 0, [](double x) { return rounded(logarithm<2>(x)); }},
    {"max", [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
    {"min", [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
    {"pow", power},
    {"round", [](double x) { return std::round(x); }},
    {"sigmoid", [](double x) { return 1 / (1 + portable::exp(-x)); }},
    {"sign", [](double x) { return x == 0          ? 0
                                   : std::isnan(x) ? x
                                                   : std::copysign(1.0, x); }},
    {"sin", portable::sin},
    {"softplus",
     [](double x) { return std::max(x, 0.0) + portable::log1p(portable::exp(-std::abs(x))); }},
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"tan", [](double x) { return portable::sin(x) / portable::cos(x); }},
    {"tanh", portable::tanh},
});

int read_quoted_word(const char* rest, int* position, double* value) {
  const char* const quote = *rest == '"' || *rest == '\'' ? std::strchr(rest + 1, *rest) : nullptr;
  if (quote != nullptr) {
    *value = operand_of({rest + 1, quote});
    *position += static_cast<int>(quote + 1 - rest);
  }
  return quote == nullptr ? 0 : 1;
}

struct Grammar : mu::Parser {
  Grammar() {
    EnableOptimizer(false);
    EnableBuiltInOprt(false);
    ClearFun();
    DefineNameChars("abcdefghijklmnopqrstuvwxyz0123456789_.");
    AddValIdent(read_quoted_word);
    for (const auto& [name, function, precedence, decimal] : operations) {
      const auto* unary = std::get_if<mu::fun_type1>(&function);
      if (unary != nullptr) {
        precedence == 0 ? DefineFun(name, *unary) : DefineInfixOprt({name[0]}, *unary);
      } else if (const auto binary = std::get<mu::fun_type2>(function); precedence == 0) {
        DefineFun(name, binary);
      } else {
        DefineOprt(name, binary, precedence, precedence == mu::prPOW ? mu::oaRIGHT : mu::oaLEFT);
      }
    }
  }
};

Expression::Node node_of(const mu::SToken& call, bool is_of_grid) {
  using Function = Expression::Function;
  const auto called = call.Fun.cb._pRawFun;
  const Function function = call.Fun.argc == 1 ? Function(reinterpret_cast<mu::fun_type1>(called))
                                               : Function(reinterpret_cast<mu::fun_type2>(called));
  const Operation& found = *std::ranges::find(operations, function, &Operation::function);
  return {found.name,
          static_cast<std::size_t>(call.Fun.argc),
          {},
          is_of_grid && found.decimal != Function{} ? found.decimal : function};
}

std::vector<std::string> quoted_words(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t open = text.find_first_of("\"'"); open != std::string_view::npos;) {
    const std::size_t close = text.find(text[open], open + 1);
    if (close == std::string_view::npos) {
      throw InputError("a quote is not closed");
    }
    words.emplace_back(text.substr(open + 1, close - open - 1));
    open = text.find_first_of("\"'", close + 1);
  }
  return words;
}

}  // namespace

Expression::Expression(const Settings& settings, std::string_view key) {
  try {
    parse(settings.text(key), {}, false);
  } catch (const InputError& error) {
    throw settings.error(key, error.what());
  }
  if (!words_.empty()) {
    throw settings.error(key, "this formula takes only numbers, not a word in quotes");
  }
}

Expression::Expression(std::string_view text, std::span<const std::string> keys) {
  parse(text, keys, true);
}

void Expression::parse(std::string_view text, std::span<const std::string> keys, bool is_of_grid) {
  thread_local Grammar parser;  // making one takes far longer than parsing
  words_ = quoted_words(text);
  std::vector<double> variables;
  try {
    parser.ClearVar();
    parser.ClearConst();
    parser.DefineConst("true", 1);
    parser.DefineConst("false", 0);
    for (const auto& [name, value] : {std::pair{"pi", std::numbers::pi}, {"e", std::numbers::e}}) {
      if (std::ranges::count(keys, key_named(name)) == 0) {
        parser.DefineConst(name, value);
      }
    }
    const std::string lower = lower_case(trim_spaces(text));
    parser.SetExpr(lower);
    const mu::varmap_type used = parser.GetUsedVar();
    is_name_ = used.contains(lower);
    variables.resize(used.size());
    for (const auto& [name, unused] : used) {
      parser.DefineVar(name, &variables[names_.size()]);
      names_.push_back(is_of_grid ? key_named(name) : name);
    }
    parser.Eval();
  } catch (const mu::ParserError& error) {
    std::string known;
    for (const Operation& each : operations) {
      known.append(each.name).push_back(' ');
    }
    throw InputError(fmt::format("cannot read the formula: {} (it may use {}and ?:)",
                                 abridged(error.GetMsg()), known));
  }

  nodes_.resize(names_.size());
  std::vector<std::size_t> stack;
  const auto push = [&](Node node) {
    for (std::size_t left = node.arity; left > 0; stack.pop_back()) {
      const std::size_t operand = node.operands.at(--left) = stack.at(stack.size() - 1);
      node.is_known &= operand >= names_.size() && nodes_[operand].is_known;
    }
    if (node.is_known && node.arity > 0) {
      node.value = compute(node);
    }
    stack.push_back(nodes_.size());
    nodes_.push_back(node);
  };
  for (const auto* token = parser.GetByteCode().GetBase(); token->Cmd != mu::cmEND; ++token) {
    if (token->Cmd == mu::cmVAR) {
      stack.push_back(static_cast<std::size_t>(token->Val.ptr - variables.data()));
    } else if (token->Cmd == mu::cmVAL) {
      push({.value = token->Val.data2});
    } else if (token->Cmd == mu::cmFUNC) {
      push(node_of(*token, is_of_grid));
    } else if (token->Cmd == mu::cmENDIF) {  // the condition and both branches are on the stack
      push({"?:", 3});
    }
  }
  if (stack.size() != 1) {
    throw InputError("a comma splits the formula; write 0.5 for a half, and || for `or`");
  }
  root_ = stack[0];
}

double Expression::compute(const Node& node) const {
  const auto operand = [&](std::size_t index) {
    const Node& child = nodes_[node.operands[index]];
    return child.is_known ? child.value : compute(child);
  };
  if (node.arity == 3) {
    return operand(is_true(operand(0)) ? 1 : 2);
  }
  const double result = node.arity == 1 ? std::get<1>(node.function)(operand(0))
                                        : std::get<2>(node.function)(operand(0), operand(1));
  return std::isnan(result) ? undefined : result;  // the hardware would pass a word's hash on
}

double Expression::operator()(std::span<const double> values) const {
  for (std::size_t index = 0; index < values.size(); ++index) {
    nodes_[index].value = values[index];
  }
  return nodes_[root_].is_known ? nodes_[root_].value : compute(nodes_[root_]);
}

double Expression::evaluate(Operands operands) const {
  for (std::size_t index = 0; index < operands.size(); ++index) {
    nodes_[index].value = operand_of(operands[index]);
  }
  return (*this)({});
}

bool Expression::holds(Operands operands) const {
  const double result = evaluate(operands);
  if (result != 0 && result != 1 && is_defined(result)) {
    throw InputError("expected a condition, such as optimizer.lr > 0.1, with no quotes around it");
  }
  return result == 1;
}

std::string Expression::text(Operands operands, bool is_whole) const {
  const double result = evaluate(operands);
  if (is_name_ && !(is_whole && std::isfinite(result))) {
    return std::string(operands[0]);
  }
  if (std::isfinite(result)) {
    const double decimal = result == std::floor(result) ? result : rounded(result);
    return number_text(is_whole ? std::round(decimal) : decimal);
  }
  const auto is_result = [&](std::string_view word) { return is_same(result, operand_of(word)); };
  if (const auto word = std::ranges::find_if(operands, is_result); word != operands.end()) {
    return std::string(*word);
  }
  const auto word = std::ranges::find_if(words_, is_result);
  return word == words_.end() ? "" : *word;
}

}  // namespace trellis
