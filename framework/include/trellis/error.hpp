#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace trellis {

/// The user's input is wrong: the command ends with status 2 and trains nothing.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : std::runtime_error(message) {}

  /// `key` is the full name of the setting at fault, so that its line can be shown.
  InputError(std::string key, const std::string& message)
      : std::runtime_error(message), key_(std::move(key)) {}

  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  std::string key_;
};

}  // namespace trellis
