#include "report/view.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/expression.hpp>

#include "analysis/cell.hpp"

namespace trellis::analysis {
namespace {

bool spells_value(const std::string& typed, const std::string& value) {
  const auto number = parse_number(typed);
  const std::string spelled = number ? number_text(*number) : typed;
  return typed == value || spelled == value || spelled == short_numeral(value);
}

/// Items are separated by commas or spaces.
Words view_items(std::string_view text) {
  Words items;
  for (const std::string_view piece : split_outside(text, ",")) {
    std::ranges::move(split_items(trim_spaces(piece)), std::back_inserter(items));
  }
  return items;
}

std::string one_of(const Words& known, std::string_view typed, std::string_view noun) {
  if (std::ranges::find(known, typed) != known.end()) {
    return std::string(typed);
  }
  const std::string hint = did_you_mean(typed, known);
  throw InputError(fmt::format(
      "{} is not {}{}", shown(typed), noun,
      hint.empty() ? "; there are " + abridged(fmt::format("{}", fmt::join(known, ", ")), 600)
                   : hint));
}

/// A variable may be named without its section.
std::string grid_key(const Vocabulary& vocabulary, std::string_view typed) {
  const std::string key = key_named(typed);
  const auto in_section = std::ranges::find_if(vocabulary.keys, [&](const std::string& known) {
    return known.ends_with(key.substr(key.find('.')));
  });
  if (std::ranges::count(vocabulary.keys, key) == 0 && in_section != vocabulary.keys.end()) {
    throw InputError(
        fmt::format("{} is not a key of this grid; did you mean '{}'?", shown(typed), *in_section));
  }
  return one_of(vocabulary.keys, key, "a key of this grid");
}

Words names_of(const Vocabulary& vocabulary, auto is_wanted) {
  Words names;
  for (const Metric& metric : vocabulary.metrics) {
    if (is_wanted(metric)) {
      names.push_back(metric.name);
    }
  }
  return names;
}

/// A monitor's name stands for all of its numbers.
Words read_metrics(std::string_view text, const Vocabulary& vocabulary) {
  const Words known = names_of(vocabulary, [](const Metric& /*metric*/) { return true; });
  Words names;
  for (const std::string& name : view_items(text)) {
    const Words parts = names_of(
        vocabulary, [&](const Metric& it) { return is_component(it) && it.quantity == name; });
    std::ranges::copy(parts.empty() ? Words{one_of(known, name, "a metric of this grid")} : parts,
                      std::back_inserter(names));
  }
  return names;
}

Words read_log(std::string_view text) {
  Words scales = view_items(lower_case(text));
  for (const std::string& scale : scales) {
    one_of({"x", "y", "none"}, scale, "a scale");
  }
  return scales;
}

Words read_range(std::string_view text) {
  const Words ends = view_items(text);
  const auto low = ends.size() == 2 ? parse_number(ends[0]) : std::nullopt;
  const auto high = ends.size() == 2 ? parse_number(ends[1]) : std::nullopt;
  if (!low || !high || *low >= *high) {
    throw InputError("expected two numbers, the lower one first");
  }
  return {number_text(*low), number_text(*high)};
}

/// `LABEL: FORMULA`, or a formula that is its own label.
ReferenceLine read_line(std::string_view text, const Vocabulary& vocabulary) {
  const std::string_view head = split_outside(text, ":").front();
  const bool has_label = head.size() < text.size() && split_outside(head, "?").size() == 1;
  ReferenceLine line{std::string(unquoted(trim_spaces(has_label ? head : text))),
                     std::string(trim_spaces(has_label ? text.substr(head.size() + 1) : text))};
  const Expression formula(line.formula, vocabulary.keys);
  for (const std::string& name : formula.names()) {
    grid_key(vocabulary, name);
  }
  return line;
}

Words read_filter(const std::string& key, std::string_view text, const Vocabulary& vocabulary) {
  const Words known = vocabulary.values_of(key);
  Words values;
  for (const std::string_view item : split_outside(text, ",")) {
    const std::string typed(unquoted(trim_spaces(item)));
    const auto found = std::ranges::find_if(
        known, [&](const std::string& value) { return spells_value(typed, value); });
    values.push_back(
        known.empty() || found != known.end() ? typed : one_of(known, typed, "among its values"));
  }
  return values;
}

/// The value of a key that is not a filter or `lines`.
Words read_choice(const std::string& key, std::string_view text, const Vocabulary& vocabulary) {
  const std::string_view word = unquoted(text);
  if (key == "title" || key == "note") {
    return {std::string(word)};
  }
  if (key == "metric") {
    return read_metrics(text, vocabulary);
  }
  if (key == "statistic") {
    return {one_of({"median", "mean"}, lower_case(word), "a statistic")};
  }
  if (key == "against") {
    Words known = names_of(vocabulary, measures_progress);
    if (std::ranges::count(known, vocabulary.unit) == 0) {
      known.insert(known.begin(), vocabulary.unit);
    }
    if (std::ranges::count(vocabulary.metrics, steps_per_epoch_name, &Metric::name) > 0) {
      known.emplace_back("steps");
    }
    return {one_of(known, lower_case(word), "counted along this grid's curves")};
  }
  if (key == "tensor") {
    return {one_of(vocabulary.tensors, word, "a tensor of this grid")};
  }
  if (key == "log") {
    return read_log(text);
  }
  if (key == "range") {
    return read_range(text);
  }
  return {key == "colour" && word == "rank" ? "rank" : grid_key(vocabulary, word)};
}

}  // namespace

void View::set(const std::string& key, std::string_view text, const Vocabulary& vocabulary) {
  const Words of_figures{"lines", "log", "range", "tensor"};
  Words known{"title", "note", "metric", "statistic", "colour", "against", "across", "down"};
  known.insert(known.end(), of_figures.begin(), of_figures.end());
  if (trim_spaces(text).empty()) {
    throw InputError("the value is missing");
  }
  if (figure.empty() && std::ranges::count(of_figures, key) > 0) {
    throw InputError("this key describes one figure; put it in a section [report.NAME]");
  }
  if (key == "lines") {
    lines.clear();
    for (const std::string_view line : split_outside(text, ",")) {
      lines.push_back(read_line(line, vocabulary));
    }
  } else if (std::ranges::count(known, key) > 0) {
    Words values = read_choice(key, text, vocabulary);
    if (values.empty()) {
      throw InputError("the value is missing");
    }
    choices[key] = std::move(values);
  } else if (names_section(key) || std::ranges::count(vocabulary.keys, key_named(key)) > 0) {
    const std::string axis = grid_key(vocabulary, key);
    filters[axis] = read_filter(axis, text, vocabulary);
  } else {
    one_of(known, key, "a key of the report");
  }
}

void View::check(const Vocabulary& vocabulary) const {
  const auto has = [&](const char* key) { return choices.contains(key); };
  if (has("down") && (!has("across") || choice("across") == choice("down"))) {
    throw InputError("down", "a heat map needs another key in `across`");
  }
  if (figure.empty()) {
    if (has("metric") && choices.at("metric").size() > 1) {
      throw InputError("metric", "the page has one metric; a section [report.NAME] shows several");
    }
    return;
  }
  for (const char* key : {"metric", "against", "across", "log", "range"}) {
    if (has("tensor") && has(key)) {
      throw InputError(key, "a figure of a tensor does not take this key");
    }
  }
  if (has("tensor") && !lines.empty()) {
    throw InputError("lines", "a figure of a tensor does not take this key");
  }
  if (has("across") && has("against")) {
    throw InputError("against", "this key is for curves, and `across` asks for final values");
  }
  if (has("down") && lines.size() > 1) {
    throw InputError("lines", "a heat map takes one line, which divides its colours");
  }
  const Words curves = names_of(vocabulary, [](const Metric& it) { return it.has_trajectory; });
  for (const std::string& name : has("metric") && !has("across") ? choices.at("metric") : Words()) {
    if (std::ranges::count(curves, name) == 0) {
      throw InputError("metric", name + " has no curve; name an axis to plot it along in `across`");
    }
  }
}

std::string View::choice(const std::string& key) const {
  const auto found = choices.find(key);
  return found == choices.end() ? "" : found->second.front();
}

SettingFilter::SettingFilter(const Study& study, const View& view,
                             std::initializer_list<const Axis*> ignored) {
  for (const Axis& axis : study.axes()) {
    const auto filter = view.filters.find(axis.key);
    if (filter == view.filters.end() || std::ranges::count(ignored, &axis) > 0) {
      continue;
    }
    std::vector<bool> is_kept;
    is_kept.reserve(axis.values.size());
    for (const std::string& value : axis.values) {
      is_kept.push_back(std::ranges::any_of(
          filter->second, [&](const std::string& typed) { return spells_value(typed, value); }));
    }
    if (std::ranges::count(is_kept, true) > 0) {
      axes_.emplace_back(&axis, std::move(is_kept));
    }
  }
}

bool SettingFilter::operator()(std::size_t setting) const {
  return std::ranges::all_of(axes_,
                             [&](const auto& it) { return it.second[it.first->codes[setting]]; });
}

std::vector<double> line_heights(const Study& study, const ReferenceLine& line,
                                 std::span<const std::size_t> settings) {
  const Results& results = study.results();
  const Expression formula(line.formula, results.parameter_keys());
  std::vector<KeyColumn> columns;
  for (const std::string& name : formula.names()) {
    columns.push_back(results.parameter(name));
  }
  std::vector<double> heights;
  std::vector<std::string_view> operands(columns.size());
  for (const std::size_t setting : settings) {
    const std::size_t row = study.settings()[setting].front();
    std::ranges::transform(columns, operands.begin(),
                           [&](const KeyColumn& column) { return std::string_view(column[row]); });
    heights.push_back(parse_number(formula.text(operands, false)).value_or(no_value));
  }
  return heights;
}

bool is_component(const Metric& metric) {
  return metric.role == Metric::Role::monitor && !metric.split && !metric.quantity.empty() &&
         metric.quantity != metric.name;
}

bool measures_progress(const Metric& metric) {
  return metric.role == Metric::Role::time ||
         (metric.role == Metric::Role::cost && metric.has_trajectory);
}

}  // namespace trellis::analysis
