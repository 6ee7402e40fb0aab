// A hidden layer and the single output above it, taken together; see `Funnel`.
#include <trellis/simd/funnel.hpp>
#include <trellis/simd/transpose.hpp>

#include "kernels/instruction.hpp"

namespace trellis {
namespace {

template <class T>
FunnelKernels<T>* kernels_of(const std::string& activation, const Binding<T>& binding) {
  auto* kernels = dynamic_cast<FunnelKernels<T>*>(binding.activations.at(activation).get());
  // A lone run's rows are padded for the vectors of these kernels, and a plugin's may be wider.
  const bool fits =
      kernels != nullptr && (binding.width() > 1 || kernels->lone_samples() <= 2 * vector_width<T>);
  return fits ? kernels : nullptr;
}

/// `shape` is that of the hidden layer's product.
template <class T>
Funnel<T> sized_funnel(const Shape& shape, const View& units, const Binding<T>& binding) {
  return {.samples = static_cast<std::size_t>(binding.samples),
          .input_count = static_cast<std::size_t>(shape[1]),
          .units = static_cast<std::size_t>(shape[0]),
          .pitch = static_cast<std::size_t>(binding.memory.padded(units.array, shape[0]))};
}

template <class T>
bool is_padded(const View& view, const Binding<T>& binding) {
  const std::int64_t size = binding.program.arrays[view.array].size;
  return binding.memory.padded(view.array, size) != size;
}

template <class T, class... Views>
auto addresses(const Binding<T>& binding, const Views&... views) {
  return std::array{binding.address(views)...};
}

/// A lone run's forward pass, with its samples in the lanes. Its output is then as many chains as
/// there are lanes, and only what the backward pass needs has to be transposed.
template <class T>
class LoneFunnel {
 public:
  LoneFunnel(FunnelKernels<T>& kernels, const Funnel<T>& funnel)
      : kernels_(kernels),
        lanes_(kernels.lone_samples()),
        keeps_slopes_(!kernels.passes_back()),
        inputs_(funnel.input_count * lanes_),
        values_(funnel.pitch * lanes_),
        slopes_(keeps_slopes_ ? values_.size() : 0) {}

  /// It may leave more lanes empty than the layers taken apart would. With slopes to keep, formulas
  /// are longer, and its four arrays soon outgrow the first cache.
  static bool pays(const FunnelKernels<T>& kernels, const Funnel<T>& funnel) {
    constexpr std::size_t most_units_with_slopes = 32;
    const std::size_t own = round_up(funnel.samples, kernels.lone_samples()) * funnel.units;
    const std::size_t apart = funnel.samples * funnel.pitch;
    return kernels.passes_back() ? own <= 2 * apart
                                 : 4 * own <= 5 * apart && funnel.units <= most_units_with_slopes;
  }

  void operator()(const Funnel<T>& funnel, T* outputs) {
    const bool keeps = funnel.values != nullptr;
    T* const slopes = keeps_slopes_ ? slopes_.data() : values_.data();
    for (std::size_t first = 0; first < funnel.samples; first += lanes_) {
      const std::size_t count = std::min(lanes_, funnel.samples - first);
      const T* const inputs = funnel.inputs + first * funnel.input_count;
      const bool is_in_place = funnel.input_count == 1 && count + vector_width<T> >= lanes_;
      if (!is_in_place) {
        transpose(
            count, funnel.input_count,
            [&](std::size_t sample) { return inputs + sample * funnel.input_count; },
            inputs_.data(), lanes_);
      }
      kernels_.pass_through(
          {1, funnel.input_count, funnel.units, funnel.pitch, is_in_place ? inputs : inputs_.data(),
           funnel.matrix, funnel.bias, funnel.output_weights, funnel.output_bias, values_.data(),
           keeps ? slopes : nullptr},
          outputs + first);
      const auto turn_back = [&](const T* from, T* to) {
        transpose(
            funnel.pitch, count, [&](std::size_t unit) { return from + unit * lanes_; },
            to + first * funnel.pitch, funnel.pitch);
      };
      if (keeps) {
        turn_back(values_.data(), funnel.values);
      }
      if (keeps && keeps_slopes_) {
        turn_back(slopes_.data(), funnel.slopes);
      }
    }
  }

 private:
  FunnelKernels<T>& kernels_;
  std::size_t lanes_;
  bool keeps_slopes_;
  /// [input][sample] and [unit][sample]
  Buffer<T> inputs_;
  Buffer<T> values_;
  Buffer<T> slopes_;
};

}  // namespace

template <class T>
std::unique_ptr<Instruction<T>> bind_funnel(const Operation* first, const Binding<T>& binding) {
  const Operation& hidden = first[0];
  const Operation& activation = first[1];
  const Operation& output = first[2];
  FunnelKernels<T>* kernels = kernels_of(activation.key, binding);
  Funnel<T> funnel = sized_funnel(hidden.shape, hidden.results[0], binding);
  const bool is_lone = binding.width() == 1;
  // With more inputs, the tiles of a plain product gain more than the funnel does.
  if (kernels == nullptr || funnel.input_count > 8 ||
      !(is_lone ? LoneFunnel<T>::pays(*kernels, funnel) && !is_padded(hidden.inputs[0], binding)
                : kernels->passes_through(binding.samples))) {
    return nullptr;
  }
  auto lone = is_lone ? std::make_unique<LoneFunnel<T>>(*kernels, funnel) : nullptr;
  const auto at = addresses(binding, hidden.inputs[0], hidden.inputs[1], hidden.inputs[2],
                            output.inputs[1], output.inputs[2], activation.results[0],
                            activation.results.back(), output.results[0]);
  return instruction<T>([=, lone = std::move(lone)](Context<T>& context) mutable {
    funnel.inputs = at[0].outside_scan(context);
    funnel.matrix = at[1].outside_scan(context);
    funnel.bias = at[2].outside_scan(context);
    funnel.output_weights = at[3].outside_scan(context);
    funnel.output_bias = at[4].outside_scan(context);
    funnel.values = context.for_backward ? at[5].outside_scan(context) : nullptr;
    funnel.slopes = context.for_backward ? at[6].outside_scan(context) : nullptr;
    T* const outputs = at[7].outside_scan(context);
    lone ? (*lone)(funnel, outputs) : kernels->pass_through(funnel, outputs);
  });
}

template <class T>
std::unique_ptr<Instruction<T>> bind_funnel_gradient(const Operation& operation,
                                                     const Binding<T>& binding) {
  const auto& inputs = operation.inputs;
  const auto& results = operation.results;
  FunnelKernels<T>* kernels = kernels_of(operation.key, binding);
  kernels = kernels != nullptr && kernels->passes_back() ? kernels : nullptr;
  const auto at = addresses(binding, inputs[0], inputs[1], inputs[2], inputs[3], inputs[4],
                            results[0], results[1], results[2], results.back());
  return instruction<T>([=, has_matrix = results.size() == 4, width = binding.width(),
                         funnel = sized_funnel(operation.shape, inputs[2], binding)](
                            Context<T>& context) mutable {
    funnel.inputs = at[0].outside_scan(context);
    funnel.output_weights = at[1].outside_scan(context);
    funnel.values = at[2].outside_scan(context);
    funnel.slopes = at[4].outside_scan(context);
    const T* deltas = at[3].outside_scan(context);
    const FunnelGradient<T> gradient{.matrix = has_matrix ? at[8].outside_scan(context) : nullptr,
                                     .bias = at[7].outside_scan(context),
                                     .output_weights = at[5].outside_scan(context),
                                     .output_bias = at[6].outside_scan(context),
                                     .adds = context.pass->first > 0};
    if (kernels != nullptr) {
      kernels->pass_back(funnel, deltas, gradient);
    } else if (width > 1) {
      funnel_backward<Across::lanes>(funnel, deltas, gradient, width);
    } else {
      funnel_backward<Across::columns>(funnel, deltas, gradient, width);
    }
  });
}

template std::unique_ptr<Instruction<float>> bind_funnel(const Operation*, const Binding<float>&);
template std::unique_ptr<Instruction<double>> bind_funnel(const Operation*, const Binding<double>&);
template std::unique_ptr<Instruction<float>> bind_funnel_gradient(const Operation&,
                                                                  const Binding<float>&);
template std::unique_ptr<Instruction<double>> bind_funnel_gradient(const Operation&,
                                                                   const Binding<double>&);

}  // namespace trellis
