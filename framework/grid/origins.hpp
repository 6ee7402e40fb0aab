#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "grid/grid.hpp"
#include "grid/ini.hpp"

namespace trellis {

/// The sections that may have labelled variants.
inline constexpr std::array<std::string_view, 4> varied_sections{"dataset", "model", "optimizer",
                                                                 "train"};

/// One `key = value` as the user wrote it.
struct Entry {
  /// In order of precedence.
  enum class Source { variant_override, override, variant, plain, label };

  std::string key;
  std::string text;
  /// The labelled section that it is confined to, such as `optimizer.adam`, if any.
  std::string variant;
  Source source = Source::plain;
  std::size_t line = 0;
  /// Its place among all entries.
  std::size_t index = 0;

  [[nodiscard]] bool is_override() const { return source <= Source::override; }
};

/// Whether a section or an override describes the report, which is no part of the grid.
bool is_of_report(std::string_view name);

/// `did_you_mean` for a key, which may also have the right name in the wrong section, or in none.
std::string suggest_key(std::string_view typed, std::span<const std::string> known);

/// All that the user wrote, in the file and with `--set`, and where each entry stands.
class Origins {
 public:
  explicit Origins(const Experiment& experiment);

  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::span<const std::string> labels(std::string_view section) const;
  [[nodiscard]] bool is_written(std::string_view key) const { return by_key_.contains(key); }

  /// The entries for `key` in a cell of these variants; the first is the one that holds.
  [[nodiscard]] std::vector<const Entry*> find(std::string_view key,
                                               std::span<const std::string> variants = {}) const;

  /// `file:line`, or `--set`.
  [[nodiscard]] std::string place(const Entry& entry) const;
  [[nodiscard]] InputError error(const Entry& entry, std::string_view message) const;
  /// For one of the entry's values.
  [[nodiscard]] InputError error(const Entry& entry, std::string_view value,
                                 std::string_view message) const;
  /// For what no line can be blamed for.
  [[nodiscard]] InputError error(std::string_view message) const;
  /// For a plugin's refusal of a cell of these variants and values.
  [[nodiscard]] InputError locate(const InputError& refusal, std::span<const std::string> variants,
                                  const Settings& settings) const;

 private:
  void add_section(const grid::IniSection& section);
  void add_override(std::string_view assignment);
  void add(Entry entry);

  std::string file_name_;
  std::deque<Entry> entries_;
  /// Key, then variant, to indices into `entries_`.
  std::map<std::string, std::map<std::string, std::vector<std::size_t>>, std::less<>> by_key_;
  std::map<std::string, std::vector<std::string>, std::less<>> labels_;
};

}  // namespace trellis
