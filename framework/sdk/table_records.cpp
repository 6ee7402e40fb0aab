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
  if (delimiter_.least_spaces > 0) {
    text = spaces_to_tabs(text);
  }
  for (std::size_t end = text.find('\n'); end != text.npos; end = text.find('\n')) {
    const std::string_view line = text.substr(0, end > 0 && text[end - 1] == '\r' ? end - 1 : end);
    if (is_between_records_ && line.find('"') == line.npos && line.find('\r') == line.npos) {
      cut_plain_line(line);
    } else {
      pass_to_library(text.substr(0, end + 1));
    }
    text.remove_prefix(end + 1);
  }
  if (!text.empty()) {
    pass_to_library(text);
  }
}

// libcsv copies each byte through its state machine, which would be half the time of reading.
void RecordParser::cut_plain_line(std::string_view line) {
  const char delimiter = static_cast<char>(csv_get_delim(&parser_));
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  for (std::size_t start = 0; start <= line.size();) {
    const std::size_t end = std::min(line.find(delimiter, start), line.size());
    std::string_view cell = line.substr(start, end - start);
    while (!cell.empty() && is_blank(cell.front())) {
      cell.remove_prefix(1);
    }
    while (!cell.empty() && is_blank(cell.back())) {
      cell.remove_suffix(1);
    }
    add_cell(cell);
    start = end + 1;
  }
  end_record();
  ++line_;
}

void RecordParser::pass_to_library(std::string_view text) {
  is_between_records_ = false;
  if (csv_parse(&parser_, text.data(), text.size(), on_cell, on_record, this) != text.size()) {
    throw std::bad_alloc();
  }
  if (text.ends_with('\n') && !is_between_records_) {
    ++quoted_line_ends_;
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
  parser.is_between_records_ = terminator == '\n';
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
