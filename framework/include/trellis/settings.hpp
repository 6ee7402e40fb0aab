#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/error.hpp>

namespace trellis {

/// The one spelling of a number: whole numbers in full, others the shortest that reads back.
std::string number_text(double value);

/// The number that all of `text` spells, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// A list as one value: items apart by spaces, in double quotes where they hold one.
std::string join_items(std::span<const std::string> items);
std::vector<std::string> split_items(std::string_view list);

/// "; did you mean 'x'?" for the nearest of `known`, or nothing if none is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string> known);

/// Whether `name` starts with a section, as `train.batch` does and `init.std` does not.
bool names_section(std::string_view name);

/// The resolved parameters of a run, seen from one plugin. Cheap to copy.
///
/// For the optimizer, `lr` means `optimizer.lr`; a name with a section means itself.
class Settings {
 public:
  /// Full key to value, in its one spelling. A key that does not apply is absent.
  using Values = std::map<std::string, std::string, std::less<>>;

  Settings();
  explicit Settings(Values values);
  // Out of line, which spares every plugin's build their code.
  Settings(const Settings& other);
  Settings(Settings&& other) noexcept;
  Settings& operator=(const Settings& other);
  Settings& operator=(Settings&& other) noexcept;
  ~Settings();

  /// The view of a section, or of the plugin that the key `name` chose.
  [[nodiscard]] Settings under(std::string_view name) const;
  [[nodiscard]] std::string key(std::string_view name) const;
  /// Not for a plugin's checks: cells that differ only in values read this way are checked once.
  [[nodiscard]] const Values& values() const { return *values_; }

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
  std::shared_ptr<const Values> values_;
  std::string prefix_;
};

}  // namespace trellis
