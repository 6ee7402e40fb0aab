#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include <trellis/error.hpp>
#include <trellis/text.hpp>

namespace trellis {

/// Whether `name` starts with a section, as `train.batch` does and `init.std` does not.
bool names_section(std::string_view name);
/// `name` after `prefix`, such as `model.`, unless it starts with a section itself.
std::string full_key(std::string_view prefix, std::string_view name);
/// The key that `name` means in a formula or in `zip`: without a section, it is a variable.
inline std::string key_named(std::string_view name) {
  return full_key("variables.", lower_case(name));
}

/// The resolved parameters of a run, seen from one plugin. Cheap to copy.
///
/// For the optimizer, `lr` means `optimizer.lr`; a name with a section means itself.
class Settings {
 public:
  /// Full key to value, in its one spelling. A key that does not apply is absent.
  using Values = std::map<std::string, std::string, std::less<>>;
  using ReadLog = std::vector<std::string_view>;
  /// A value that is part of another, as an argument is of a list of calls.
  struct DerivedValue {
    std::string text;
    /// The key of `values()` that the log gets when it is read, if any.
    std::string_view source;
  };
  using DerivedValues = std::map<std::string, DerivedValue, std::less<>>;

  Settings();
  /// While `log` lives, it gets the key of each value that is read from these settings or from
  /// a view or copy of them. Asking whether a key is there reads no value.
  explicit Settings(Values values, std::weak_ptr<ReadLog> log = {});
  // Out of line, which spares every plugin's build their code.
  Settings(const Settings& other);
  Settings(Settings&& other) noexcept;
  Settings& operator=(const Settings& other);
  Settings& operator=(Settings&& other) noexcept;
  ~Settings();

  /// The view of a section, or of the plugin that the key `name` chose.
  [[nodiscard]] Settings under(std::string_view name) const;
  /// This view with more keys, which are not among its `values()`.
  [[nodiscard]] Settings with(DerivedValues derived) const;
  [[nodiscard]] std::string key(std::string_view name) const { return full_key(prefix_, name); }
  /// Not for a plugin's checks: cells that differ only in values read this way are checked once.
  [[nodiscard]] const Values& values() const { return *values_; }
  /// The value of an entry of `values()`, which counts as read.
  [[nodiscard]] const std::string& read(const Values::value_type& entry) const;

  [[nodiscard]] bool has(std::string_view name) const;
  /// Whether the key applies and holds `word`.
  [[nodiscard]] bool is(std::string_view name, std::string_view word) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] double real(std::string_view name) const;
  /// `otherwise` where the key is absent or holds a word.
  [[nodiscard]] double real_or(std::string_view name, double otherwise) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] std::size_t count(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const { return is(name, "true"); }
  /// Lists are empty where the key is absent.
  [[nodiscard]] std::vector<std::string> items(std::string_view name) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;
  /// `8x4` is {8, 4} and `none` is {}.
  [[nodiscard]] std::vector<std::size_t> layers(std::string_view name) const;

  /// A refusal that points at the line of `name`: `throw settings.error("units", "...")`.
  [[nodiscard]] InputError error(std::string_view name, const std::string& message) const {
    return {key(name), message};
  }

 private:
  /// The value of `name`, or null.
  [[nodiscard]] const std::string* find(std::string_view name) const;

  std::shared_ptr<const Values> values_;
  std::shared_ptr<const DerivedValues> derived_;
  std::weak_ptr<ReadLog> log_;
  std::string prefix_;
};

}  // namespace trellis
