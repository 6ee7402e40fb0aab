// A perceptron's last hidden layer and its single output, taken together; see `Funnel`.
#pragma once

#include <trellis/dense.hpp>
#include <trellis/interface/activation.hpp>
#include <trellis/simd/funnel.hpp>

namespace mlp {

using namespace trellis;

template <class T>
class FunnelPass {
 public:
  /// `values` and `slopes` are the hidden layer's. It refers to them and to `activation`.
  FunnelPass(const Dense<T>& hidden, const Layer& output, Activation<T>& activation, T* values,
             T* slopes, std::size_t width)
      : hidden_(hidden.layer()),
        output_(output),
        activation_(width > 1 ? dynamic_cast<FunnelKernels<T>*>(&activation) : nullptr),
        values_(values),
        slopes_(slopes),
        width_(width),
        // With more inputs, the tiles of a plain product gain more than the funnel does.
        passes_through_(activation_ != nullptr && hidden_.inputs <= 8),
        passes_back_(activation_ != nullptr && activation_->passes_back()),
        is_whole_(hidden_.offset == 0 && hidden_.inputs <= most_funnel_inputs),
        zeros_(hidden_.outputs * width),
        unwanted_(zeros_.size()),
        funnel_{.input_count = hidden_.inputs,
                .units = hidden_.outputs,
                .pitch = hidden.pitch().outputs} {}

  /// Whether `backward` leaves nothing to do. If not, the hidden matrix's gradient is missing, and
  /// the hidden units' deltas have taken the place of their slopes.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  /// Returns false if the caller must still take the two layers one by one.
  bool forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward,
               T* outputs) {
    funnel_.samples = samples;
    funnel_.inputs = inputs;
    funnel_.matrix = weights + hidden_.offset * width_;
    funnel_.bias = bias_in(weights, hidden_, zeros_);
    funnel_.output_weights = weights + output_.offset * width_;
    funnel_.output_bias = bias_in(weights, output_, zeros_);
    funnel_.values = for_backward ? values_ : nullptr;
    funnel_.slopes = for_backward ? slopes_ : nullptr;
    // The activation holds the loop, since its formula is the heart of it.
    return passes_through_ && activation_->pass_through(funnel_, outputs);
  }

  /// Goes on from the last `forward`.
  void backward(const T* deltas, bool adds, T* gradient) {
    const FunnelGradient<T> parts{
        is_whole_ ? gradient : nullptr, bias_in(gradient, hidden_, unwanted_),
        gradient + output_.offset * width_, bias_in(gradient, output_, unwanted_), adds};
    if (passes_back_) {
      activation_->pass_back(funnel_, deltas, parts);
    } else if (width_ > 1) {
      funnel_backward<Across::lanes>(funnel_, deltas, parts, width_);
    } else {
      funnel_backward<Across::columns>(funnel_, deltas, parts, width_);
    }
  }

 private:
  template <class Number>
  Number* bias_in(Number* weights, const Layer& layer, Buffer<T>& otherwise) const {
    return layer.has_bias ? weights + layer.bias_offset() * width_ : otherwise.data();
  }

  Layer hidden_;
  Layer output_;
  FunnelKernels<T>* activation_;
  T* values_;
  T* slopes_;
  std::size_t width_;
  bool passes_through_;
  bool passes_back_;
  bool is_whole_;
  /// The bias of a layer that has none, and its gradient.
  Buffer<T> zeros_;
  Buffer<T> unwanted_;
  Funnel<T> funnel_;
};

}  // namespace mlp
