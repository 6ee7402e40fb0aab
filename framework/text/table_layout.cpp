// Tells titles, the header and lines of units from the data, by what each column holds further
// down.
#include "text/table_layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "text/table_cell.hpp"
#include "text/table_other_formats.hpp"
#include "text/table_sample.hpp"

namespace trellis {
namespace {

bool has_fraction(const SampleCell& cell) {
  return cell.text.find_first_of(".,") != cell.text.npos;
}

/// The decimal sign is not known yet.
double rough_value(const SampleCell& cell) {
  return spelled_number(cell.text, '.').value_or(spelled_number(cell.text, ',').value_or(0));
}

/// The differences between the neighbouring numbers of a line.
std::vector<double> number_steps(const SampleRecord& record) {
  std::vector<double> steps;
  std::optional<double> last;
  for (const SampleCell& cell : record.cells) {
    if (cell.is_number) {
      steps.resize(steps.size() + (last ? 1 : 0), rough_value(cell) - last.value_or(0));
      last = rough_value(cell);
    }
  }
  return steps;
}

/// Whether three or more numbers rise or fall in equal steps.
bool is_evenly_spaced(const SampleRecord& record) {
  const std::vector<double> steps = number_steps(record);
  return steps.size() >= 2 && std::ranges::all_of(steps, [&](double step) {
           return std::abs(step - steps[0]) < 1e-6 * std::abs(step);
         });
}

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
    layout.first_data_line = 1 + (data > 0 ? records_[data - 1].line : format_.skip);
    for (const Below& below : below_) {
      layout.is_numeric.push_back(below.is_numeric());
    }
    layout.missing_marks = format_.missing_marks;
    return layout;
  }

 private:
  struct Below {
    std::size_t numbers = 0;
    std::size_t words = 0;
    std::size_t fractions = 0;
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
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
        if (cell.is_number) {
          ++below.numbers;
          below.fractions += has_fraction(cell) ? 1 : 0;
          below.low = std::min(below.low, rough_value(cell));
          below.high = std::max(below.high, rough_value(cell));
        }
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

  /// Whether its numbers could be wavelengths, years or the like, which are in order and unlike
  /// those below. Less will do beside a word that does not come again.
  [[nodiscard]] bool could_name_by_numbers(std::size_t index) const {
    constexpr std::array<std::string_view, 12> usual_names{"label", "class",   "target",   "status",
                                                           "id",    "name",    "sample",   "type",
                                                           "group", "species", "category", "date"};
    const SampleRecord& record = records_[index];
    const bool has_new_word = !words_recur(record);
    bool are_far = true;
    bool are_whole_outside = true;
    for (std::size_t column = 0; column < std::min(width_, record.cells.size()); ++column) {
      const SampleCell& cell = record.cells[column];
      const Below& below = below_[column];
      if (has_new_word && below.words > 0 &&
          std::ranges::count(usual_names, folded(cell.text)) > 0) {
        return true;
      }
      if (cell.is_number) {
        const double value = rough_value(cell);
        const double reach = std::max(-below.low, below.high);
        are_far &= below.numbers >= 2 && reach > 0 && std::abs(value) > 10 * reach;
        are_whole_outside &= below.numbers >= 2 && below.fractions == below.numbers &&
                             !has_fraction(cell) && (value < below.low || value > below.high);
      }
    }
    const std::vector<double> steps = number_steps(record);
    const bool is_ordered =
        std::ranges::all_of(steps, [&](double by) { return by * steps[0] > 0; });
    if (!has_new_word) {
      return is_ordered && are_far && record.numbers >= 3;
    }
    const auto rest = records_.subspan(index + 1);
    return is_ordered &&
           ((record.numbers >= 2 ? are_far || are_whole_outside : are_far && are_whole_outside) ||
            (is_evenly_spaced(record) && rest.size() >= 2 &&
             std::ranges::none_of(rest, is_evenly_spaced)));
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
    const auto has_fractions = [](const Below& below) { return below.fractions > 0; };
    if (has_lone_word(record) || could_name_by_numbers(index) ||
        (counts && (record.numbers >= 5 || (record.numbers >= 3 && has_fractions(below_[0])) ||
                    std::ranges::all_of(below_, has_fractions)))) {
      throw file_.error(record.line,
                        "this line could be data or the names of the columns; set "
                        "`header = true` or `header = false`");
    }
    return false;
  }

  /// A header that does not look like a line of the table: NumPy's remark, or R's, which has no
  /// name for the row labels, or one that calls them `#`.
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
    const bool has_mark = above.follows_mark && sample_.delimiter.least_spaces == 0;
    if (((is_numbered && above.filled > 1) || has_mark) && above.filled + 1 == width_ &&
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
        throw file_.error(
            record.line,
            fmt::format("{} {} filled, but the table has {}; if this "
                        "is a title, set `skip = {}`",
                        counted(record.filled, "cell"), record.filled == 1 ? "is" : "are",
                        counted(width_, "column"), records_[first].line - 1));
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

bool TableLayout::is_full_row(std::span<const std::string> cells) const {
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  if (cells.size() < width || std::ranges::any_of(cells.subspan(width), is_filled) ||
      (width > 1 && std::ranges::none_of(cells.subspan(1), is_filled)) ||
      (delimiter.least_spaces > 0 && is_numeric[0] && cells[0] == "#")) {
    return false;
  }
  bool has_misfit = false;
  for (std::size_t column = 0; column < width; ++column) {
    const std::string_view cell = trim_spaces(std::string_view(cells[column]).substr(column == 0));
    if (spells_number(cell)) {
      return true;
    }
    has_misfit |= is_numeric[column] && !marks_missing(cell, missing_marks);
  }
  return !has_misfit;
}

bool TableLayout::hides_rows(std::string_view text, std::size_t row_numbers) const {
  const std::string ends{delimiter.character, '\r', '\n'};
  std::size_t line_ends = 0;
  std::size_t cells = 0;
  std::size_t numbers = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(ends, start), text.size());
    const std::string_view cell = trim_spaces(text.substr(start, end - start));
    const bool ends_line = end < text.size() && text[end] != ends[0];
    const bool is_blank_line = cell.empty() && ends_line && start > 0 && text[start - 1] != ends[0];
    if (!is_blank_line) {
      ++cells;
      line_ends += ends_line ? 1 : 0;
      numbers += spells_number(cell) || marks_missing(cell, missing_marks) ? 1 : 0;
    }
  }
  return cells >= line_ends * width && numbers >= line_ends * row_numbers;
}

TableLayout find_layout(std::string_view sample, const TableFormat& format, const UserFile& file) {
  refuse_other_text_formats(sample, format, file);
  const TableSample cut = cut_sample(sample, format);
  if (cut.width == 0) {
    throw file.error(sample.find('"') == std::string_view::npos
                         ? "there is no row of data"
                         : "there is no row of data, or a quote is never closed");
  }
  return LayoutFinder(cut, format, file).find();
}

}  // namespace trellis
