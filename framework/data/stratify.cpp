#include "data/stratify.hpp"

#include <algorithm>

namespace trellis {
namespace {

/// What moves as one: a row, or a group with the class that most of its rows have.
struct SplitUnit {
  std::uint32_t id = 0;
  std::uint32_t rows = 0;
  std::size_t label = 0;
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

/// Deals the rows of each class round the folds, so that no fold has two more of it than another.
void deal_into_folds(std::vector<SplitUnit>& units, std::size_t folds) {
  std::ranges::stable_sort(units, {}, &SplitUnit::label);
  for (std::size_t index = 0; index < units.size(); ++index) {
    units[index].position += index % folds;
  }
}

}  // namespace

std::size_t count_classes(const Schema& schema) {
  return schema.task == Task::classification ? schema.outputs
                                             : std::max<std::size_t>(schema.two_values.size(), 1);
}

std::size_t class_of(const Dataset& data, std::size_t row) {
  if (data.schema.task == Task::classification) {
    return static_cast<std::size_t>(data.rows.targets[row]);
  }
  const auto& two = data.schema.two_values;
  return !two.empty() && data.rows.targets[row] == two[1] ? 1 : 0;
}

std::string class_name(const Schema& schema, std::size_t index) {
  return schema.task == Task::classification ? schema.targets[0].categories[index]
                                             : number_text(schema.two_values[index]);
}

StratifiedOrder stratified_order(const Dataset& data, std::size_t folds, std::uint64_t seed) {
  const auto members = group_members(data);
  std::vector<std::uint32_t> shuffled(members.empty() ? data.rows.count : members.size());
  Random(seed, Stream::split).permute(shuffled);

  std::vector<SplitUnit> units;
  units.reserve(shuffled.size());
  std::vector<double> class_rows(count_classes(data.schema));
  for (const std::uint32_t id : shuffled) {
    SplitUnit& unit = units.emplace_back(SplitUnit{.id = id});
    unit.rows = members.empty() ? 1 : members[id].size();
    unit.label = members.empty() ? class_of(data, id) : commonest_class(data, members[id]);
    unit.position = class_rows[unit.label] + unit.rows / 2.0;
    class_rows[unit.label] += unit.rows;
  }
  if (class_rows.size() > 1) {
    for (SplitUnit& unit : units) {
      unit.position /= class_rows[unit.label];
    }
    if (folds > 0 && members.empty()) {
      deal_into_folds(units, folds);
    }
    std::ranges::stable_sort(units, {}, &SplitUnit::position);
  }

  StratifiedOrder order;
  order.rows.reserve(data.rows.count);
  for (const SplitUnit& unit : units) {
    if (members.empty()) {
      order.rows.push_back(unit.id);
    } else {
      order.borders.push_back(order.rows.size());
      order.rows.insert(order.rows.end(), members[unit.id].begin(), members[unit.id].end());
    }
  }
  if (!members.empty()) {
    order.borders.push_back(order.rows.size());
  }
  return order;
}

}  // namespace trellis
