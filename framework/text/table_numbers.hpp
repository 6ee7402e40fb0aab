// A column's numbers, read while its decimal sign is still being learnt.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <trellis/table.hpp>

namespace trellis {

class ColumnNumbers {
 public:
  /// `decimal` is the sign that the user named, if any.
  explicit ColumnNumbers(std::optional<char> decimal) : named_sign_(decimal) {}

  /// The quick road for nearly every number: one that has nothing new to show about the column.
  /// Anything else gives a missing cell; an `optional` would cost a tenth of the reading time.
  [[nodiscard]] double read_plain(std::string_view text) const;
  /// Any number. One such as 1,234, which makes sense with either sign, may come back undecided.
  std::optional<double> read(std::string_view text, std::size_t line);
  /// To be told of each number; zero is the same in any unit.
  void note_unit(std::string_view unit, double value, std::string_view text, std::size_t line) {
    if (value != 0 && !(unit.empty() ? has_bare_ : has_unit(unit))) {
      has_bare_ |= unit.empty();
      units_.emplace(unit, Witness{line, std::string(text)});
    }
  }
  /// Whether a number without a unit has been noted, so that further ones need not be.
  [[nodiscard]] bool has_bare() const { return has_bare_; }
  [[nodiscard]] bool has_unit(std::string_view unit) const { return units_.contains(unit); }

  /// Whether some number makes sense with this decimal sign alone.
  [[nodiscard]] bool proves(char sign) const { return proofs_[sign == ','].line > 0; }
  [[nodiscard]] std::optional<char> proven_sign() const { return proven_sign_; }
  /// The separator of its undecided numbers, if it has any; the comma if it has both.
  [[nodiscard]] std::optional<char> undecided_sign() const { return undecided_sign_; }
  /// Why its numbers cannot be trusted; empty if they can.
  [[nodiscard]] std::string doubt(bool is_settled) const;

 private:
  struct Witness {
    std::size_t line = 0;
    std::string text;
  };

  [[nodiscard]] double read_long(std::string_view text) const;

  std::optional<char> named_sign_;
  std::optional<char> proven_sign_;
  std::optional<char> undecided_sign_;
  bool has_bare_ = false;
  /// The first number that proves the point, the comma, and neither.
  std::array<Witness, 2> proofs_;
  Witness undecided_;
  /// The first number with each `unit_sign`.
  std::map<std::string_view, Witness> units_;
};

/// Gives each undecided cell its value, and each column whose sign stays unclear its doubt.
void settle_decimal_signs(std::span<const ColumnNumbers> numbers, char delimiter,
                          std::span<TableColumn> columns, std::span<double> cells);

}  // namespace trellis
