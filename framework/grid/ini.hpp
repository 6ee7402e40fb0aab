#pragma once

#include <string>
#include <vector>

namespace trellis::grid {

struct IniKey {
  std::string name;
  std::string value;
  std::size_t line = 0;
};

struct IniSection {
  std::string name;
  std::size_t line = 0;
  std::vector<IniKey> keys;
};

/// Every section and key in order, repeats included, with names in lower case and no comments.
std::vector<IniSection> parse_ini(const std::string& text, const std::string& file_name);

}  // namespace trellis::grid
