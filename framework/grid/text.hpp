#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/text_file.hpp>

namespace trellis::grid {

/// ASCII letters only, whatever the locale: other scripts pass unchanged.
std::string lower_case(std::string_view text);

bool is_quoted(std::string_view text);
std::string_view unquoted(std::string_view text);

/// The pieces between those `separators` that stand outside double quotes, `( )` and `{ }`.
std::vector<std::string_view> split_outside(std::string_view text, std::string_view separators);

/// `did_you_mean` for a key, which may also have the right name in the wrong section, or in none.
std::string suggest_key(std::string_view typed, std::span<const std::string> known);

}  // namespace trellis::grid
