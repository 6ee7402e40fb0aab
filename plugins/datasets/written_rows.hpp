#pragma once

#include <sstream>

#include <fmt/format.h>

#include <trellis/dataset.hpp>
#include <trellis/text_file.hpp>

namespace trellis {

using NumberRows = std::vector<std::vector<double>>;

/// The rows of equal length that the key `name` spells as `1 1 | -1 1`.
inline NumberRows written_rows(const Settings& settings, std::string_view name) {
  NumberRows rows;
  std::istringstream text(settings.text(name));
  for (std::string line; std::getline(text, line, '|');) {
    std::vector<double>& row = rows.emplace_back();
    for (const std::string& item : split_items(line)) {
      const std::optional<double> number = parse_number(item);
      if (!number) {
        throw settings.error(name, shown(item) + " is not a number; write rows as `1 1 | -1 1`");
      }
      row.push_back(*number);
    }
    if (row.empty() || row.size() != rows[0].size()) {
      throw settings.error(name, fmt::format("row {} has {}, and the first has {}", rows.size(),
                                             counted(row.size(), "number"), rows[0].size()));
    }
  }
  if (rows.empty()) {
    throw settings.error(name, "no row is given");
  }
  return rows;
}

}  // namespace trellis
