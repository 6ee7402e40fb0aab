#pragma once

#include <trellis/simd/vec.hpp>

namespace trellis {

/// What a register holds: a row's neighbouring columns of one run, or one element of several runs.
enum class Across { columns, lanes };

/// One element of each run that a register holds.
template <Across Way, class T>
TRELLIS_INLINE Vec<T> load_across(const T* element) {
  return Way == Across::lanes ? Vec<T>::load(element) : Vec<T>(*element);
}

}  // namespace trellis
