#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>

#include <csv.h>

namespace trellis {

/// What parts the cells of a line: a character, or a run of spaces.
struct Delimiter {
  char character = ',';
  /// If not 0, so many spaces or more, or a tab, part two cells.
  std::size_t least_spaces = 0;
};

/// Cuts text, given in pieces of any size, into records and cells.
class RecordParser {
 public:
  explicit RecordParser(Delimiter delimiter);
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  virtual ~RecordParser() { csv_free(&parser_); }

  void parse(std::string_view text);
  /// False if the text ended inside quotes.
  bool finish();

 protected:
  virtual void add_cell(std::string_view text) = 0;
  /// Called for empty lines too.
  virtual void end_record() = 0;
  /// The line on which the current record starts.
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  void cut_plain_line(std::string_view line);
  /// `text` holds no line feed but at its end.
  void pass_to_library(std::string_view text);
  static void on_cell(void* text, std::size_t size, void* self);
  static void on_record(int terminator, void* self);
  std::string_view spaces_to_tabs(std::string_view text);

  Delimiter delimiter_;
  csv_parser parser_{};
  /// Kept until libcsv has returned: an exception may not pass through C.
  std::exception_ptr failure_;
  std::size_t line_ = 1;
  std::size_t quoted_line_ends_ = 0;
  bool is_between_records_ = true;
  bool follows_carriage_return_ = false;

  std::string tabbed_;
  std::size_t pending_spaces_ = 0;
  bool is_line_begun_ = false;
  bool is_in_quotes_ = false;
};

}  // namespace trellis
