#include "text/table_sample.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "text/table_cell.hpp"

namespace trellis {
namespace {

constexpr std::size_t sample_lines = 200;
constexpr std::size_t most_line_bytes = std::size_t{16} << 20U;
/// Long lines make a sample short.
constexpr std::size_t enough_sample_bytes = std::size_t{1} << 17U;

class SampleParser final : public RecordParser {
 public:
  SampleParser(Delimiter delimiter, const TableFormat& format)
      : RecordParser(delimiter), format_(format) {}

  std::vector<SampleRecord> records;

 private:
  void add_cell(std::string_view text) override {
    if (line() <= format_.skip) {
      return;
    }
    text = trim_spaces(text);
    // NumPy writes the header as a remark.
    if (record_.cells.empty() && !record_.is_remark && starts_remark(text)) {
      record_.is_remark = true;
      text = trim_spaces(text.substr(1));
      if (text.empty()) {
        record_.follows_mark = true;
        return;
      }
    }
    const bool is_number = spells_number(text);
    const bool is_word = !is_number && !marks_missing(text, format_.missing_marks);
    record_.cells.push_back({composed(text), is_number, is_word});
    record_.numbers += is_number ? 1 : 0;
    if (!text.empty()) {
      ++record_.filled;
      record_.extent = record_.cells.size();
    }
  }

  void end_record() override {
    if (record_.filled > 0) {
      record_.line = line();
      records.push_back(std::move(record_));
    }
    record_ = {};
  }

  const TableFormat& format_;
  SampleRecord record_;
};

TableSample cut_by(Delimiter delimiter, std::string_view text, const TableFormat& format) {
  SampleParser parser(delimiter, format);
  parser.parse(text);
  parser.finish();
  TableSample sample{delimiter, std::move(parser.records)};
  std::map<std::size_t, std::size_t> counts;
  for (const SampleRecord& record : sample.records) {
    counts[record.cells.size()] += record.is_remark ? 0 : 1;
  }
  std::size_t most = 1;
  for (const auto& [width, count] : counts) {
    if (count >= most) {
      most = count;
      sample.width = width;
    }
  }
  return sample;
}

/// The right delimiter gives lines of one width, and cells that are numbers.
double suitability(const TableSample& sample) {
  double lines = 0;
  double regular = 0;
  double numbers = 0;
  double filled = 0;
  for (const SampleRecord& record : sample.records) {
    lines += record.is_remark ? 0 : 1;
    if (!record.is_remark && record.cells.size() == sample.width) {
      ++regular;
      numbers += record.numbers;
      filled += record.filled;
    }
  }
  if (regular == 0) {
    return -1;
  }
  // Any text has spaces, and any text is one column: both must win clearly.
  const double handicap = sample.width == 1 ? 0.75 : sample.delimiter.least_spaces > 0 ? 0.25 : 0;
  return regular / lines + numbers / filled - handicap;
}

}  // namespace

std::size_t read_sample(TextFile& source, std::string& text, std::size_t skip,
                        const UserFile& file) {
  std::size_t lines = 0;
  std::size_t first = 0;
  std::size_t line_start = 0;
  for (std::size_t end = 0;; ++end) {
    if (end == text.size() && text.append(source.next()).size() == end) {
      return end;
    }
    if (text[end] == '\r' || (text[end] == '\n' && (end == 0 || text[end - 1] != '\r'))) {
      line_start = end;
      if (++lines <= skip) {
        first = end;
      } else if (lines - skip >= sample_lines ||
                 (lines - skip >= 8 && end - first > enough_sample_bytes)) {
        return end;
      }
    }
    if (end - line_start > most_line_bytes) {
      throw file.error(lines + 1, "a line may have at most 16 MB");
    }
  }
}

TableSample cut_sample(std::string_view text, const TableFormat& format) {
  constexpr std::array<Delimiter, 6> candidates{{{'\t'}, {';'}, {'|'}, {','}, {' ', 2}, {' ', 1}}};
  TableSample best;
  std::pair<double, std::size_t> best_score{-2, 0};
  for (const Delimiter delimiter : candidates) {
    // The tab also stands for a single column.
    const bool occurs =
        delimiter.character == '\t' ||
        text.find_first_of(delimiter.least_spaces > 0 ? " \t" : std::string{delimiter.character}) !=
            text.npos;
    if (format.delimiter ? *format.delimiter == delimiter.character : occurs) {
      TableSample sample = cut_by(delimiter, text, format);
      const std::pair score{suitability(sample), sample.width};
      if (score > best_score) {
        best_score = score;
        best = std::move(sample);
      }
    }
  }
  return best;
}

}  // namespace trellis
