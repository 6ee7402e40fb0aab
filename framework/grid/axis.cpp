#include "grid/axis.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "grid/threads.hpp"

namespace trellis::grid {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Refuses `0,5` and `1,000`, which are one number to some people and two to others.
void refuse_comma_in_number(std::span<const std::string_view> terms, Parameter::Type type) {
  // A piece that no space parts from the comma before it.
  const auto is_glued = [&](std::size_t index) {
    return index > 0 && index < terms.size() &&
           trim_spaces(terms[index]).data() == terms[index].data();
  };
  for (std::size_t index = 1; index < terms.size(); ++index) {
    const std::string_view left = trim_spaces(terms[index - 1]);
    const std::string_view right = trim_spaces(terms[index]);
    const std::string_view digits = right.substr(0, right.find_first_of("eE"));
    if (!is_glued(index) || !is_digits(left.substr(left.starts_with('-') ? 1 : 0)) ||
        !is_digits(digits)) {
      continue;
    }
    const bool is_real = type == Parameter::Type::real;
    const bool is_pair = !is_glued(index - 1) && !is_glued(index + 1);
    const bool is_thousands = type == Parameter::Type::integer && left.size() <= 2 &&
                              right.size() == 3 && right.ends_with("00");
    if ((digits.size() > 1 && digits.starts_with('0')) || (is_pair && (is_real || is_thousands))) {
      throw InputError(
          fmt::format("is {0},{1} the number {0}{2}{1}, or the list `{0}, {1}`? "
                      "Write the one that you mean",
                      abridged(left), abridged(right), is_real ? "." : ""));
    }
  }
}

/// A list key that also takes words is an axis where one stands between commas: `balanced, 1 5`.
bool is_one_list(std::string_view text, const ValueReader& reader) {
  const auto is_word = [&](std::string_view term) {
    return word_of(*reader.parameter, unquoted(trim_spaces(term))).has_value();
  };
  return reader.is_list() && (reader.parameter->type != Parameter::Type::numbers ||
                              std::ranges::none_of(split_outside(text, ","), is_word));
}

/// `list(a, b)` in the form that the key takes: `a, b` for an axis, and `a b` for one list.
std::string without_list_call(std::string_view text, const ValueReader& reader) {
  constexpr std::string_view opening = "list(";
  if (!text.starts_with(opening) || !text.ends_with(')') ||
      split_outside(text, ", \t").size() > 1) {
    return std::string(text);
  }
  text = text.substr(opening.size(), text.size() - opening.size() - 1);
  if (!is_one_list(text, reader)) {
    return std::string(text);
  }
  const Parameter::Type type = reader.parameter->type;
  Words items;
  for (const std::string_view piece : split_outside(text, ",")) {
    const std::string_view item = trim_spaces(piece);
    const bool needs_quotes = (type == Parameter::Type::names || type == Parameter::Type::paths) &&
                              !item.starts_with('"') && item.find_first_of(" \t") != item.npos;
    items.push_back(needs_quotes ? fmt::format("\"{}\"", item) : std::string(item));
  }
  return fmt::format("{}", fmt::join(items, " "));
}

}  // namespace

ComputedValue::ComputedValue(std::string_view text, std::span<const std::string> variables) {
  for (std::size_t open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const std::size_t close = text.find('}', open);
    if (close == std::string_view::npos) {
      throw InputError("`${` is not closed");
    }
    literals_.emplace_back(text.substr(0, open));
    const auto& keys =
        expressions_.emplace_back(text.substr(open + 2, close - open - 2), variables).names();
    keys_.insert(keys_.end(), keys.begin(), keys.end());
    text.remove_prefix(close + 1);
  }
  literals_.emplace_back(text);
}

FilledValue ComputedValue::filled(Expression::Operands operands, const ValueReader& reader) const {
  std::string text = literals_[0];
  std::vector<std::pair<std::size_t, std::size_t>> places;
  for (std::size_t index = 0; index < expressions_.size(); ++index) {
    const Expression& expression = expressions_[index];
    const auto own = operands.first(expression.names().size());
    operands = operands.subspan(own.size());
    const std::string result = expression.text(own, reader.is_whole());
    if (result.empty()) {
      std::string problem = "the formula gives no finite number";
      for (std::size_t at = 0; at < own.size(); ++at) {
        problem += fmt::format("{} {} {}{}", at == 0 ? " where" : ",", expression.names()[at],
                               own[at].empty() ? "does not apply" : "= ", abridged(own[at]));
      }
      return {.problem = problem};
    }
    if (reader.parameter->type == Parameter::Type::calls) {
      places.emplace_back(text.size(), result.size());
    }
    text.append(result).append(literals_[index + 1]);
  }
  return {std::move(text), std::move(places)};
}

Value FilledValue::read(const ValueReader& reader) const {
  if (!problem.empty()) {
    return {{"", problem}};
  }
  std::vector<std::string_view> computed(places.size());
  std::ranges::transform(places, computed.begin(), [&](const auto& place) {
    return std::string_view(text).substr(place.first, place.second);
  });
  return reader.read(text, computed);
}

Axis::Axis(std::string_view written, ValueReader reader, Sampling sampling)
    : reader_(std::move(reader)) {
  const std::string plain = without_list_call(written, reader_);
  const std::string_view text = plain;
  const auto terms = is_one_list(text, reader_) ? std::vector{text} : split_outside(text, ",");
  if (reader_.takes_numbers()) {
    refuse_comma_in_number(terms, reader_.parameter->type);
  }
  for (const std::string_view term : terms) {
    add_term(trim_spaces(term), terms.size() == 1 ? sampling : Sampling{});
  }
  share_small_tasks(terms.size(), reader_.threads, [&](std::size_t term) {
    if (auto* value = std::get_if<Value>(&terms_[term])) {
      *value = reader_.read(trim_spaces(terms[term]));
    }
  });
}

void Axis::add_term(std::string_view text, Sampling sampling) {
  if (text.empty()) {
    throw InputError("a value is missing beside a comma");
  }
  std::size_t count = 1;
  if (auto sequence = reader_.takes_numbers() ? parse_sequence(text, reader_.is_whole(), sampling)
                                              : std::nullopt) {
    count = sequence->size;
    terms_.emplace_back(std::move(*sequence));
  } else if (text.find("${") != std::string_view::npos) {
    terms_.emplace_back(ComputedValue(text, reader_.variables));
  } else {
    terms_.emplace_back(Value{});
  }
  constexpr std::size_t saturated = std::size_t{1} << 62U;
  ends_.push_back(std::min((ends_.empty() ? 0 : ends_.back()) + count, saturated));
}

std::size_t Axis::term_of(std::size_t position) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(ends_, position) - ends_.begin());
}

const ComputedValue* Axis::computed(std::size_t position) const {
  return std::get_if<ComputedValue>(&terms_[term_of(position)]);
}

Value Axis::at(std::size_t position) const {
  const auto* value = std::get_if<Value>(&terms_[term_of(position)]);
  return value != nullptr ? *value : reader_.read(number(position).value());
}

std::optional<double> Axis::number(std::size_t position) const {
  const std::size_t term = term_of(position);
  if (const auto* sequence = std::get_if<Sequence>(&terms_[term])) {
    return sequence->at(position - (term == 0 ? 0 : ends_[term - 1]));
  }
  const auto* value = std::get_if<Value>(&terms_[term]);
  return value == nullptr ? std::nullopt : parse_number(value->text);
}

std::string Axis::repeat_problem(std::string_view value) const {
  std::string problem =
      fmt::format("{} is repeated, and commas separate alternatives", abridged(value));
  if (reader_.parameter->type == Parameter::Type::calls) {
    return problem + "; the calls of one list are separated by spaces";
  }
  if (reader_.parameter->type != Parameter::Type::layers) {
    return problem + "; remove one, or pair it with another key by `zip`";
  }
  Words widths;
  for (const auto& term : terms_) {
    if (const auto* width = std::get_if<Value>(&term)) {
      widths.push_back(width->text);
    }
  }
  if (widths.size() < terms_.size()) {
    return problem;
  }
  return problem + abridged(fmt::format("; for one network of {} layers write {}", widths.size(),
                                        fmt::join(widths, "x")));
}

}  // namespace trellis::grid
