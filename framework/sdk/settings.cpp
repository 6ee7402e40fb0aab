#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/settings.hpp>

namespace trellis {
namespace {

/// Finds `name` as seen from `prefix`. The full key is built on the stack.
auto find_value(const auto& values, std::string_view prefix, std::string_view name) {
  fmt::memory_buffer key;
  if (!prefix.empty() && !names_section(name)) {
    key.append(prefix);
    key.append(name);
    name = {key.data(), key.size()};
  }
  return values.find(name);
}

}  // namespace

bool names_section(std::string_view name) {
  return name.starts_with("experiment.") || name.starts_with("variables.") ||
         name.starts_with("dataset.") || name.starts_with("model.") ||
         name.starts_with("optimizer.") || name.starts_with("train.");
}

std::string full_key(std::string_view prefix, std::string_view name) {
  return std::string(names_section(name) ? "" : prefix).append(name);
}

Settings::Settings(Values values, std::weak_ptr<ReadLog> log)
    : values_(std::make_shared<const Values>(std::move(values))), log_(std::move(log)) {}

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

Settings Settings::with(DerivedValues derived) const {
  if (derived_) {
    derived.insert(derived_->begin(), derived_->end());
  }
  Settings view = *this;
  view.derived_ = std::make_shared<const DerivedValues>(std::move(derived));
  return view;
}

bool Settings::has(std::string_view name) const {
  return find_value(*values_, prefix_, name) != values_->end() ||
         (derived_ && find_value(*derived_, prefix_, name) != derived_->end());
}

const std::string& Settings::read(const Values::value_type& entry) const {
  if (const auto log = log_.lock()) {
    log->emplace_back(entry.first);
  }
  return entry.second;
}

const std::string* Settings::find(std::string_view name) const {
  if (derived_) {
    if (const auto found = find_value(*derived_, prefix_, name); found != derived_->end()) {
      if (const auto log = log_.lock(); log && !found->second.source.empty()) {
        log->emplace_back(found->second.source);
      }
      return &found->second.text;
    }
  }
  const auto found = find_value(*values_, prefix_, name);
  return found == values_->end() ? nullptr : &read(*found);
}

bool Settings::is(std::string_view name, std::string_view word) const {
  const std::string* value = find(name);
  return value != nullptr && *value == word;
}

const std::string& Settings::text(std::string_view name) const {
  const std::string* value = find(name);
  if (value == nullptr) {
    throw error(name, fmt::format("{} is needed", key(name)));
  }
  return *value;
}

double Settings::real(std::string_view name) const {
  const auto number = parse_number(text(name));
  if (!number) {
    throw error(name, fmt::format("a number is needed here, not '{}'", text(name)));
  }
  return *number;
}

double Settings::real_or(std::string_view name, double otherwise) const {
  const std::string* value = find(name);
  return value == nullptr ? otherwise : parse_number(*value).value_or(otherwise);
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
  for (const std::string_view piece : split_outside(text(name), "x")) {
    if (const auto width = parse_number(piece)) {
      widths.push_back(static_cast<std::size_t>(*width));
    }
  }
  return widths;
}

}  // namespace trellis
