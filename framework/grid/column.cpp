#include "grid/column.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <boost/container_hash/hash.hpp>

namespace trellis::grid {

GrowingColumn::GrowingColumn(std::string name, std::size_t rows)
    : KeyColumn{std::move(name), true, {""}, std::vector<std::uint32_t>(rows)} {}

GrowingColumn::Place& GrowingColumn::place_of(std::uint32_t hash, std::string_view value) {
  for (std::size_t at = hash;; ++at) {
    Place& place = index_[at & (index_.size() - 1)];
    if (place.code == 0 || (place.hash == hash && values[place.code] == value)) {
      return place;
    }
  }
}

std::uint32_t GrowingColumn::code_of(std::string value) {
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

void drop_repeated_rows(const std::vector<KeyColumn>& columns, std::vector<bool>& is_dropped) {
  std::vector<std::pair<std::size_t, std::size_t>> hashed(is_dropped.size());
  for (std::size_t row = 0; row < hashed.size(); ++row) {
    hashed[row].second = row;
  }
  for (const KeyColumn& column : columns) {
    if (column.values.size() <= 2) {
      continue;  // mostly a constant, which would cost time and tell no rows apart
    }
    for (auto& [hash, row] : hashed) {
      boost::hash_combine(hash, column.codes[row]);
    }
  }
  std::erase_if(hashed, [&](const auto& each) { return is_dropped[each.second]; });
  std::ranges::sort(hashed);
  std::vector<std::size_t> distinct;  // the kept rows of the hash at hand
  for (std::size_t at = 0; at < hashed.size(); ++at) {
    if (at > 0 && hashed[at].first != hashed[at - 1].first) {
      distinct.clear();
    }
    const std::size_t row = hashed[at].second;
    is_dropped[row] = std::ranges::any_of(distinct, [&](std::size_t other) {
      return std::ranges::all_of(columns, [&](const KeyColumn& column) {
        return column.codes[row] == column.codes[other];
      });
    });
    if (!is_dropped[row]) {
      distinct.push_back(row);
    }
  }
}

void compact(KeyColumn& column, const std::vector<bool>& is_dropped, std::size_t kept) {
  if (kept < column.codes.size()) {
    std::size_t next = 0;
    for (std::size_t row = 0; row < column.codes.size(); ++row) {
      column.codes[next] = column.codes[row];
      next += is_dropped[row] ? 0 : 1;
    }
    column.codes.resize(kept);
  }
  constexpr auto unused = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> renumbered(column.values.size(), unused);
  std::vector<std::string> used;
  used.reserve(column.values.size());
  for (std::uint32_t& code : column.codes) {
    if (renumbered[code] == unused) {
      renumbered[code] = static_cast<std::uint32_t>(used.size());
      used.push_back(std::move(column.values[code]));
    }
    code = renumbered[code];
  }
  column.values = std::move(used);
}

}  // namespace trellis::grid
