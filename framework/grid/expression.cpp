// muparser knows only doubles. A key that does not apply is a plain NaN, and a word is a NaN that
// carries the word's hash. The operators are ours, so that both compare as they should, `=` assigns
// nothing, and no value depends on the C library.
#include "grid/expression.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include <fmt/format.h>
#include <muParser.h>

#include <trellis/portable_maths.hpp>
#include <trellis/settings.hpp>

#include "grid/sequence.hpp"
#include "grid/text.hpp"

namespace trellis::grid {
namespace {

constexpr double absent = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint64_t word_tag = 0x7FFC'0000'0000'0000;
constexpr std::uint64_t hash_bits = 0x0003'FFFF'FFFF'FFFF;

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }
bool is_word(double value) { return (bits_of(value) & ~hash_bits) == word_tag; }
bool is_absent(double value) { return std::isnan(value) && !is_word(value); }
bool is_true(double value) { return value != 0 && !is_absent(value); }
bool is_same(double a, double b) { return a == b || (is_word(a) && bits_of(a) == bits_of(b)); }

double operand_of(std::string_view text) {
  if (text.empty()) {
    return absent;
  }
  if (const auto number = parse_number(text)) {
    return *number;
  }
  const std::string word = lower_case(text);
  if (word == "true" || word == "false") {
    return word == "true" ? 1 : 0;
  }
  return std::bit_cast<double>(word_tag | (std::hash<std::string>{}(word)&hash_bits));
}

int read_quoted_word(const char* rest, int* position, double* value) {
  const char* const end = *rest == '"' || *rest == '\'' ? std::strchr(rest + 1, *rest) : nullptr;
  if (end == nullptr) {
    return 0;
  }
  *value = operand_of({rest + 1, end});
  *position += static_cast<int>(end + 1 - rest);
  return 1;
}

/// Arithmetic on a word gives no word, although the hardware would pass its hash on.
template <auto function>
double of_number(double x) {
  return std::isnan(x) ? absent : function(x);
}

template <auto function>
double of_numbers(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? absent : function(a, b);
}

template <auto predicate>
double truth(double a, double b) {
  return predicate(a, b) ? 1 : 0;
}

double power(double base, double exponent) {
  const bool is_counted = exponent == std::floor(exponent);
  const double size = exponent == 0 ? 1 : portable::pow(std::abs(base), exponent);
  const double exact =
      is_counted && exponent > 0 && base == std::floor(base) ? std::round(size) : size;
  if (base >= 0) {
    return exact;
  }
  return !is_counted ? absent : std::fmod(exponent, 2) == 0 ? exact : -exact;
}

template <int base>
double logarithm(double x) {
  return rounded(portable::log(x) / portable::log(base));
}

/// Rounded first, so that 3 × 0.1 <= 0.3, as for the values of an axis.
template <auto predicate>
bool compares(double a, double b) {
  const bool is_close = a != b && std::abs(a - b) < 1e-14 * std::abs(a);
  return is_close ? predicate(a, a) : predicate(a, b);
}

bool differs(double a, double b) { return !is_absent(a) && !is_absent(b) && !is_same(a, b); }
bool both(double a, double b) { return is_true(a) && is_true(b); }
bool either(double a, double b) { return is_true(a) || is_true(b); }

void define_operators(mu::Parser& parser) {
  parser.EnableBuiltInOprt(false);
  const auto define = [&](const char* sign, mu::fun_type2 function, unsigned priority) {
    parser.DefineOprt(sign, function, priority);
  };
  define("||", truth<either>, mu::prLOR);
  define("&&", truth<both>, mu::prLAND);
  define("==", truth<compares<is_same>>, mu::prCMP);
  define("!=", truth<compares<differs>>, mu::prCMP);
  define("<", truth<compares<std::less{}>>, mu::prCMP);
  define("<=", truth<compares<std::less_equal{}>>, mu::prCMP);
  define(">", truth<compares<std::greater{}>>, mu::prCMP);
  define(">=", truth<compares<std::greater_equal{}>>, mu::prCMP);
  define("+", of_numbers<std::plus{}>, mu::prADD_SUB);
  define("-", of_numbers<std::minus{}>, mu::prADD_SUB);
  define("*", of_numbers<std::multiplies{}>, mu::prMUL_DIV);
  define("/", of_numbers<std::divides{}>, mu::prMUL_DIV);
  define("%", of_numbers<[](double a, double b) { return std::fmod(a, b); }>, mu::prMUL_DIV);
  parser.DefineOprt("^", of_numbers<power>, mu::prPOW, mu::oaRIGHT);
  parser.DefineInfixOprt("!", [](double x) { return is_true(x) ? 0.0 : 1.0; });
}

void define_functions(mu::Parser& parser) {
  parser.ClearFun();
  const auto define = [&](const char* name, mu::fun_type1 function) {
    parser.DefineFun(name, function);
  };
  define("abs", of_number<[](double x) { return std::abs(x); }>);
  define("sqrt", of_number<[](double x) { return std::sqrt(x); }>);
  define("floor", of_number<[](double x) { return std::floor(rounded(x)); }>);
  define("ceil", of_number<[](double x) { return std::ceil(rounded(x)); }>);
  define("sign", of_number<[](double x) { return x == 0 ? 0 : std::copysign(1.0, x); }>);
  define("round", of_number<[](double x) { return std::round(x); }>);
  define("exp", of_number<portable::exp>);
  define("log", of_number<portable::log>);
  define("log2", logarithm<2>);
  define("log10", logarithm<10>);
  const mu::fun_type2 least = of_numbers<[](double a, double b) { return std::min(a, b); }>;
  const mu::fun_type2 most = of_numbers<[](double a, double b) { return std::max(a, b); }>;
  parser.DefineFun("min", least);
  parser.DefineFun("max", most);
  parser.ClearConst();
  parser.DefineConst("true", 1);
  parser.DefineConst("false", 0);
}

std::vector<std::string> quoted_words(std::string_view formula) {
  std::vector<std::string> words;
  for (std::size_t open = formula.find_first_of("\"'"); open != std::string_view::npos;) {
    const std::size_t close = formula.find(formula[open], open + 1);
    if (close == std::string_view::npos) {
      throw InputError("a quote is not closed");
    }
    words.emplace_back(formula.substr(open + 1, close - open - 1));
    open = formula.find_first_of("\"'", close + 1);
  }
  return words;
}

/// muparser's `?` takes NaN for true, so `||` first turns each condition into 0 or 1.
std::string with_plain_conditions(std::string_view formula) {
  std::string plain;
  char quote = 0;
  for (const char sign : formula) {
    if (sign == quote || (quote == 0 && (sign == '"' || sign == '\''))) {
      quote = quote == 0 ? sign : '\0';
    }
    plain.append(sign == '?' && quote == 0 ? "|| 0 " : "").push_back(sign);
  }
  return plain;
}

}  // namespace

std::string key_named(std::string_view name) {
  const std::string lower = lower_case(name);
  return names_section(lower) ? lower : "variables." + lower;
}

Expression::Expression(std::string_view formula)
    : parser_(std::make_unique<mu::Parser>()), words_(quoted_words(formula)) {
  const std::string lower = lower_case(trim_spaces(formula));
  try {
    parser_->EnableOptimizer(false);
    parser_->DefineNameChars("abcdefghijklmnopqrstuvwxyz0123456789_.");
    parser_->AddValIdent(read_quoted_word);
    define_operators(*parser_);
    define_functions(*parser_);
    parser_->SetExpr(with_plain_conditions(lower));
    const mu::varmap_type names = parser_->GetUsedVar();
    numbers_.resize(names.size());
    for (const auto& [name, unused] : names) {
      parser_->DefineVar(name, &numbers_[keys_.size()]);
      keys_.push_back(key_named(name));
    }
    is_name_ = names.contains(lower);
    parser_->Eval();
  } catch (const mu::ParserError& error) {
    throw InputError(fmt::format(
        "cannot read the formula: {} (it may use + - * / % ^ == != < <= > >= && || ! ?: "
        "and abs, sqrt, exp, log, log2, log10, floor, ceil, round, sign, min, max)",
        abridged(error.GetMsg())));
  }
  if (parser_->GetNumResults() != 1) {
    throw InputError("a comma splits the formula; write 0.5 for a half, and || for `or`");
  }
}

Expression::Expression(Expression&&) noexcept = default;
Expression::~Expression() = default;

double Expression::evaluate(Operands operands) const {
  std::ranges::transform(operands, numbers_.begin(), operand_of);
  return parser_->Eval();
}

bool Expression::holds(Operands operands) const {
  const double result = evaluate(operands);
  if (result != 0 && result != 1 && !is_absent(result)) {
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
    const bool is_exact = result == std::floor(result);
    return number_text(is_exact   ? result
                       : is_whole ? std::round(rounded(result))
                                  : rounded(result));
  }
  const auto is_result = [&](std::string_view word) { return is_same(result, operand_of(word)); };
  if (const auto word = std::ranges::find_if(operands, is_result); word != operands.end()) {
    return std::string(*word);
  }
  const auto word = std::ranges::find_if(words_, is_result);
  return word == words_.end() ? "" : *word;
}

}  // namespace trellis::grid
