#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <trellis/dataset.hpp>

namespace trellis {

/// The number of classes, a two-valued output having two; 1 if there are none.
std::size_t count_classes(const Schema& schema);
inline std::size_t class_of(const Dataset& data, std::size_t row) {
  if (data.schema.task == Task::classification) {
    return static_cast<std::uint32_t>(data.rows.targets[row]);
  }
  const auto& two = data.schema.two_values;
  return !two.empty() && data.rows.targets[row] == two[1] ? 1 : 0;
}
/// The number of rows in each class.
std::vector<std::size_t> class_sizes(const Dataset& data);
std::string class_name(const Schema& schema, std::size_t index);

/// Rows in an order in which every stretch has each class in proportion and groups are unbroken.
struct StratifiedOrder {
  std::vector<std::uint32_t> rows;
  /// Where each group starts, and the end; empty if any row may start a split.
  std::vector<std::size_t> borders;
};

/// Without groups and folds, it may be asked for only its first `needed` rows, and others follow
/// those in no order.
StratifiedOrder stratified_order(const Dataset& data, std::size_t folds, std::uint64_t seed,
                                 std::optional<std::size_t> needed = {});

}  // namespace trellis
