#include "text/table_other_formats.hpp"

#include <algorithm>
#include <array>
#include <sstream>

namespace trellis {
namespace {

/// `2:0.1`, as LIBSVM gives a feature; not a time of day such as `10:05`.
bool is_indexed_value(std::string_view word) {
  const std::size_t colon = word.find(':');
  const std::string_view index = word.substr(0, colon);
  const std::string_view value = word.substr(colon + 1);
  const bool is_minutes = value.size() == 2 && value[0] == '0';
  return colon != word.npos && (parse_number(index) || index == "qid") && parse_number(value) &&
         !is_minutes;
}

bool is_libsvm(std::string_view sample) {
  std::istringstream lines{std::string(sample)};
  bool has_index = false;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string word;
    words >> word;
    while (words >> word) {
      if (!is_indexed_value(word)) {
        return false;
      }
      has_index = true;
    }
  }
  return has_index;
}

}  // namespace

void refuse_binary_formats(std::string_view start, const UserFile& file) {
  using namespace std::string_view_literals;
  if (start.starts_with("PK\3\4") && start.substr(0, 300).find(".npy") != start.npos) {
    throw file.error(
        "this is a NumPy .npz archive, not text; convert it with `numpy.savetxt('table.csv', "
        "numpy.column_stack(list(numpy.load(FILE).values())), delimiter=',')`");
  }
  constexpr auto spreadsheet =
      "a spreadsheet's workbook (Excel, ODS) or a ZIP archive, not text; save the sheet as CSV, or "
      "unpack the archive"sv;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> formats{{
      {"\x93NUMPY",
       "a NumPy .npy array, not text; convert it with `numpy.savetxt('table.csv', "
       "numpy.load(FILE), delimiter=',')`"},
      {"PAR1",
       "a Parquet file, not text; convert it with `pandas.read_parquet(FILE).to_csv('table.csv', "
       "index=False)`"},
      {"ARROW1",
       "a Feather (Arrow) file, not text; convert it with "
       "`pandas.read_feather(FILE).to_csv('table.csv', index=False)`"},
      {"PK\3\4", spreadsheet},
      {"\xD0\xCF\x11\xE0", spreadsheet},
      {"\x89HDF", "an HDF5 file, not text; read it with `type = hdf5`"},
      {"MATLAB ", "a MATLAB file, not text; save its array with `writematrix(X, 'table.csv')`"},
      {"BZh", "packed with bzip2, and only gzip is read; unpack it with `bunzip2`"},
      {"\xFD\x37zXZ", "packed with xz, and only gzip is read; unpack it with `unxz`"},
      {"\x28\xB5\x2F\xFD", "packed with zstd, and only gzip is read; unpack it with `unzstd`"},
  }};
  for (const auto& [magic, format] : formats) {
    if (start.starts_with(magic)) {
      throw file.error("this is " + std::string(format));
    }
  }
}

void refuse_other_text_formats(std::string_view sample, const TableFormat& format,
                               const UserFile& file) {
  std::string_view rest = trim_spaces(sample);
  while (rest.starts_with('%')) {
    rest = trim_spaces(rest.substr(std::min(rest.find_first_of("\r\n"), rest.size())));
  }
  if (format.skip == 0 && folded(rest.substr(0, 9)) == "@relation") {
    throw file.error(
        "this is an ARFF file, not a table; convert it with `grep -v '^[@%]' FILE > table.csv`");
  }
  if (rest.starts_with("{\"") || rest.starts_with("[{")) {
    throw file.error(
        "this is JSON, not a table; convert it with `pandas.read_json(FILE).to_csv('table.csv', "
        "index=False)`, adding `lines=True` if it has an object on each line");
  }
  if (!format.delimiter && is_libsvm(sample)) {
    throw file.error(
        "this is LIBSVM's (SVMlight's) format, not a table; convert it with `x, y = "
        "sklearn.datasets.load_svmlight_file(FILE); numpy.savetxt('table.csv', "
        "numpy.c_[x.toarray(), y], delimiter=',')`. If it is a table, name its `delimiter`");
  }
}

}  // namespace trellis
