#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <sstream>

#include <fmt/format.h>

#include <trellis/settings.hpp>

#include "sdk/value_watch.hpp"

namespace trellis {
namespace {

/// Optimal string alignment: a swap of neighbours counts as one slip.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before(to.size() + 1);
  std::vector<std::size_t> last(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(from[i - 1])) ==
           std::tolower(static_cast<unsigned char>(to[j - 1]));
  };
  for (std::size_t i = 1; i <= from.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
    before.swap(last);
    last.swap(row);
  }
  return last.back();
}

/// The value of `name` as seen from `prefix`, or null. The full key is spelt on the stack.
const std::string* find_value(const Settings::Values& values, std::string_view prefix,
                              std::string_view name) {
  fmt::memory_buffer key;
  if (!prefix.empty() && !names_section(name)) {
    key.append(prefix);
    key.append(name);
    name = {key.data(), key.size()};
  }
  const auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

}  // namespace

std::string number_text(double value) { return fmt::format("{}", value == 0 ? 0.0 : value); }

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

std::string join_items(std::span<const std::string> items) {
  std::ostringstream list;
  for (const std::string& item : items) {
    list << (&item == items.data() ? "" : " ");
    if (item.empty() || item.find_first_of(" \t\r\n\"") != std::string::npos) {
      list << std::quoted(item);
    } else {
      list << item;
    }
  }
  return list.str();
}

std::vector<std::string> split_items(std::string_view list) {
  std::istringstream stream{std::string(list)};
  std::vector<std::string> items;
  for (std::string item; stream >> std::quoted(item);) {
    items.push_back(item);
  }
  return items;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string> known) {
  constexpr std::size_t longest_name = 100;
  const std::string* nearest = nullptr;
  std::size_t least = typed.size() > longest_name ? 0 : typed.size() / 3 + 2;
  for (const std::string& name : known) {
    const std::size_t distance = edit_distance(typed.substr(0, longest_name), name);
    if (distance < least && distance < name.size()) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean '{}'?", *nearest);
}

bool names_section(std::string_view name) {
  constexpr std::array<std::string_view, 6> sections{"experiment.", "variables.", "dataset.",
                                                     "model.",      "optimizer.", "train."};
  return std::ranges::any_of(sections, [&](auto section) { return name.starts_with(section); });
}

Settings::Settings(Values values) : values_(std::make_shared<const Values>(std::move(values))) {}

Settings::Settings() {
  static const Settings none{Values{}};
  values_ = none.values_;
}
Settings::Settings(const Settings& other) = default;
Settings::Settings(Settings&& other) noexcept = default;
Settings& Settings::operator=(const Settings& other) = default;
Settings& Settings::operator=(Settings&& other) noexcept = default;
Settings::~Settings() = default;

Settings Settings::under(std::string_view name) const {
  Settings view = *this;
  view.prefix_ = key(std::string(name) + '.');
  return view;
}

std::string Settings::key(std::string_view name) const {
  return names_section(name) ? std::string(name) : prefix_ + std::string(name);
}

bool Settings::has(std::string_view name) const {
  return find_value(*values_, prefix_, name) != nullptr;
}

bool Settings::is(std::string_view name, std::string_view word) const {
  const std::string* value = find_value(*values_, prefix_, name);
  return value != nullptr && ValueWatch::note(*value) == word;
}

const std::string& Settings::text(std::string_view name) const {
  const std::string* value = find_value(*values_, prefix_, name);
  if (value == nullptr) {
    throw error(name, fmt::format("{} is needed", key(name)));
  }
  return ValueWatch::note(*value);
}

double Settings::real(std::string_view name) const {
  const auto number = parse_number(text(name));
  if (!number) {
    throw error(name, fmt::format("a number is needed here, not '{}'", text(name)));
  }
  return *number;
}

double Settings::real_or(std::string_view name, double otherwise) const {
  const std::string* value = find_value(*values_, prefix_, name);
  return value == nullptr ? otherwise : parse_number(ValueWatch::note(*value)).value_or(otherwise);
}

std::int64_t Settings::integer(std::string_view name) const { return std::llround(real(name)); }

std::size_t Settings::count(std::string_view name) const {
  return static_cast<std::size_t>(integer(name));
}

std::vector<std::string> Settings::items(std::string_view name) const {
  return has(name) ? split_items(text(name)) : std::vector<std::string>{};
}

std::vector<double> Settings::numbers(std::string_view name) const {
  std::vector<double> list;
  for (const std::string& item : items(name)) {
    const auto number = parse_number(item);
    if (!number) {
      throw error(name, fmt::format("'{}' is not a number", item));
    }
    list.push_back(*number);
  }
  return list;
}

std::vector<std::size_t> Settings::layers(std::string_view name) const {
  std::vector<std::size_t> widths;
  const std::string& spelled = text(name);
  const char* const end = spelled.data() + spelled.size();
  for (const char* next = spelled.data(); spelled != "none" && next < end; ++next) {
    next = std::from_chars(next, end, widths.emplace_back()).ptr;
  }
  return widths;
}

}  // namespace trellis
