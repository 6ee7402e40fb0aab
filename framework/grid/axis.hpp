#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <trellis/expression.hpp>

#include "grid/sequence.hpp"
#include "grid/value.hpp"

namespace trellis::grid {

/// A text in which `${...}` has been replaced. Unlike that, reading it is safe on any thread.
struct FilledValue {
  std::string text;
  /// Where the replacements start in a list of calls, and their lengths.
  std::vector<std::pair<std::size_t, std::size_t>> places;
  /// Why there is no text.
  std::string problem;

  [[nodiscard]] Value read(const ValueReader& reader) const;
};

/// A value with `${...}` in it, which each cell fills in.
class ComputedValue {
 public:
  ComputedValue(std::string_view text, std::span<const std::string> variables);

  /// The keys whose values `filled` takes, in that order.
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] FilledValue filled(Expression::Operands operands, const ValueReader& reader) const;

 private:
  /// The text before, between and after the expressions.
  std::vector<std::string> literals_;
  std::vector<Expression> expressions_;
  std::vector<std::string> keys_;
};

/// The values that one key was given. They are made on demand, so its size may be past any limit.
class Axis {
 public:
  /// Throws an InputError, without a place, if it cannot be read at all.
  Axis(std::string_view written, ValueReader reader, Sampling sampling = {});

  [[nodiscard]] std::size_t size() const { return ends_.back(); }
  [[nodiscard]] const ValueReader& reader() const { return reader_; }

  /// Which of the comma-separated terms gives `position`.
  [[nodiscard]] std::size_t term_of(std::size_t position) const;
  /// The formula at `position`, if it is one; `at` serves all other positions.
  [[nodiscard]] const ComputedValue* computed(std::size_t position) const;
  [[nodiscard]] Value at(std::size_t position) const;
  /// The number at `position`, unchecked, without the cost of spelling it.
  [[nodiscard]] std::optional<double> number(std::size_t position) const;

  /// Why `value` may not stand twice, with what was probably meant.
  [[nodiscard]] std::string repeat_problem(std::string_view value) const;

 private:
  /// It leaves a plain value to be read.
  void add_term(std::string_view text, Sampling sampling);

  ValueReader reader_;
  std::vector<std::variant<Value, Sequence, ComputedValue>> terms_;
  /// Per term, the position after its last.
  std::vector<std::size_t> ends_;
};

}  // namespace trellis::grid
