// Tells titles, the header and lines of units from the data, by what each column holds further
// down.
#include "sdk/table_layout.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "sdk/table_sample.hpp"

namespace trellis {
namespace {

class LayoutFinder {
 public:
  LayoutFinder(const TableSample& sample, const TableFormat& format, const UserFile& file)
      : sample_(sample), records_(sample.records), format_(format), file_(file) {
    // Empty cells that end every line are no column.
    for (const SampleRecord& record : records_) {
      if (record.cells.size() == sample.width) {
        width_ = std::max(width_, record.extent);
      }
    }
  }

  TableLayout find() {
    const auto start = std::ranges::find_if(
        records_, [&](const auto& record) { return !record.is_remark && starts_table(record); });
    std::size_t first = start == records_.end() ? 0 : start - records_.begin();
    survey_below(first);
    TableLayout layout{sample_.delimiter, width_};
    std::size_t data = first;
    if (const auto above = header_above(first)) {
      layout.names = *above;
    } else if (format_.header ? *format_.header : is_header(first)) {
      // Names of groups of columns repeat or leave gaps; the columns' own names follow.
      if (adds_to_header(first + 1) && !names_each_column(records_[first]) &&
          names_each_column(records_[first + 1])) {
        ++first;
      }
      layout.names = names_of(records_[first]);
      for (data = first + 1; adds_to_header(data) || (data > first + 1 && is_caption(data));) {
        ++data;
      }
    } else {
      check_titles(first);
    }
    if (data == records_.size()) {
      throw file_.error("there is a header but no row of data");
    }
    layout.first_data_line = records_[data].line;
    layout.lines_passed_over = data - (layout.names.empty() ? 0 : 1);
    return layout;
  }

 private:
  struct Below {
    std::size_t numbers = 0;
    std::size_t words = 0;
    bool has_fraction = false;
    std::map<std::string_view, std::size_t> counts;

    [[nodiscard]] bool is_numeric() const { return numbers > 0 && numbers >= words; }
  };

  [[nodiscard]] bool fits(const SampleRecord& record) const {
    return record.cells.size() >= width_ && record.extent <= width_;
  }

  /// A title is narrower or wider than the table, or padded with empty cells.
  [[nodiscard]] bool starts_table(const SampleRecord& record) const {
    const auto first =
        std::ranges::find_if(record.cells, [](auto& cell) { return !cell.text.empty(); });
    return fits(record) && (2 * record.filled > width_ || !first->is_word ||
                            (record.cells[0].text.empty() && record.filled + 1 == width_));
  }

  void survey_below(std::size_t first) {
    below_.resize(width_);
    for (const SampleRecord& record : records_.subspan(first + 1)) {
      for (std::size_t column = 0; fits(record) && !record.is_remark && column < width_; ++column) {
        const SampleCell& cell = record.cells[column];
        Below& below = below_[column];
        below.numbers += cell.is_number ? 1 : 0;
        below.has_fraction |= cell.is_number && cell.text.find_first_of(".,") != std::string::npos;
        if (cell.is_word) {
          ++below.words;
          ++below.counts[cell.text];
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::size_t> words_over_numbers(const SampleRecord& record) const {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < std::min(width_, record.cells.size()); ++column) {
      if (record.cells[column].is_word && below_[column].is_numeric()) {
        columns.push_back(column);
      }
    }
    return columns;
  }

  /// Whether most of its words come again in their columns, as values do and names do not.
  [[nodiscard]] bool words_recur(const SampleRecord& record) const {
    std::size_t words = 0;
    std::size_t recurring = 0;
    for (std::size_t column = 0; column < std::min(width_, record.cells.size()); ++column) {
      const SampleCell& cell = record.cells[column];
      words += cell.is_word ? 1 : 0;
      recurring +=
          !below_[column].is_numeric() && below_[column].counts.contains(cell.text) ? 1 : 0;
    }
    return 2 * recurring >= words;
  }

  /// pandas calls columns without names 0, 1, 2 ...
  static bool counts_from_zero(const SampleRecord& record) {
    std::size_t next = 0;
    return std::ranges::all_of(record.cells, [&](const SampleCell& cell) {
      return !cell.is_number || cell.text == std::to_string(next++);
    });
  }

  /// Whether a word stands alone above a column whose few values all repeat.
  [[nodiscard]] bool has_lone_word(const SampleRecord& record) const {
    constexpr std::size_t often = 10;
    for (std::size_t column = 0; column < std::min(width_, record.cells.size()); ++column) {
      const auto& counts = below_[column].counts;
      if (record.cells[column].is_word && !counts.empty() &&
          !counts.contains(record.cells[column].text) &&
          below_[column].words >= often * counts.size()) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool is_header(std::size_t index) const {
    const SampleRecord& record = records_[index];
    if (record.numbers == 0) {
      return !words_recur(record);
    }
    const std::vector<std::size_t> strays = words_over_numbers(record);
    const bool counts = record.numbers >= 2 && counts_from_zero(record);
    if (counts && record.cells[0].text.empty()) {
      return true;
    }
    if (!strays.empty()) {
      throw file_.error(record.line,
                        fmt::format("{} in column {} is not a number; if this line names the "
                                    "columns, set `header = true`",
                                    shown(record.cells[strays[0]].text), strays[0] + 1));
    }
    const auto has_fraction = [](const Below& below) { return below.has_fraction; };
    if (has_lone_word(record) ||
        (counts && (record.numbers >= 5 || (record.numbers >= 3 && below_[0].has_fraction) ||
                    std::ranges::all_of(below_, has_fraction)))) {
      throw file_.error(record.line,
                        "this line could be data or the names of the columns; set "
                        "`header = true` or `header = false`");
    }
    return false;
  }

  /// A header that does not look like a line of the table: NumPy's remark, or R's, which has no
  /// name for the row labels.
  [[nodiscard]] std::optional<std::vector<std::string>> header_above(std::size_t first) const {
    if (first == 0 || format_.header == false || records_[first].numbers == 0 ||
        records_[first - 1].numbers > 0) {
      return std::nullopt;
    }
    const SampleRecord& above = records_[first - 1];
    if (above.is_remark && above.filled == width_ && fits(above)) {
      return names_of(above);
    }
    const bool is_numbered = records_[first].cells[0].text == "1" && first + 1 < records_.size() &&
                             records_[first + 1].cells[0].text == "2";
    if (is_numbered && above.filled > 1 && above.filled + 1 == width_ &&
        above.cells.size() == above.filled) {
      std::vector<std::string> names = names_of(above);
      std::rotate(names.begin(), names.end() - 1, names.end());
      return names;
    }
    return std::nullopt;
  }

  /// A further line of the header, such as units: words over several columns of numbers.
  [[nodiscard]] bool adds_to_header(std::size_t index) const {
    return index < records_.size() && records_[index].numbers == 0 &&
           words_over_numbers(records_[index]).size() >= 2 && !words_recur(records_[index]);
  }

  [[nodiscard]] bool is_caption(std::size_t index) const {
    return index < records_.size() && records_[index].filled == 1 && records_[index].numbers == 0;
  }

  [[nodiscard]] std::vector<std::string> names_of(const SampleRecord& record) const {
    std::vector<std::string> names(record.cells.size());
    std::ranges::transform(record.cells, names.begin(), &SampleCell::text);
    names.resize(width_);
    return names;
  }

  [[nodiscard]] bool names_each_column(const SampleRecord& record) const {
    const std::vector<std::string> names = names_of(record);
    return record.filled == width_ && std::set(names.begin(), names.end()).size() == width_;
  }

  /// With no header below it, a line of several cells may be a damaged row or header.
  void check_titles(std::size_t first) const {
    for (const SampleRecord& record : records_.first(first)) {
      const bool is_prose =
          sample_.delimiter.least_spaces == 1 && record.numbers == 0 && record.filled + 1 != width_;
      if (!record.is_remark && !is_prose && (record.filled > 1 || record.numbers > 0)) {
        throw file_.error(record.line,
                          fmt::format("{} cells are filled, but the table has {} columns; if this "
                                      "is a title, set `skip = {}`",
                                      record.filled, width_, records_[first].line - 1));
      }
    }
  }

  const TableSample& sample_;
  std::span<const SampleRecord> records_;
  const TableFormat& format_;
  const UserFile& file_;
  std::size_t width_ = 0;
  std::vector<Below> below_;
};

}  // namespace

TableLayout find_layout(std::string_view sample, const TableFormat& format, const UserFile& file) {
  const TableSample cut = cut_sample(sample, format);
  if (cut.width == 0) {
    throw file.error(sample.find('"') == std::string_view::npos
                         ? "there is no row of data"
                         : "there is no row of data, or a quote is never closed");
  }
  return LayoutFinder(cut, format, file).find();
}

}  // namespace trellis
