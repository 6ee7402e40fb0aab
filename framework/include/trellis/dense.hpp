#pragma once

#include <trellis/interface/pack.hpp>
#include <trellis/product.hpp>
#include <trellis/simd/transpose.hpp>
#include <trellis/weights.hpp>

namespace trellis {

/// The elements from one sample to the next, among a layer's inputs and among its outputs. In a
/// pack of one lane they may be rounded up to whole vectors, whose spare elements mean nothing.
struct Pitch {
  std::size_t inputs;
  std::size_t outputs;
};

/// A fully connected layer's three products. Its inputs and outputs are [sample][unit][lane].
template <class T>
class Dense {
 public:
  Dense(const Layer& layer, const Pack<T>& pack)
      : Dense(layer, pack, {layer.inputs, layer.outputs}) {}
  Dense(const Layer& layer, const Pack<T>& pack, Pitch pitch)
      : layer_(layer),
        pitch_(pitch),
        width_(pack.width()),
        host_(pack.host),
        ones_(padded(width_)) {
    std::fill(ones_.begin(), ones_.end(), 1);
  }

  [[nodiscard]] const Layer& layer() const { return layer_; }
  [[nodiscard]] const Pitch& pitch() const { return pitch_; }

  /// outputs = bias + inputs × matrix. `weights` are the whole model's.
  void forward(const T* weights, const T* inputs, std::size_t samples, T* outputs) const {
    run({.rows = samples,
         .columns = pitch_.outputs,
         .depth = layer_.inputs,
         .left = {inputs, pitch_.inputs},
         .right = {weights + layer_.offset * width_, layer_.outputs},
         .result = outputs,
         .start = layer_.has_bias ? weights + layer_.bias_offset() * width_ : nullptr});
  }

  /// Sets the layer's part of `gradient` from the `deltas` of its outputs, or adds to it.
  void gradient(const T* inputs, const T* deltas, std::size_t samples, bool adds,
                T* gradient) const {
    matrix_gradient(inputs, deltas, samples, adds, gradient);
    bias_gradient(deltas, samples, adds, gradient);
  }
  void matrix_gradient(const T* inputs, const T* deltas, std::size_t samples, bool adds,
                       T* gradient) const {
    T* result = gradient + layer_.offset * width_;
    if (layer_.outputs == 1) {  // one column is also one row, which fills the vectors
      sum_into(result, adds, 1, layer_.inputs, samples, {deltas, 0, pitch_.outputs},
               {inputs, pitch_.inputs});
    } else {
      sum_into(result, adds, layer_.inputs, layer_.outputs, samples, {inputs, 1, pitch_.inputs},
               {deltas, pitch_.outputs});
    }
  }
  void bias_gradient(const T* deltas, std::size_t samples, bool adds, T* gradient) const {
    if (layer_.has_bias) {
      sum_into(gradient + layer_.bias_offset() * width_, adds, 1, layer_.outputs, samples,
               {ones_.data(), 0, 0}, {deltas, pitch_.outputs});
    }
  }

  /// input_deltas = (deltas × matrixᵀ) ∘ slopes. `slopes` may be null, or `input_deltas` itself.
  void backward(const T* weights, const T* deltas, const T* slopes, std::size_t samples,
                T* input_deltas) {
    const T* matrix = weights + layer_.offset * width_;
    MatrixView<T> turned{matrix, 1, layer_.outputs};
    if (width_ == 1 && layer_.outputs > 1) {
      turned = {turned_.reserve(layer_.inputs * layer_.outputs), layer_.inputs};
      transpose(layer_.inputs, layer_.outputs, matrix, turned_.data());
    }
    run({.rows = samples,
         .columns = pitch_.inputs,
         .depth = layer_.outputs,
         .left = {deltas, pitch_.outputs},
         .right = turned,
         .result = input_deltas,
         .factors = slopes});
  }

 private:
  void sum_into(T* result, bool adds, std::size_t rows, std::size_t columns, std::size_t samples,
                MatrixView<T> left, MatrixView<T> right) const {
    run({rows, columns, samples, left, right, result, adds ? result : nullptr, columns});
  }

  void run(const Product<T>& product) const { multiply(product, width_, host_); }

  Layer layer_;
  Pitch pitch_;
  std::size_t width_;
  const Host* host_;
  Buffer<T> ones_;
  Buffer<T> turned_;
};

}  // namespace trellis
