// A hidden layer and the single output above it, taken together; see `Funnel`.
#include <trellis/simd/funnel.hpp>

#include "kernels/instruction.hpp"

namespace trellis {
namespace {

template <class T>
FunnelKernels<T>* kernels_of(const std::string& activation, const Binding<T>& binding) {
  return binding.width() > 1
             ? dynamic_cast<FunnelKernels<T>*>(binding.activations.at(activation).get())
             : nullptr;
}

/// `shape` is that of the hidden layer's product.
template <class T>
Funnel<T> sized_funnel(const Shape& shape, const View& units, const Binding<T>& binding) {
  return {.samples = static_cast<std::size_t>(binding.samples),
          .input_count = static_cast<std::size_t>(shape[1]),
          .units = static_cast<std::size_t>(shape[0]),
          .pitch = static_cast<std::size_t>(binding.memory.padded(units.array, shape[0]))};
}

template <class T, class... Views>
auto addresses(const Binding<T>& binding, const Views&... views) {
  return std::array{binding.address(views)...};
}

}  // namespace

template <class T>
std::unique_ptr<Instruction<T>> bind_funnel(const Operation* first, const Binding<T>& binding) {
  const Operation& hidden = first[0];
  const Operation& activation = first[1];
  const Operation& output = first[2];
  FunnelKernels<T>* kernels = kernels_of(activation.key, binding);
  // With more inputs, the tiles of a plain product gain more than the funnel does.
  if (kernels == nullptr || hidden.shape[1] > 8 || !kernels->passes_through(binding.samples)) {
    return nullptr;
  }
  const auto at = addresses(binding, hidden.inputs[0], hidden.inputs[1], hidden.inputs[2],
                            output.inputs[1], output.inputs[2], activation.results[0],
                            activation.results.back(), output.results[0]);
  return instruction<T>([=, funnel = sized_funnel(hidden.shape, hidden.results[0], binding)](
                            Context<T>& context) mutable {
    funnel.inputs = at[0].outside_scan(context);
    funnel.matrix = at[1].outside_scan(context);
    funnel.bias = at[2].outside_scan(context);
    funnel.output_weights = at[3].outside_scan(context);
    funnel.output_bias = at[4].outside_scan(context);
    funnel.values = context.for_backward ? at[5].outside_scan(context) : nullptr;
    funnel.slopes = context.for_backward ? at[6].outside_scan(context) : nullptr;
    kernels->pass_through(funnel, at[7].outside_scan(context));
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
