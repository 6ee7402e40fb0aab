#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/study.hpp"

// What a report shows, as the [report] sections of an experiment describe it.
namespace trellis::analysis {

struct ReferenceLine {
  std::string label;
  /// Of a setting's parameters.
  std::string formula;
};

/// The names that a view may use.
struct Vocabulary {
  std::vector<Metric> metrics;
  /// `epochs` or `steps`.
  std::string unit;
  Words keys;
  Words tensors;
  /// The values that a filter may ask of a key; none if it may ask for any.
  std::function<Words(const std::string& key)> values_of;
};

/// The choices with which the page opens, or those of one figure at its top.
struct View {
  /// Empty for the page.
  std::string figure;
  /// Under the names that they have in the page's address.
  std::map<std::string, Words> choices;
  /// The values to keep, by key.
  std::map<std::string, Words> filters;
  std::vector<ReferenceLine> lines;

  /// Takes one `key = text`. Throws an InputError that says what is wrong with it.
  void set(const std::string& key, std::string_view text, const Vocabulary& vocabulary);
  /// Throws an InputError, with the key at fault, if the choices do not go together.
  void check(const Vocabulary& vocabulary) const;

  /// Its first value, or nothing.
  [[nodiscard]] std::string choice(const std::string& key) const;
};

/// Tells which settings pass a view's filters. As on the page, a filter that names no value of
/// these results keeps all.
class SettingFilter {
 public:
  SettingFilter(const Study& study, const View& view,
                std::initializer_list<const Axis*> ignored = {});

  bool operator()(std::size_t setting) const;

 private:
  /// Each with whether a value is kept.
  std::vector<std::pair<const Axis*, std::vector<bool>>> axes_;
};

/// Its height for each of `settings`; NaN where the formula has no value.
std::vector<double> line_heights(const Study& study, const ReferenceLine& line,
                                 std::span<const std::size_t> settings);

/// Whether it is one of a monitor's several numbers. Its quantity is then the monitor's name.
bool is_component(const Metric& metric);

/// Whether curves can be drawn against it.
bool measures_progress(const Metric& metric);

}  // namespace trellis::analysis
