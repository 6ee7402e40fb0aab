#include "data/stratify.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "sdk/bucket_sort.hpp"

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

/// A stable sort of positions that are spread evenly from 0 to about `end`, in linear time.
void sort_by_position(std::vector<SplitUnit>& units, double end) {
  constexpr std::ptrdiff_t few = 16;
  const double density = static_cast<double>(units.size()) / end;
  const auto ends = sort_into_buckets(units, units.size() + 1, [&](const SplitUnit& unit) {
    return std::min<std::size_t>(static_cast<std::int64_t>(unit.position * density), units.size());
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

/// Reorders shuffled rows or groups, so that each class is spread evenly over them. Only those in
/// about the first `share` of the order are kept.
void spread_classes(const Dataset& data, const std::vector<std::vector<std::uint32_t>>& members,
                    std::size_t folds, double share, std::vector<std::uint32_t>& ids) {
  std::vector<std::uint32_t> group_labels(members.size());
  auto class_rows =
      members.empty() ? class_sizes(data) : std::vector<std::size_t>(count_classes(data.schema));
  for (std::size_t group = 0; group < members.size(); ++group) {
    group_labels[group] = commonest_class(data, members[group]);
    class_rows[group_labels[group]] += members[group].size();
  }
  std::vector<std::uint32_t> wanted(class_rows.size());
  std::ranges::transform(class_rows, wanted.begin(), [&](std::size_t rows) {
    return std::min(rows, static_cast<std::size_t>(share * rows) + 2);
  });
  std::size_t missing = std::reduce(wanted.begin(), wanted.end(), std::size_t{0});
  std::vector<SplitUnit> units(members.empty() ? missing : members.size());
  std::size_t kept = 0;
  std::vector<std::uint32_t> taken(class_rows.size());
  for (auto id = ids.begin(); missing > 0; ++id) {
    const std::uint32_t label = members.empty() ? class_of(data, *id) : group_labels[*id];
    if (taken[label] < wanted[label]) {
      const std::uint32_t rows = members.empty() ? 1 : members[*id].size();
      units[kept++] = {*id, label, (taken[label] + rows / 2.0) / class_rows[label]};
      taken[label] += rows;
      missing -= rows;
    }
  }
  const bool deals = folds > 0 && members.empty();
  if (deals) {
    deal_into_folds(units, class_rows.size(), folds);
  }
  sort_by_position(units, deals ? folds : share);
  ids.resize(units.size());
  std::ranges::transform(units, ids.begin(), &SplitUnit::id);
}

}  // namespace

std::size_t count_classes(const Schema& schema) {
  return schema.task == Task::classification ? schema.outputs
                                             : std::max<std::size_t>(schema.two_values.size(), 1);
}

std::vector<std::size_t> class_sizes(const Dataset& data) {
  // Four counts a class, so that a row seldom waits for the one before it.
  std::vector<std::array<std::uint32_t, 4>> counts(count_classes(data.schema));
  for (std::size_t row = 0; row < data.rows.count; ++row) {
    ++counts[class_of(data, row)][row % 4];
  }
  std::vector<std::size_t> sizes(counts.size());
  std::ranges::transform(counts, sizes.begin(),
                         [](const auto& own) { return own[0] + own[1] + own[2] + own[3]; });
  return sizes;
}

std::string class_name(const Schema& schema, std::size_t index) {
  return schema.task == Task::classification ? schema.targets[0].categories[index]
                                             : number_text(schema.two_values[index]);
}

StratifiedOrder stratified_order(const Dataset& data, std::size_t folds, std::uint64_t seed,
                                 std::optional<std::size_t> needed) {
  const auto members = group_members(data);
  std::vector<std::uint32_t> shuffled(members.empty() ? data.rows.count : members.size());
  Random(seed, Stream::split).permute(shuffled);

  if (const std::size_t classes = count_classes(data.schema); classes > 1) {
    // Up to any share, each class is at most half a row short of its part.
    const double share = std::min(
        1.0, static_cast<double>(needed.value_or(data.rows.count) + classes) / data.rows.count);
    spread_classes(data, members, folds, share, shuffled);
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
