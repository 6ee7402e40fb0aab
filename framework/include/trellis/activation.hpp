#pragma once

#include <trellis/arguments.hpp>
#include <trellis/interface/activation.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// Applies `Author`'s `operator()(x, parameters...)`. The derivative comes from dual numbers, or
/// from `derivative(x, y, parameters...)` if the author has a cheaper one.
template <class Author, class T>
class FormulaActivation final : public Activation<T> {
 public:
  explicit FormulaActivation(const Pack<T>& pack) : width_(pack.width()), arguments_(pack) {}

  void apply(T* values, T* slopes, std::size_t elements) override {
    if (slopes == nullptr) {
      apply_to_all<false>(values, slopes, elements * width_);
    } else {
      apply_to_all<true>(values, slopes, elements * width_);
    }
  }

 private:
  using Wide = Vec<T, most_registers>;

  template <bool WithSlopes>
  TRELLIS_KERNEL void apply_to_all(T* __restrict values, T* __restrict slopes,
                                   std::size_t count) const {
    const std::size_t last_lane = width_ - 1;  // a mask, as widths are powers of two
    std::size_t at = 0;
    for (; at + vector_width<T> < count; at += Wide::size) {
      apply_at<Wide, WithSlopes>(values, slopes, at, at & last_lane);
    }
    if (at < count) {
      apply_at<Vec<T>, WithSlopes>(values, slopes, at, at & last_lane);
    }
  }

  template <class V, bool WithSlopes>
  void apply_at(T* values, T* slopes, std::size_t at, std::size_t lane) const {
    const auto evaluate = [&](const auto&... parameters) {
      const Author author;
      const V x = V::load(values + at);
      if constexpr (!WithSlopes) {
        V(author(x, parameters...)).store(values + at);
      } else if constexpr (requires { author.derivative(x, x, parameters...); }) {
        const V y = author(x, parameters...);
        y.store(values + at);
        V(author.derivative(x, y, parameters...)).store(slopes + at);
      } else {
        const Dual<V> y = author(Dual<V>(x, 1), parameters...);
        y.value.store(values + at);
        y.slope.store(slopes + at);
      }
    };
    arguments_.template call<V>(evaluate, lane);
  }

  std::size_t width_;
  Arguments<T, Author> arguments_;
};

template <class Author>
struct ActivationOf {
  template <class T>
  using Made = FormulaActivation<Author, T>;

  struct Type final : Making<ActivationPlugin, Activation, Made> {
    Type() {
      this->template declare<Author>();
      this->has_gradient = !requires { requires !Author::has_gradient; };
      this->is_identity = requires { requires Author::is_identity; };
    }
  };
};

}  // namespace trellis

#define TRELLIS_ACTIVATION(Author, name) TRELLIS_PLUGIN(::trellis::ActivationOf<Author>::Type, name)
