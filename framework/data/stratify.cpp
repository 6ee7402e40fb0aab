#include "data/stratify.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace trellis {
namespace {

/// What moves as one: a row, or a group with the class that most of its rows have.
struct SplitUnit {
  std::uint32_t id = 0;
  std::uint32_t label = 0;
  double position = 0;
};

std::vector<std::vector<std::uint32_t>> group_members(const Dataset& data) {
  std::vector<std::vector<std::uint32_t>> members(data.groups.size());
  for (std::uint32_t row = 0; row < data.groups.size(); ++row) {
    members.at(data.groups[row]).push_back(row);
  }
  std::erase_if(members, [](const auto& rows) { return rows.empty(); });
  return members;
}

std::size_t commonest_class(const Dataset& data, const std::vector<std::uint32_t>& rows) {
  std::vector<std::size_t> counts(count_classes(data.schema));
  for (const std::uint32_t row : rows) {
    ++counts[class_of(data, row)];
  }
  return std::ranges::max_element(counts) - counts.begin();
}

/// A stable counting sort by `bucket_of`, which is below `buckets`. Returns each bucket's end.
std::vector<std::uint32_t> sort_into_buckets(std::vector<SplitUnit>& units, std::size_t buckets,
                                             auto bucket_of) {
  std::vector<std::uint32_t> next(buckets);
  for (const SplitUnit& unit : units) {
    ++next[bucket_of(unit)];
  }
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
  std::vector<SplitUnit> sorted(units.size());
  for (const SplitUnit& unit : units) {
    sorted[next[bucket_of(unit)]++] = unit;
  }
  units = std::move(sorted);
  return next;
}

/// A stable sort of positions that are spread evenly from 0 to `end`, in linear time.
void sort_by_position(std::vector<SplitUnit>& units, std::size_t end) {
  constexpr std::ptrdiff_t few = 16;
  const double density = static_cast<double>(units.size()) / end;
  const auto ends = sort_into_buckets(units, units.size() + 1, [&](const SplitUnit& unit) {
    return static_cast<std::uint32_t>(unit.position * density);
  });
  for (auto first = units.begin(); const std::uint32_t bucket_end : ends) {
    const auto last = units.begin() + bucket_end;
    if (last - first > few) {
      std::ranges::stable_sort(first, last, {}, &SplitUnit::position);
    }
    for (auto next = first; next != last; ++next) {
      for (auto at = next; at != first && at->position < at[-1].position; --at) {
        std::iter_swap(at, at - 1);
      }
    }
    first = last;
  }
}

/// Deals the rows of each class round the folds, so that no fold has two more of it than another.
void deal_into_folds(std::vector<SplitUnit>& units, std::size_t classes, std::size_t folds) {
  sort_into_buckets(units, classes, std::mem_fn(&SplitUnit::label));
  for (std::size_t fold = 0; SplitUnit & unit : units) {
    unit.position += fold;
    fold = fold + 1 < folds ? fold + 1 : 0;
  }
}

/// Reorders shuffled rows or groups, so that each class is spread evenly over them.
void spread_classes(const Dataset& data, const std::vector<std::vector<std::uint32_t>>& members,
                    std::size_t folds, std::vector<std::uint32_t>& ids) {
  std::vector<SplitUnit> units(ids.size());
  std::ranges::transform(ids, units.begin(), [&](std::uint32_t id) {
    const auto label = members.empty() ? class_of(data, id) : commonest_class(data, members[id]);
    return SplitUnit{id, static_cast<std::uint32_t>(label)};
  });
  std::vector<std::uint32_t> class_rows(count_classes(data.schema));
  for (SplitUnit& unit : units) {
    const std::uint32_t rows = members.empty() ? 1 : members[unit.id].size();
    unit.position = class_rows[unit.label] + rows / 2.0;
    class_rows[unit.label] += rows;
  }
  for (SplitUnit& unit : units) {
    unit.position /= class_rows[unit.label];
  }
  const bool deals = folds > 0 && members.empty();
  if (deals) {
    deal_into_folds(units, class_rows.size(), folds);
  }
  sort_by_position(units, deals ? folds : 1);
  std::ranges::transform(units, ids.begin(), &SplitUnit::id);
}

}  // namespace

std::size_t count_classes(const Schema& schema) {
  return schema.task == Task::classification ? schema.outputs
                                             : std::max<std::size_t>(schema.two_values.size(), 1);
}

std::string class_name(const Schema& schema, std::size_t index) {
  return schema.task == Task::classification ? schema.targets[0].categories[index]
                                             : number_text(schema.two_values[index]);
}

StratifiedOrder stratified_order(const Dataset& data, std::size_t folds, std::uint64_t seed) {
  const auto members = group_members(data);
  std::vector<std::uint32_t> shuffled(members.empty() ? data.rows.count : members.size());
  Random(seed, Stream::split).permute(shuffled);

  if (count_classes(data.schema) > 1) {
    spread_classes(data, members, folds, shuffled);
  }
  if (members.empty()) {
    return {std::move(shuffled)};
  }
  StratifiedOrder order{.borders = {0}};
  order.rows.reserve(data.rows.count);
  for (const std::uint32_t group : shuffled) {
    order.rows.insert(order.rows.end(), members[group].begin(), members[group].end());
    order.borders.push_back(order.rows.size());
  }
  return order;
}

}  // namespace trellis
