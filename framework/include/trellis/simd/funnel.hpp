#pragma once

#include <algorithm>
#include <array>

#include <trellis/interface/funnel.hpp>
#include <trellis/simd/across.hpp>

namespace trellis {

namespace detail {

/// For `Registers` of units from `column` on, of which a lone run keeps `kept`, and their weights
/// from `Inputs` inputs.
template <class T, Across Way, class SlopeOf, std::size_t Inputs, std::size_t Registers>
TRELLIS_INLINE void funnel_backward_tile(const Funnel<T>& funnel, const T* deltas,
                                         const FunnelGradient<T>& gradient, std::size_t width,
                                         std::size_t lane, std::size_t column, std::size_t kept) {
  using Tile = Vec<T, Registers>;
  const std::size_t stride = Way == Across::lanes ? width : vector_width<T>;
  const std::size_t unit_row = funnel.units * width;
  const auto so_far = [&](const T* part) {
    return gradient.adds ? Tile::load(part + column, stride) : Tile(0);
  };
  const auto of_sample = [&](const T* numbers, std::size_t index) {
    return load_across<Way>(numbers + index * width + lane);
  };
  const Tile output_weights = Tile::load(funnel.output_weights + column, stride);
  Tile of_output = so_far(gradient.output_weights);
  Tile of_bias = so_far(gradient.bias);
  // Every tile sums the output's bias, as the addition is free here, and the first one stores it.
  const bool is_first = column == lane;
  Vec<T> of_output_bias =
      is_first && gradient.adds ? load_across<Way>(gradient.output_bias + lane) : 0;
  std::array<Tile, Inputs> of_matrix;
  TRELLIS_UNROLL
  for (std::size_t input = 0; input != Inputs; ++input) {
    of_matrix[input] = so_far(gradient.matrix + input * unit_row);
  }
  std::size_t sample = 0;
  do {
    const std::size_t place = sample * funnel.pitch * width + column;
    const Tile above(of_sample(deltas, sample));
    of_output_bias += of_sample(deltas, sample);
    const Tile value = Tile::load(funnel.values + place, stride);
    of_output = fma(above, value, of_output);
    Tile slope;
    if constexpr (std::is_void_v<SlopeOf>) {
      slope = Tile::load(funnel.slopes + place, stride);
    } else {
      slope = SlopeOf{}(value);
    }
    const Tile delta = fma(above, output_weights, 0) * slope;
    of_bias += delta;
    TRELLIS_UNROLL
    for (std::size_t input = 0; input != Inputs; ++input) {
      of_matrix[input] =
          fma(Tile(of_sample(funnel.inputs, sample * Inputs + input)), delta, of_matrix[input]);
    }
    if constexpr (Inputs == 0) {
      delta.store(funnel.slopes + place, stride);
    }
  } while (++sample < funnel.samples);
  const auto keep = [&](const Tile& sum, T* part) {
    Way == Across::columns&& kept < Tile::size ? sum.store_first(part + column, kept)
                                               : sum.store(part + column, stride);
  };
  if (is_first) {
    Way == Across::lanes ? of_output_bias.store(gradient.output_bias + lane)
                         : of_output_bias.store_first(gradient.output_bias, 1);
  }
  keep(of_output, gradient.output_weights);
  keep(of_bias, gradient.bias);
  TRELLIS_UNROLL
  for (std::size_t input = 0; input != Inputs; ++input) {
    keep(of_matrix[input], gradient.matrix + input * unit_row);
  }
}

template <class T, Across Way, class SlopeOf, std::size_t Inputs, std::size_t Registers>
TRELLIS_INLINE void funnel_backward_tiles(const Funnel<T>& funnel, const T* deltas,
                                          const FunnelGradient<T>& gradient, std::size_t width) {
  constexpr std::size_t units_each = Way == Across::lanes ? 1 : vector_width<T>;
  std::size_t unit = 0;
  const auto cover = [&]<std::size_t Size>() {
    for (; unit + Size * units_each <= funnel.pitch; unit += Size * units_each) {
      for (std::size_t lane = 0; lane < width; lane += vector_width<T>) {
        funnel_backward_tile<T, Way, SlopeOf, Inputs, Size>(
            funnel, deltas, gradient, width, lane, unit * width + lane, funnel.units - unit);
      }
    }
  };
  cover.template operator()<Registers>();
  if constexpr (Registers > 1) {
    cover.template operator()<1>();
  }
}

template <class T, Across Way, class SlopeOf, std::size_t Inputs>
[[gnu::noinline]] TRELLIS_KERNEL void funnel_backward_for(const Funnel<T>& given, const T* deltas,
                                                          const FunnelGradient<T>& parts,
                                                          std::size_t width) {
  // Copies, which no store can change.
  const Funnel<T> funnel = given;
  const FunnelGradient<T> gradient = parts;
  if constexpr (Way == Across::columns) {
    funnel_backward_tiles<T, Way, SlopeOf, Inputs, 2>(funnel, deltas, gradient, 1);
  } else if (funnel.samples == 1 && !gradient.adds) {
    // The same code, which for online training compiles to a plain stream.
    funnel_backward_tiles<T, Way, SlopeOf, Inputs, 1>(funnel, deltas, gradient, width);
  } else {
    funnel_backward_tiles<T, Way, SlopeOf, Inputs, 2>(funnel, deltas, gradient, width);
  }
}

}  // namespace detail

/// A forward pass works on several registers at once, to hide a formula's latency: one vector of
/// lanes for several samples or, in a wide pack, several vectors of lanes for one sample.
inline constexpr std::size_t funnel_samples = 3;
inline constexpr std::size_t funnel_vectors = 4;

/// The forward pass for the `Lanes` from `lane` on, which needs at least `Samples` samples.
/// `activate(x, keep)` returns the value, and calls `keep(value, slope)` if they are wanted.
/// `Across::columns` is for a lone run, whose lanes are samples that share the weights.
template <Across Way, class Lanes, std::size_t Samples, bool KeepsSlopes, class T, class Activate>
TRELLIS_INLINE void funnel_forward(const Funnel<T>& funnel, std::size_t width, std::size_t lane,
                                   T* outputs, Activate activate) {
  using Tile = std::conditional_t<Samples == 1, Lanes, Vec<T, Samples>>;
  const auto weight_at = [&](const T* weights, std::size_t place) {
    return Way == Across::lanes ? Tile(Lanes::load(weights + place)) : Tile(weights[place / width]);
  };
  const auto stride = [](std::size_t row) { return Samples == 1 ? vector_width<T> : row; };
  const std::size_t input_row = funnel.input_count * width;
  const std::size_t unit_row = funnel.units * width;
  for (std::size_t next = 0; next < funnel.samples; next += Samples) {
    // The last tile overlaps the one before, and finds the same numbers again.
    const std::size_t first = std::min(next, funnel.samples - Samples);
    const T* inputs = funnel.inputs + first * input_row + lane;
    Tile output = weight_at(funnel.output_bias, lane);
    constexpr bool keeps_input =
        vector_registers >= 32 && Tile::size < funnel_vectors * vector_width<T>;
    const Tile kept_input = Tile::load(inputs, stride(input_row));
    std::size_t unit = lane;
    do {
      std::size_t weight = unit;
      const Tile x = keeps_input ? kept_input : Tile::load(inputs, stride(input_row));
      Tile sum = fma(x, weight_at(funnel.matrix, weight), weight_at(funnel.bias, unit));
      for (std::size_t input = width; input < input_row; input += width) [[unlikely]] {
        weight += unit_row;
        sum = fma(Tile::load(inputs + input, stride(input_row)), weight_at(funnel.matrix, weight),
                  sum);
      }
      const auto keep = [&](const Tile& value, const Tile& slope) {
        value.store(funnel.values + first * unit_row + unit, stride(unit_row));
        if constexpr (KeepsSlopes) {
          slope.store(funnel.slopes + first * unit_row + unit, stride(unit_row));
        }
      };
      output = fma(activate(sum, keep), weight_at(funnel.output_weights, unit), output);
    } while ((unit += width) < unit_row);
    output.store(outputs + first * width + lane, stride(width));
  }
}

/// The gradient from the output's `deltas`. Without `gradient.matrix`, the hidden units' deltas
/// take the place of their slopes. A `SlopeOf` finds the slopes from the values.
template <Across Way, class SlopeOf = void, class T>
void funnel_backward(const Funnel<T>& funnel, const T* deltas, const FunnelGradient<T>& gradient,
                     std::size_t width) {
  using detail::funnel_backward_for;
  static constexpr std::array<decltype(&funnel_backward_for<T, Way, SlopeOf, 0>),
                              most_funnel_inputs + 1>
      kernels{funnel_backward_for<T, Way, SlopeOf, 0>, funnel_backward_for<T, Way, SlopeOf, 1>,
              funnel_backward_for<T, Way, SlopeOf, 2>, funnel_backward_for<T, Way, SlopeOf, 3>};
  kernels[gradient.matrix == nullptr ? 0 : funnel.input_count](funnel, deltas, gradient, width);
}

}  // namespace trellis
