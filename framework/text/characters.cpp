#include <fmt/format.h>

#include <trellis/characters.hpp>

namespace trellis {

std::string character_name(std::string_view character) {
  if (character == " " || character == "\n" || character == "\t") {
    return character == " " ? "space" : character == "\n" ? "newline" : "tab";
  }
  const auto first = static_cast<unsigned char>(character[0]);
  return first < ' ' || first == 0x7F ? fmt::format("U+{:04X}", first) : std::string(character);
}

std::string character_named(std::string_view name) {
  for (int code = 0; code < 0x80; ++code) {
    if (std::string character(1, static_cast<char>(code)); character_name(character) == name) {
      return character;
    }
  }
  return std::string(name);
}

}  // namespace trellis
