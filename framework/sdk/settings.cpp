#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include <trellis/settings.hpp>

namespace trellis {
namespace {

/// A map with a hash table beside it. Checking a cell looks up hundreds of keys, which start alike.
template <class Map>
class Indexed : public Map {
 public:
  using Entry = typename Map::value_type;

  explicit Indexed(Map entries)
      : Map(std::move(entries)), places_(std::bit_ceil(2 * this->size() + 1)) {
    for (const Entry& entry : *this) {
      const std::size_t hash = std::hash<std::string_view>{}(entry.first);
      places_[place_of(entry.first, hash)] = {hash, &entry};
    }
  }
  Indexed(const Indexed&) = delete;
  Indexed& operator=(const Indexed&) = delete;
  ~Indexed() = default;

  [[nodiscard]] const Entry* entry(std::string_view key, std::size_t hash) const {
    return places_[place_of(key, hash)].second;
  }

 private:
  /// That of the key, or the free one where it belongs.
  [[nodiscard]] std::size_t place_of(std::string_view key, std::size_t hash) const {
    for (std::size_t at = hash;; ++at) {
      const auto& [known, held] = places_[at &= places_.size() - 1];
      if (held == nullptr || (known == hash && held->first == key)) {
        return at;
      }
    }
  }

  std::vector<std::pair<std::size_t, const Entry*>> places_;
};

/// The key that `name` means as seen from `prefix`, built on the stack.
class SoughtKey {
 public:
  SoughtKey(std::string_view prefix, std::string_view name) : key_(name) {
    if (!prefix.empty() && !names_section(name)) {
      joined_.resize(prefix.size() + name.size());
      std::ranges::copy(name, std::ranges::copy(prefix, joined_.data()).out);
      key_ = {joined_.data(), joined_.size()};
    }
    hash_ = std::hash<std::string_view>{}(key_);
  }

  /// Null if there is no such entry, or no map. Every map of a `Settings` is `Indexed`.
  template <class Map>
  [[nodiscard]] const typename Map::value_type* in(const std::shared_ptr<const Map>& map) const {
    return map ? static_cast<const Indexed<Map>&>(*map).entry(key_, hash_) : nullptr;
  }

 private:
  fmt::memory_buffer joined_;
  std::string_view key_;
  std::size_t hash_ = 0;
};

}  // namespace

bool names_section(std::string_view name) {
  using namespace std::literals;
  const std::string_view head = name.substr(0, name.find('.') + 1);
  return !head.empty() &&
         (head == "train."sv || head == "model."sv || head == "dataset."sv ||
          head == "optimizer."sv || head == "experiment."sv || head == "variables."sv);
}

std::string full_key(std::string_view prefix, std::string_view name) {
  return std::string(names_section(name) ? "" : prefix).append(name);
}

Settings::Settings(Values values, std::weak_ptr<ReadLog> log)
    : values_(std::make_shared<const Indexed<Values>>(std::move(values))), log_(std::move(log)) {}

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
  view.derived_ = std::make_shared<const Indexed<DerivedValues>>(std::move(derived));
  return view;
}

bool Settings::has(std::string_view name) const {
  const SoughtKey sought(prefix_, name);
  return sought.in(values_) != nullptr || sought.in(derived_) != nullptr;
}

const std::string& Settings::read(const Values::value_type& entry) const {
  if (const auto log = log_.lock()) {
    log->emplace_back(entry.first);
  }
  return entry.second;
}

const std::string* Settings::find(std::string_view name) const {
  const SoughtKey sought(prefix_, name);
  if (const auto* found = sought.in(derived_)) {
    const auto& [text, source] = found->second;
    if (const auto log = source.empty() ? nullptr : log_.lock()) {
      log->push_back(source);
    }
    return &text;
  }
  const auto* found = sought.in(values_);
  return found == nullptr ? nullptr : &read(*found);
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
