#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include <trellis/interface/pack.hpp>

namespace trellis {

/// In full-batch training, measuring the training rows and taking the next gradient are the same
/// forward pass. So the measurement goes on to the gradient, which waits here.
template <class T>
class GradientAhead {
 public:
  /// It is never wanted.
  GradientAhead() = default;
  GradientAhead(std::size_t weights, std::size_t width)
      : count_(weights * width), width_(width), pays_(true) {}

  /// Where the next measurement should put its gradient, or null.
  T* wanted() { return pays_ && is_full_batch_ ? gradient_.reserve(count_) : nullptr; }

  /// The gradient has been written, for these weights.
  void keep(const T* weights, const T* loss) {
    std::copy_n(weights, count_, weights_.reserve(count_));
    std::copy_n(loss, width_, loss_.reserve(width_));
    is_waiting_ = true;
  }

  /// Answers a call for a gradient, if it can. One that waited in vain, as for a line search, is
  /// the last.
  bool take(const T* weights, bool is_full_batch, T* loss, T* gradient) {
    is_full_batch_ = is_full_batch;
    if (!std::exchange(is_waiting_, false)) [[likely]] {
      return false;
    }
    pays_ = is_full_batch && std::memcmp(weights, weights_.data(), count_ * sizeof(T)) == 0;
    if (pays_) {
      std::copy_n(gradient_.data(), count_, gradient);
      std::copy_n(loss_.data(), width_, loss);
    }
    return pays_;
  }

 private:
  std::size_t count_ = 0;
  std::size_t width_ = 0;
  bool pays_ = false;
  bool is_full_batch_ = false;
  bool is_waiting_ = false;
  Buffer<T> weights_;
  Buffer<T> gradient_;
  Buffer<T> loss_;
};

}  // namespace trellis
