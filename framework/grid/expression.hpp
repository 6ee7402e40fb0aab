#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mu {
class Parser;
}

namespace trellis::grid {

/// `name` in lower case, with `variables.` before it unless it names a section.
std::string key_named(std::string_view name);

/// A formula over keys, for `${...}` and `exclude`. Its faults are InputErrors without a place.
///
/// Operands are the values of `keys()`, in that order; an empty one does not apply.
class Expression {
 public:
  using Operands = std::span<const std::string_view>;

  explicit Expression(std::string_view formula);
  Expression(Expression&&) noexcept;
  ~Expression();

  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  /// The words that it holds in quotes.
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }

  [[nodiscard]] bool holds(Operands operands) const;
  /// Its number, rounded, or its word; empty if it has neither.
  [[nodiscard]] std::string text(Operands operands, bool is_whole) const;

 private:
  [[nodiscard]] double evaluate(Operands operands) const;

  std::unique_ptr<mu::Parser> parser_;
  std::vector<std::string> keys_;
  std::vector<std::string> words_;
  /// Whether it is only a name, whose value then passes unchanged.
  bool is_name_ = false;
  /// The parser reads its variables here.
  mutable std::vector<double> numbers_;
};

}  // namespace trellis::grid
