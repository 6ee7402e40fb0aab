#include "text/table_numbers.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "text/table_cell.hpp"

namespace trellis {
namespace {

/// So many digits are a whole number that a double holds exactly.
constexpr std::size_t most_exact_digits = 15;

/// One division of exact numbers, and so the double nearest to the decimal (Clinger 1990).
double shifted(std::int64_t digits, std::size_t places) {
  static constexpr std::array<double, most_exact_digits + 1> powers{
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  return static_cast<double>(digits) / powers[places];
}

/// Up to six digits, the last three of which follow a separator. They fit into a boxed cell.
struct Undecided {
  std::int32_t digits : 30;
  std::uint32_t has_comma : 1;
  std::uint32_t is_percent : 1;

  static double cell(std::int64_t digits, char separator, bool is_percent) {
    const Undecided number{static_cast<std::int32_t>(digits), separator == ',', is_percent};
    return boxed_cell(CellKind::undecided, std::bit_cast<std::uint32_t>(number));
  }
  [[nodiscard]] double value(char decimal) const {
    return shifted(digits, ((has_comma ? ',' : '.') == decimal ? 3 : 0) + (is_percent ? 2 : 0));
  }
};

/// Appends the digits with which `text` starts to `number`, and returns their count.
std::size_t take_digits(std::string_view& text, std::int64_t& number) {
  std::size_t count = 0;
  for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count) {
    number = 10 * number + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count;
}

}  // namespace

double ColumnNumbers::read_plain(std::string_view text) const {
  const bool is_negative = text.starts_with('-');
  const std::string_view bare = text.substr(is_negative ? 1 : 0);
  if (bare.size() > most_exact_digits) {
    return read_long(text);
  }
  std::string_view rest = bare;
  std::int64_t digits = 0;
  const std::size_t whole = take_digits(rest, digits);
  if (rest.empty()) {
    return whole > 0 ? static_cast<double>(is_negative ? -digits : digits)
                     : boxed_cell(CellKind::missing);
  }
  const char separator = rest[0];
  rest.remove_prefix(1);
  const std::size_t places = take_digits(rest, digits);
  if (whole == 0 || !rest.empty()) {
    return read_long(text);
  }
  digits = is_negative ? -digits : digits;
  if (separator == proven_sign_) {
    return shifted(digits, places);
  }
  if (!proven_sign_ && separator == undecided_sign_ && places == 3 && whole <= 3 &&
      bare[0] != '0') {
    return Undecided::cell(digits, separator, false);
  }
  return boxed_cell(CellKind::missing);
}

double ColumnNumbers::read_long(std::string_view text) const {
  std::array<char, 32> respelled;
  if (proven_sign_ == ',' && text.size() <= respelled.size()) {
    std::ranges::transform(text, respelled.begin(), [](char letter) {
      return letter == ',' ? '.' : letter == '.' ? ',' : letter;
    });
    text = {respelled.data(), text.size()};
  } else if (proven_sign_ != '.' && std::ranges::count(text, '.') > 0) {
    return boxed_cell(CellKind::missing);
  }
  const double value = parse_number(text).value_or(boxed_cell(CellKind::missing));
  return value == 0 ? 0 : value;
}

std::optional<double> ColumnNumbers::read(std::string_view text, std::size_t line) {
  const auto point = named_sign_ == ',' ? std::nullopt : spelled_number(text, '.');
  const auto comma = named_sign_ == '.' ? std::nullopt : spelled_number(text, ',');
  if (point == comma) {
    return point;
  }
  if (!point || !comma) {
    if (const char sign = point ? '.' : ','; !proves(sign)) {
      proofs_[sign == ','] = {line, std::string(text)};
      proven_sign_ = proves('.') ? '.' : ',';
    }
    return point ? point : comma;
  }
  if (proven_sign_) {
    return proven_sign_ == '.' ? point : comma;
  }
  const char separator = text[text.find_first_of(".,")];
  if (undecided_sign_ != separator && undecided_sign_ != ',') {
    undecided_sign_ = separator;
    undecided_ = {line, std::string(text)};
  }
  const bool is_percent = text.ends_with('%');
  const double thousands = separator == ',' ? *point : *comma;
  return Undecided::cell(std::llround(thousands * (is_percent ? 100 : 1)), separator, is_percent);
}

std::string ColumnNumbers::doubt(bool is_settled) const {
  if (proves('.') && proves(',')) {
    return fmt::format("{} on line {} has a decimal point, but {} on line {} a decimal comma",
                       shown(proofs_[0].text), proofs_[0].line, shown(proofs_[1].text),
                       proofs_[1].line);
  }
  // Spreadsheets often put a currency sign on some amounts only.
  const std::size_t ignored = has_unit("") && !has_unit("%") ? 1 : 0;
  if (units_.size() > ignored + 1) {
    const Witness& one = std::next(units_.begin(), ignored)->second;
    const Witness& other = units_.rbegin()->second;
    return fmt::format("{} on line {} and {} on line {} are in different units; write them alike",
                       shown(one.text), one.line, shown(other.text), other.line);
  }
  if (undecided_sign_ && !is_settled) {
    return fmt::format(
        "{} on line {} could have a decimal sign or a thousands separator; set `decimal = point` "
        "or `decimal = comma`",
        shown(undecided_.text), undecided_.line);
  }
  return "";
}

void settle_decimal_signs(std::span<const ColumnNumbers> numbers, char delimiter,
                          std::span<TableColumn> columns, std::span<double> cells) {
  bool has_point = false;
  bool has_comma = false;
  for (std::size_t column = 0; column < numbers.size(); ++column) {
    has_point |= columns[column].words == 0 && numbers[column].proves('.');
    has_comma |= columns[column].words == 0 && numbers[column].proves(',');
  }
  // Spreadsheets that write 1.234 for a whole number separate cells by semicolons or tabs.
  const bool trusts_points = !has_comma && delimiter != ';' && delimiter != '\t';
  std::vector<std::pair<std::size_t, char>> undecided;
  for (std::size_t column = 0; column < numbers.size(); ++column) {
    const ColumnNumbers& own = numbers[column];
    const char sign = own.proven_sign().value_or(has_comma && !has_point ? ',' : '.');
    const bool is_settled = own.proven_sign() || has_point != has_comma ||
                            (trusts_points && own.undecided_sign() == '.');
    columns[column].doubt = own.doubt(is_settled);
    columns[column].has_percent = own.has_unit("%");
    if (own.undecided_sign()) {
      undecided.emplace_back(column, sign);
    }
  }
  for (std::size_t row = 0; row < cells.size(); row += columns.size()) {
    for (const auto& [column, sign] : undecided) {
      if (double& cell = cells[row + column]; cell_kind(cell) == CellKind::undecided) {
        cell = std::bit_cast<Undecided>(cell_index(cell)).value(sign);
      }
    }
  }
}

}  // namespace trellis
