#pragma once

#include <trellis/product.hpp>

namespace trellis {

/// Works out a lone run's `product`, with the same bits, by skipping the zeros of its left matrix.
/// Returns false, and does nothing, where there are too few of them for that to be faster.
template <class T>
bool multiply_sparse(const Product<T>& product);

/// An estimate for a lone run's product, with zeros skipped where that pays.
template <class T>
double lone_cycles(const Product<T>& product);

}  // namespace trellis
