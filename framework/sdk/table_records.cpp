#include "sdk/table_records.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace trellis {

RecordParser::RecordParser(Delimiter delimiter) : delimiter_(delimiter) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, delimiter.least_spaces > 0 ? '\t' : delimiter.character);
  csv_set_blk_size(&parser_, std::size_t{1} << 16U);
}

void RecordParser::parse(std::string_view text) {
  has_quotes_ = has_quotes_ || text.find('"') != std::string_view::npos;
  if (delimiter_.least_spaces > 0) {
    text = spaces_to_tabs(text);
  }
  if (csv_parse(&parser_, text.data(), text.size(), on_cell, on_record, this) != text.size()) {
    throw std::bad_alloc();
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

bool RecordParser::finish() {
  // Strict only now: a quote inside a cell, as in 5" pipe, is text.
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  const bool is_closed = csv_fini(&parser_, on_cell, on_record, this) == 0;
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return is_closed;
}

void RecordParser::on_cell(void* text, std::size_t size, void* self) {
  auto& parser = *static_cast<RecordParser*>(self);
  const std::string_view cell(static_cast<const char*>(text), size);
  parser.follows_carriage_return_ = false;
  if (parser.has_quotes_) {
    parser.quoted_line_ends_ += std::ranges::count(cell, '\n');
  }
  try {
    if (!parser.failure_) {
      parser.add_cell(cell);
    }
  } catch (...) {
    parser.failure_ = std::current_exception();
  }
}

void RecordParser::on_record(int terminator, void* self) {
  auto& parser = *static_cast<RecordParser*>(self);
  if (std::exchange(parser.follows_carriage_return_, terminator == '\r') && terminator == '\n') {
    return;
  }
  try {
    if (!parser.failure_) {
      parser.end_record();
    }
  } catch (...) {
    parser.failure_ = std::current_exception();
  }
  parser.line_ += 1 + std::exchange(parser.quoted_line_ends_, 0);
}

std::string_view RecordParser::spaces_to_tabs(std::string_view text) {
  tabbed_.clear();
  for (const char letter : text) {
    if (!is_in_quotes_ && (letter == ' ' || letter == '\t')) {
      pending_spaces_ += letter == ' ' ? 1 : delimiter_.least_spaces;
      continue;
    }
    const bool ends_line = letter == '\n' || letter == '\r';
    if (pending_spaces_ > 0 && is_line_begun_ && !ends_line) {
      tabbed_ += pending_spaces_ >= delimiter_.least_spaces ? '\t' : ' ';
    }
    tabbed_ += letter;
    pending_spaces_ = 0;
    is_line_begun_ = !ends_line;
    is_in_quotes_ = !ends_line && is_in_quotes_ != (letter == '"');
  }
  return tabbed_;
}

}  // namespace trellis
