#include "text/table_other_formats.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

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

/// A format that a library of Python reads.
struct PythonReader {
  std::string_view description;
  std::string_view modules;
  /// With `{}` for the file.
  std::string_view call;
  bool takes_text = false;
};

bool is_gzipped(const UserFile& file) {
  std::string start(2, '\0');
  // A pipe cannot be read a second time.
  return std::filesystem::is_regular_file(file.path) &&
         std::ifstream(file.path, std::ios::binary).read(start.data(), 2) && start == "\x1F\x8B";
}

InputError left_to_python(const PythonReader& reader, const UserFile& file) {
  const bool is_packed = is_gzipped(file);
  const std::string source = is_packed ? fmt::format("gzip.open({}{})", python_text(file.path),
                                                     reader.takes_text ? ", 'rt'" : "")
                                       : python_text(file.path);
  return file.error(
      fmt::format("this is {}. Trellis reads it through Python:\n"
                  "    import {}{}, trellis; data = {}\n"
                  "    {}{}=data)",
                  reader.description, is_packed ? "gzip, " : "", reader.modules,
                  fmt::format(fmt::runtime(reader.call), source), python_call_start,
                  file.key.ends_with(".test_path") ? "test_data" : "data"));
}

}  // namespace

std::string python_text(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ') {
      literal += fmt::format("\\x{:02x}", static_cast<int>(letter));
    } else {
      literal.append(letter == '\'' || letter == '\\' ? "\\" : "").push_back(letter);
    }
  }
  return literal + '\'';
}

void refuse_binary_formats(std::string_view start, const UserFile& file) {
  constexpr PythonReader workbook{"a spreadsheet's workbook (Excel, ODS)", "pandas",
                                  "pandas.read_excel({})"};
  if (start.starts_with("PK\3\4")) {
    const auto mentions = [&](std::string_view name) { return start.find(name) != start.npos; };
    if (start.substr(0, 300).find(".npy") != start.npos) {
      throw left_to_python({"a NumPy .npz archive", "numpy", "numpy.load({})"}, file);
    }
    throw mentions("xl/") || mentions("opendocument.spreadsheet")
        ? left_to_python(workbook, file)
        : file.error("this is a ZIP archive, and no workbook; unpack it");
  }
  constexpr std::array<std::pair<std::string_view, PythonReader>, 5> readers{{
      {"\x93NUMPY", {"a NumPy .npy array", "numpy", "numpy.load({})"}},
      {"PAR1", {"a Parquet file", "pandas", "pandas.read_parquet({})"}},
      {"ARROW1", {"a Feather (Arrow) file", "pandas", "pandas.read_feather({})"}},
      {"\xD0\xCF\x11\xE0", workbook},
      {"MATLAB ", {"a MATLAB file", "scipy.io", "scipy.io.loadmat({})"}},
  }};
  for (const auto& [magic, reader] : readers) {
    if (start.starts_with(magic)) {
      throw left_to_python(reader, file);
    }
  }
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> formats{{
      {"\x89HDF", "an HDF5 file, not text; read it with `type = hdf5`"},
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
    throw left_to_python(
        {"an ARFF file", "pandas, scipy.io.arff",
         "pandas.DataFrame(scipy.io.arff.loadarff({})[0]).replace(b'?', None)", true},
        file);
  }
  if (rest.starts_with("{\"") || rest.starts_with("[{")) {
    const bool has_object_a_line = rest[0] == '{' && rest.find("\n{") != rest.npos;
    throw left_to_python({"JSON", "pandas",
                          has_object_a_line ? "pandas.read_json({}, lines=True, precise_float=True)"
                                            : "pandas.read_json({}, precise_float=True)"},
                         file);
  }
  if (!format.delimiter && is_libsvm(sample)) {
    throw left_to_python(
        {"LIBSVM's (SVMlight's) format, unless it is a table whose `delimiter` you must name",
         "sklearn.datasets", "sklearn.datasets.load_svmlight_file({})"},
        file);
  }
}

}  // namespace trellis
