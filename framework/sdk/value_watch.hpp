#pragma once

#include <string>
#include <vector>

namespace trellis {

/// While it lives, it notes which values this thread reads from any `Settings`. Asking whether a
/// key is there reads no value. A thread has one watch at a time.
class ValueWatch {
 public:
  ValueWatch();
  ValueWatch(const ValueWatch&) = delete;
  ValueWatch& operator=(const ValueWatch&) = delete;
  ~ValueWatch();

  /// `Settings` calls it, and so must whoever takes a value straight from `Settings::values`.
  static const std::string& note(const std::string& value);
  /// `value` is the very string that a `Settings` holds.
  [[nodiscard]] bool has_seen(const std::string& value) const;

 private:
  std::vector<const std::string*> seen_;
};

}  // namespace trellis
