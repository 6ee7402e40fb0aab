#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "records/experiment.hpp"

namespace trellis {

/// A column that is being filled. Code 0 is the empty text.
class ColumnBuilder : public KeyColumn {
 public:
  ColumnBuilder(std::string name, std::size_t rows);

  std::uint32_t code_of(std::string value);

 private:
  struct Place {
    std::uint32_t hash = 0;
    /// 0 marks a free place: the empty text is never looked up.
    std::uint32_t code = 0;
  };

  /// The place of a known value, or the free one where it belongs.
  Place& place_of(std::uint32_t hash, std::string_view value);

  /// Open addressing, at most half full: a node for each of a million values costs a second.
  std::vector<Place> index_ = std::vector<Place>(16);
};

/// Items grouped by the columns seen so far. Groups are numbered in order of first appearance.
class Partition {
 public:
  /// All in one group.
  explicit Partition(std::size_t items);

  /// Separates the items that differ in `column`, and tells whether any group was split.
  bool refine(const KeyColumn& column);
  /// Whether all items of a group agree in `column`.
  [[nodiscard]] bool determines(const KeyColumn& column) const;

  [[nodiscard]] std::size_t size() const { return firsts_.size(); }
  [[nodiscard]] std::size_t group_of(std::size_t item) const { return group_of_[item]; }
  /// The groups that hold any of `items`, ascending.
  [[nodiscard]] std::vector<std::size_t> groups_of(std::span<const std::size_t> items) const;
  /// Each group's first item.
  [[nodiscard]] const std::vector<std::size_t>& firsts() const { return firsts_; }

 private:
  template <class Numbers>
  void renumber(const KeyColumn& column, Numbers numbers);

  std::vector<std::uint32_t> group_of_;
  std::vector<std::size_t> firsts_;
};

/// Leaves only these ascending rows, and the values that they hold.
void keep_rows(KeyColumn& column, std::span<const std::size_t> rows);

}  // namespace trellis
