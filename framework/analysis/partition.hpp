#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "grid/grid.hpp"

namespace trellis::analysis {

/// Items grouped by the columns seen so far. Groups are numbered in order of first appearance.
class Partition {
 public:
  /// All in one group.
  explicit Partition(std::size_t items);

  /// Parts the items that differ in `column`, and tells whether any group came apart.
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

/// The members of each group of a partition, in their order.
class Groups {
 public:
  Groups() = default;
  /// Item i of the partition is `members[i]`.
  Groups(const Partition& partition, std::span<const std::size_t> members);

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  std::span<const std::size_t> operator[](std::size_t group) const {
    return std::span(members_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }

 private:
  std::vector<std::size_t> starts_{0};
  std::vector<std::size_t> members_;
};

/// 0, 1, ... count - 1.
std::vector<std::size_t> indices(std::size_t count);

/// At most `most` of `rows`: one from the middle of each of so many equal stretches.
std::vector<std::size_t> evenly_spaced(std::span<const std::size_t> rows, std::size_t most);

/// `column` at `rows`, with only the values that occur there: numbers in order, words as they
/// first appear, and last the empty text.
KeyColumn restricted(const KeyColumn& column, std::span<const std::size_t> rows);

}  // namespace trellis::analysis
