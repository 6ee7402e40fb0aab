// The names that characters have as classes.
#pragma once

#include <string>
#include <string_view>

namespace trellis {

/// The character itself if it can be seen; else `space`, `newline`, `tab` or its code, as `U+001B`.
std::string character_name(std::string_view character);
/// The reverse.
std::string character_named(std::string_view name);

}  // namespace trellis
