#pragma once

#include <algorithm>
#include <array>

#include <trellis/interface/funnel.hpp>
#include <trellis/simd/vec.hpp>

namespace trellis {

/// The forward pass for the vector of lanes at `lane`. `activate(x, keep)` returns the value, and
/// calls `keep(value, slope)` if they are wanted.
template <bool KeepsSlopes, class T, class Activate>
TRELLIS_INLINE void funnel_forward(const Funnel<T> funnel, std::size_t width, std::size_t lane,
                                   T* outputs, Activate activate) {
  constexpr std::size_t tile = Funnel<T>::tile;
  using Tile = Vec<T, tile>;
  const auto repeated = [](const T* from) { return Tile(Vec<T>::load(from)); };
  const std::size_t input_row = funnel.input_count * width;
  const std::size_t unit_row = funnel.units * width;
  for (std::size_t next = 0; next < funnel.samples; next += tile) {
    // The last tile overlaps the one before, and finds the same numbers again.
    const std::size_t first = std::min(next, funnel.samples - tile);
    const T* inputs = funnel.inputs + first * input_row + lane;
    const Tile first_input = Tile::load(inputs, input_row);
    Tile output = repeated(funnel.output_bias + lane);
    for (std::size_t unit = lane; unit < unit_row; unit += width) {
      const T* weight = funnel.matrix + unit;
      Tile sum = fma(first_input, repeated(weight), repeated(funnel.bias + unit));
      for (std::size_t input = width; input < input_row; input += width) {
        weight += unit_row;
        sum = fma(Tile::load(inputs + input, input_row), repeated(weight), sum);
      }
      const auto keep = [&](const Tile& value, const Tile& slope) {
        value.store(funnel.values + first * unit_row + unit, unit_row);
        if constexpr (KeepsSlopes) {
          slope.store(funnel.slopes + first * unit_row + unit, unit_row);
        }
      };
      output = fma(activate(sum, keep), repeated(funnel.output_weights + unit), output);
    }
    output.store(outputs + first * width + lane, width);
  }
}

/// The most inputs whose weights' gradient fits in registers beside the rest.
inline constexpr std::size_t most_funnel_inputs = 3;

namespace detail {

/// For `Units` units from `unit` on, and their weights from `Inputs` inputs.
template <class T, class SlopeOf, std::size_t Inputs, std::size_t Units>
TRELLIS_INLINE void funnel_backward_tile(const Funnel<T>& funnel, const T* deltas,
                                         const FunnelGradient<T>& gradient, std::size_t width,
                                         std::size_t lane, std::size_t unit) {
  using Tile = Vec<T, Units>;
  const std::size_t unit_row = funnel.units * width;
  const std::size_t column = unit * width + lane;
  const auto so_far = [&](const T* part, std::size_t row) {
    return gradient.adds && part != nullptr ? Tile::load(part + row * unit_row + column, width)
                                            : Tile(0);
  };
  const Tile output_weights = Tile::load(funnel.output_weights + column, width);
  Tile of_output = so_far(gradient.output_weights, 0);
  Tile of_bias = so_far(gradient.bias, 0);
  // Every tile sums the output's bias, as the addition is free here, and the first one stores it.
  const bool owns_output_bias = unit == 0 && gradient.output_bias != nullptr;
  Vec<T> of_output_bias =
      owns_output_bias && gradient.adds ? Vec<T>::load(gradient.output_bias + lane) : 0;
  std::array<Tile, Inputs> of_matrix;
  TRELLIS_UNROLL
  for (std::size_t input = 0; input != Inputs; ++input) {
    of_matrix[input] = so_far(gradient.matrix, input);
  }
  for (std::size_t sample = 0; sample < funnel.samples; ++sample) {
    const std::size_t place = sample * unit_row + column;
    const T* output_delta = deltas + sample * width + lane;
    const Tile above(Vec<T>::load(output_delta));
    of_output_bias += Vec<T>::load(output_delta);
    const Tile value = Tile::load(funnel.values + place, width);
    of_output = fma(above, value, of_output);
    Tile slope;
    if constexpr (std::is_void_v<SlopeOf>) {
      slope = Tile::load(funnel.slopes + place, width);
    } else {
      slope = SlopeOf{}(value);
    }
    const Tile delta = fma(above, output_weights, 0) * slope;
    of_bias += delta;
    TRELLIS_UNROLL
    for (std::size_t input = 0; input != Inputs; ++input) {
      const Tile below(Vec<T>::load(funnel.inputs + (sample * Inputs + input) * width + lane));
      of_matrix[input] = fma(below, delta, of_matrix[input]);
    }
    if constexpr (Inputs == 0) {
      delta.store(funnel.slopes + place, width);
    }
  }
  if (owns_output_bias) {
    of_output_bias.store(gradient.output_bias + lane);
  }
  of_output.store(gradient.output_weights + column, width);
  if (gradient.bias != nullptr) {
    of_bias.store(gradient.bias + column, width);
  }
  TRELLIS_UNROLL
  for (std::size_t input = 0; input != Inputs; ++input) {
    of_matrix[input].store(gradient.matrix + input * unit_row + column, width);
  }
}

template <class T, class SlopeOf, std::size_t Inputs>
[[gnu::noinline]] TRELLIS_KERNEL void funnel_backward_for(const Funnel<T> funnel, const T* deltas,
                                                          const FunnelGradient<T> gradient,
                                                          std::size_t width) {
  for (std::size_t lane = 0; lane < width; lane += vector_width<T>) {
    for (std::size_t unit = 0; unit + 2 <= funnel.units; unit += 2) {
      funnel_backward_tile<T, SlopeOf, Inputs, 2>(funnel, deltas, gradient, width, lane, unit);
    }
    if (funnel.units % 2 == 1) {
      funnel_backward_tile<T, SlopeOf, Inputs, 1>(funnel, deltas, gradient, width, lane,
                                                  funnel.units - 1);
    }
  }
}

}  // namespace detail

/// The gradient from the output's `deltas`. Without `gradient.matrix`, the hidden units' deltas
/// take the place of their slopes. A `SlopeOf` finds the slopes from the values.
template <class SlopeOf = void, class T>
void funnel_backward(const Funnel<T>& funnel, const T* deltas, const FunnelGradient<T>& gradient,
                     std::size_t width) {
  constexpr std::array<decltype(&detail::funnel_backward_for<T, SlopeOf, 0>),
                       most_funnel_inputs + 1>
      kernels{
          detail::funnel_backward_for<T, SlopeOf, 0>, detail::funnel_backward_for<T, SlopeOf, 1>,
          detail::funnel_backward_for<T, SlopeOf, 2>, detail::funnel_backward_for<T, SlopeOf, 3>};
  kernels[gradient.matrix == nullptr ? 0 : funnel.input_count](funnel, deltas, gradient, width);
}

}  // namespace trellis
