#pragma once

#include <memory>

#include <trellis/error.hpp>
#include <trellis/text.hpp>

namespace trellis {

/// A user's file, and the full key of the setting that names it.
struct UserFile {
  std::string path;
  std::string key;

  /// For messages: one that has a key is shown after the key's value, the whole path.
  [[nodiscard]] std::string name() const {
    return key.empty() ? path : path.substr(path.rfind('/') + 1);
  }

  [[nodiscard]] InputError error(const std::string& message) const {
    return {key, name() + ": " + message};
  }
  [[nodiscard]] InputError error(std::size_t line, const std::string& message) const {
    return {key, name() + ", line " + std::to_string(line) + ": " + message};
  }
};

/// A text file, plain or gzipped, as UTF-8 without a byte-order mark.
class TextFile {
 public:
  TextFile(UserFile file, const std::string& encoding);
  ~TextFile();

  /// The next piece, valid until the next call; empty at the end.
  std::string_view next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// UTF-8 with its accents composed (NFC).
std::string composed(std::string_view text);

/// What is left of a name when letter case, letter width, spaces, underscores and a final full
/// stop are ignored.
std::string folded(std::string_view text);

}  // namespace trellis
