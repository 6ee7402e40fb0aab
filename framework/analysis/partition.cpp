#include "analysis/partition.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/statistics.hpp"

namespace trellis::analysis {

Groups::Groups(const Partition& partition, std::span<const std::size_t> members)
    : starts_(partition.size() + 1), members_(members.size()) {
  for (std::size_t item = 0; item < members.size(); ++item) {
    ++starts_[partition.group_of(item) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  auto next = starts_;
  for (std::size_t item = 0; item < members.size(); ++item) {
    members_[next[partition.group_of(item)]++] = members[item];
  }
}

void Groups::erase(const std::vector<bool>& is_marked) {
  std::size_t kept = 0;
  std::size_t next = 0;
  for (std::size_t& start : starts_) {
    for (; next < start; ++next) {
      members_[kept] = members_[next];
      kept += is_marked[members_[next]] ? 0 : 1;
    }
    start = kept;
  }
  members_.resize(kept);
}

std::vector<std::size_t> indices(std::size_t count) {
  std::vector<std::size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<std::size_t> evenly_spaced(std::span<const std::size_t> rows, std::size_t most) {
  std::vector<std::size_t> chosen(std::min(rows.size(), most));
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    chosen[index] = rows[(2 * index + 1) * rows.size() / (2 * chosen.size())];
  }
  return chosen;
}

KeyColumn restricted(const KeyColumn& column, std::span<const std::size_t> rows) {
  std::vector<std::pair<double, std::uint32_t>> order;
  std::vector<bool> is_seen(column.values.size());
  for (const std::size_t row : rows) {
    const std::uint32_t code = column.codes[row];
    if (!is_seen[code]) {
      is_seen[code] = true;
      const std::string& value = column.values[code];
      const double word = std::numeric_limits<double>::max();
      order.emplace_back(value.empty() ? infinity : parse_number(value).value_or(word), code);
    }
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });

  KeyColumn part{column.key, column.is_numeric, {}, {}, column.role, column.is_choice};
  std::vector<std::uint32_t> new_codes(column.values.size());
  for (const auto& [place, code] : order) {
    new_codes[code] = static_cast<std::uint32_t>(part.values.size());
    part.values.push_back(column.values[code]);
  }
  part.codes.reserve(rows.size());
  for (const std::size_t row : rows) {
    part.codes.push_back(new_codes[column.codes[row]]);
  }
  return part;
}

}  // namespace trellis::analysis
