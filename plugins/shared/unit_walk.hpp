#pragma once

#include <trellis/lanes.hpp>

namespace trellis {

/// Walks a row of units, [unit][lane], a vector at a time: neighbouring units of a lone run, or one
/// unit of several runs. `at` is the vector's place in the row.
template <class T>
class UnitWalk {
 public:
  using V = Vec<T>;

  UnitWalk(std::size_t units, std::size_t width) : width_(width), size_(units * width) {}

  /// The numbers in a row.
  [[nodiscard]] std::size_t size() const { return size_; }

  template <class Visit>
  TRELLIS_INLINE void operator()(Visit visit) const {
    for (std::size_t at = 0, end = size_; at < end; at += V::size) {
      visit(at);
    }
  }

  /// Element `index` of an [element][lane] array, which all the units of a run share.
  [[nodiscard]] V shared(const T* values, std::size_t index, std::size_t at) const {
    return width_ == 1 ? V(values[index]) : V::load(values + index * width_ + (at & (width_ - 1)));
  }

  /// Writes nothing past the row's end. Rows that are filled in order can do with `Vec::store`.
  void store(const V& value, T* row, std::size_t at) const {
    at + V::size <= size_ ? value.store(row + at) : value.store_first(row + at, size_ - at);
  }

 private:
  std::size_t width_;
  std::size_t size_;
};

}  // namespace trellis
