#include "text/table_records.hpp"

#include <algorithm>
#include <utility>

namespace trellis {

void RecordParser::parse(std::string_view text) {
  std::size_t feed = text.find('\n');
  for (std::size_t start = 0; start < text.size();) {
    feed = feed < start ? text.find('\n', start) : feed;
    const std::size_t end = std::min(feed, text.substr(0, feed).find('\r', start));
    const std::string_view line = text.substr(start, end - start);
    if (end == text.npos) {
      unfinished_line_ += line;
      follows_carriage_return_ = false;
      return;
    }
    const bool ends_pair = follows_carriage_return_ && line.empty() && end == feed;
    if (!ends_pair) {
      cut_line(unfinished_line_.empty() ? line : std::string_view(unfinished_line_ += line));
      unfinished_line_.clear();
    }
    if (is_in_quotes_) {
      quoted_ += text[end];
    }
    follows_carriage_return_ = end != feed;
    start = end + 1;
  }
}

bool RecordParser::finish() {
  if (!unfinished_line_.empty()) {
    cut_line(unfinished_line_);
  }
  return !is_in_quotes_;
}

inline bool RecordParser::is_padding(char letter) const {
  return letter == ' ' || (letter == '\t' && delimiter_.character != '\t');
}

inline std::size_t RecordParser::cell_end(std::string_view line) const {
  if (delimiter_.least_spaces == 0) {
    return std::min(line.find(delimiter_.character), line.size());
  }
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (is_padding(line[at]) && (delimiter_.least_spaces == 1 || line[at] == '\t' ||
                                 at + 1 == line.size() || is_padding(line[at + 1]))) {
      return at;
    }
  }
  return line.size();
}

void RecordParser::cut_line(std::string_view line) {
  const bool is_remark = !is_in_quotes_ && starts_remark(line);
  for (bool goes_on = true; goes_on;) {
    while (!is_in_quotes_ && !line.empty() && is_padding(line.front())) {
      line.remove_prefix(1);
    }
    const bool is_quoted = is_in_quotes_ || line.starts_with('"');
    if (is_quoted) {
      line.remove_prefix(is_in_quotes_ ? 0 : 1);
      quoted_.resize(is_in_quotes_ ? quoted_.size() : 0);
      is_in_quotes_ = !take_quoted(line) && !is_remark;
      if (is_in_quotes_) {
        ++further_lines_;
        return;
      }
    }
    std::string_view cell = line.substr(0, cell_end(line));
    line.remove_prefix(cell.size());
    while (!cell.empty() && is_padding(cell.back())) {
      cell.remove_suffix(1);
    }
    add_cell(is_quoted ? std::string_view(quoted_ += cell) : cell);
    goes_on =
        delimiter_.least_spaces == 0 ? !line.empty() : line.find_first_not_of(" \t") != line.npos;
    line.remove_prefix(goes_on ? 1 : 0);
  }
  end_record();
  line_ += 1 + std::exchange(further_lines_, 0);
}

bool RecordParser::take_quoted(std::string_view& line) {
  for (std::size_t quote = line.find('"'); quote != line.npos; quote = line.find('"')) {
    quoted_ += line.substr(0, quote);
    line.remove_prefix(quote + 1);
    if (line.starts_with('"')) {
      line.remove_prefix(1);
    } else {
      // It closes the quotes, unless its cell continues and the next quote opens no cell.
      const std::string_view between = line.substr(0, line.find('"'));
      const auto first = std::ranges::find_if_not(between, [&](char c) { return is_padding(c); });
      const auto last = std::find_if_not(between.rbegin(), between.rend(),
                                         [&](char letter) { return is_padding(letter); });
      const bool parts_cells = delimiter_.least_spaces > 0
                                   ? cell_end(between) == 0 || last != between.rbegin()
                                   : first != between.end() && (*first == delimiter_.character ||
                                                                *last == delimiter_.character);
      if (between.size() == line.size() || parts_cells) {
        return true;
      }
    }
    quoted_ += '"';
  }
  quoted_ += std::exchange(line, {});
  return false;
}

}  // namespace trellis
