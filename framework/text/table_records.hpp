#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace trellis {

/// What parts the cells of a line: a character, or a run of spaces.
struct Delimiter {
  char character = ',';
  /// If not 0, so many spaces or more, or a tab, part two cells.
  std::size_t least_spaces = 0;
};

/// Whether a line that starts with this cell looks like a remark.
inline bool starts_remark(std::string_view cell) {
  return cell == "#" || cell.starts_with("# ") || cell.starts_with("```");
}

/// Cuts text, given in pieces of any size, into records and cells. Quotes are RFC 4180's, but a
/// stray one is text, and never joins lines: 5" pipe, "Bud" Smith, "a "good" year".
class RecordParser {
 public:
  explicit RecordParser(Delimiter delimiter) : delimiter_(delimiter) {}
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  virtual ~RecordParser() = default;

  void parse(std::string_view text);
  /// False if the text ended inside quotes.
  bool finish();

 protected:
  virtual void add_cell(std::string_view text) = 0;
  /// Called for empty lines too.
  virtual void end_record() = 0;
  /// The line on which the current record starts.
  [[nodiscard]] std::size_t line() const { return line_; }
  /// The line ends inside its quotes.
  [[nodiscard]] std::size_t further_lines() const { return further_lines_; }

 private:
  void cut_line(std::string_view line);
  /// Moves what is inside the quotes from `line` to `quoted_`; false if they stay open.
  bool take_quoted(std::string_view& line);
  [[nodiscard]] std::size_t cell_end(std::string_view line) const;
  [[nodiscard]] bool is_padding(char letter) const;

  Delimiter delimiter_;
  std::size_t line_ = 1;
  std::size_t further_lines_ = 0;
  std::string unfinished_line_;
  std::string quoted_;
  bool is_in_quotes_ = false;
  bool follows_carriage_return_ = false;
};

}  // namespace trellis
