#include "records/column.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

namespace trellis {

ColumnBuilder::ColumnBuilder(std::string name, std::size_t rows)
    : KeyColumn{
          std::move(name), true, {""}, std::vector<std::uint32_t>(rows), Role::data_replicate} {}

ColumnBuilder::Place& ColumnBuilder::place_of(std::uint32_t hash, std::string_view value) {
  for (std::size_t at = hash;; ++at) {
    Place& place = index_[at & (index_.size() - 1)];
    if (place.code == 0 || (place.hash == hash && values[place.code] == value)) {
      return place;
    }
  }
}

std::uint32_t ColumnBuilder::code_of(std::string value) {
  if (value.empty()) {
    return 0;
  }
  if (2 * values.size() > index_.size()) {
    for (const Place& old : std::exchange(index_, std::vector<Place>(2 * index_.size()))) {
      if (old.code != 0) {
        place_of(old.hash, values[old.code]) = old;
      }
    }
  }
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string>{}(value));
  Place& place = place_of(hash, value);
  if (place.code == 0) {
    place = {hash, static_cast<std::uint32_t>(values.size())};
    values.push_back(std::move(value));
  }
  return place.code;
}

Partition::Partition(std::size_t items) : group_of_(items), firsts_(items > 0 ? 1 : 0) {}

// `numbers` maps a group and a code to the new group plus one, and is zero until that is known.
template <class Numbers>
void Partition::renumber(const KeyColumn& column, Numbers numbers) {
  firsts_.clear();
  for (std::size_t item = 0; item < group_of_.size(); ++item) {
    std::uint32_t& number = numbers[group_of_[item] * column.values.size() + column.codes[item]];
    if (number == 0) {
      firsts_.push_back(item);
      number = static_cast<std::uint32_t>(firsts_.size());
    }
    group_of_[item] = number - 1;
  }
}

bool Partition::refine(const KeyColumn& column) {
  if (determines(column)) {
    return false;
  }
  const std::size_t pairs = size() * column.values.size();
  if (pairs <= 16 * group_of_.size()) {
    renumber(column, std::vector<std::uint32_t>(pairs));
  } else {
    renumber(column, std::unordered_map<std::size_t, std::uint32_t>());
  }
  return true;
}

bool Partition::determines(const KeyColumn& column) const {
  for (std::size_t item = 0; item < group_of_.size(); ++item) {
    if (column.codes[item] != column.codes[firsts_[group_of_[item]]]) {
      return false;
    }
  }
  return true;
}

std::vector<std::size_t> Partition::groups_of(std::span<const std::size_t> items) const {
  std::vector<std::size_t> groups(items.size());
  std::ranges::transform(items, groups.begin(), [&](std::size_t item) { return group_of(item); });
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  return groups;
}

void keep_rows(KeyColumn& column, std::span<const std::size_t> rows) {
  constexpr auto unused = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> renumbered(column.values.size(), unused);
  std::vector<std::string> values = std::exchange(column.values, {});
  column.values.reserve(values.size());
  const bool keeps_all = rows.size() == column.codes.size();
  for (std::size_t next = 0; next < rows.size(); ++next) {
    const std::uint32_t code = column.codes[keeps_all ? next : rows[next]];
    if (renumbered[code] == unused) {
      renumbered[code] = static_cast<std::uint32_t>(column.values.size());
      column.values.push_back(std::move(values[code]));
    }
    column.codes[next] = renumbered[code];
  }
  column.codes.resize(rows.size());
}

}  // namespace trellis
