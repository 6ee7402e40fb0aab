#include "analysis/escape.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

#include <trellis/settings.hpp>

namespace trellis::analysis {

std::string plain_text(std::string_view text) {
  std::string line(text);
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return line;
}

std::string csv_text(std::string_view text) {
  // Signs alone, as in the classes `+`, `--` and `+/-`, leave a spreadsheet nothing to compute.
  const bool is_formula = text.substr(0, 1).find_first_of("=+-@\t\r") == 0 && !parse_number(text) &&
                          text.find_first_not_of("+-/") != std::string_view::npos;
  std::string field = (is_formula ? "'" : "") + std::string(text);
  // Spreadsheets in some languages part fields at semicolons or tabs.
  if (field.find_first_of(",;\"\t\r\n") == std::string::npos) {
    return field;
  }
  return (std::ostringstream() << std::quoted(field, '"', '"')).str();
}

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : plain_text(text)) {
    if (std::string_view("\\`*_[]<>|&~$").find(c) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

std::string latex_text(std::string_view text) {
  // Braces keep `[` and `*` from being read as part of the `\\` that ended the row before.
  static const std::map<char, std::string_view> spellings{{'\\', "\\textbackslash{}"},
                                                          {'^', "\\textasciicircum{}"},
                                                          {'~', "\\textasciitilde{}"},
                                                          {'<', "\\textless{}"},
                                                          {'>', "\\textgreater{}"},
                                                          {'|', "\\textbar{}"},
                                                          {'"', "\\texttt{\\char34}"},
                                                          {'[', "{[}"},
                                                          {'*', "{*}"},
                                                          {'{', "\\{"},
                                                          {'}', "\\}"},
                                                          {'_', "\\_"},
                                                          {'%', "\\%"},
                                                          {'&', "\\&"},
                                                          {'#', "\\#"},
                                                          {'$', "\\$"}};
  std::string escaped;
  for (const char c : plain_text(text)) {
    const auto found = spellings.find(c);
    escaped += found == spellings.end() ? std::string_view(&c, 1) : found->second;
  }
  return escaped;
}

}  // namespace trellis::analysis
