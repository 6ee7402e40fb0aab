#include "report/paths.hpp"

#include <algorithm>
#include <cctype>

namespace trellis::analysis {

std::string without_folders(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n\"'`=,()";
  std::string kept;
  while (!text.empty()) {
    const auto word = text.substr(0, std::max<std::size_t>(text.find_first_of(separators), 1));
    const std::size_t last_slash = word.rfind('/');
    // A division, as in `(x + 1)/2/y`, follows a bracket or continues with a digit.
    const bool is_path = word.starts_with('/') && last_slash > 1 && !kept.ends_with(')') &&
                         std::isdigit(static_cast<unsigned char>(word[1])) == 0;
    kept += is_path ? "..." + std::string(word.substr(last_slash)) : std::string(word);
    text.remove_prefix(word.size());
  }
  return kept;
}

std::string common_folder(std::span<const std::string> values) {
  std::string_view common;
  for (std::string_view value : values) {
    value.remove_prefix(value.starts_with('"') ? 1 : 0);
    if (value.starts_with('/')) {
      const auto shared = std::ranges::mismatch(common, value).in1 - common.begin();
      common = common.empty() ? value : common.substr(0, shared);
    }
  }
  common = common.substr(0, common.rfind('/') + 1);
  return std::string(common == "/" ? "" : common);
}

}  // namespace trellis::analysis
