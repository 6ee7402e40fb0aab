#pragma once

#include <vector>

#include <trellis/sample.hpp>
#include <trellis/simd/symbol.hpp>

namespace trellis {

/// What a loss's `predict` is traced on. As in training, its results replace its outputs. It is a
/// `Sample` of spare numbers too, so that any `predict` compiles.
struct TracedSample : Sample<double> {
  using V = Symbol;

  [[nodiscard]] V output(std::size_t index) const { return V(terms[index]); }
  [[nodiscard]] V target(std::size_t index) const { return output(index); }
  [[nodiscard]] V result(std::size_t index) const { return output(index); }
  void set_result(std::size_t index, const V& value) const { terms[index] = value.term; }

  Term* terms;
};

template <class Author>
void trace_predict(Term* outputs, std::size_t count) {
  if constexpr (requires(TracedSample sample) { Author{}.predict(sample); }) {
    std::vector<double> spare(count * Symbol::size);
    double* const numbers = spare.data();
    Author{}.predict(TracedSample{{count, numbers, numbers, numbers, Symbol::size}, outputs});
  }
}

}  // namespace trellis
