#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "records/column.hpp"

namespace trellis::analysis {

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
  /// Takes out the members that are marked, which may leave a group empty.
  void erase(const std::vector<bool>& is_marked);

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
