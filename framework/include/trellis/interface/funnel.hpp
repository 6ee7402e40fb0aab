#pragma once

#include <cstddef>

namespace trellis {

/// A hidden layer and the single output above it, in a pack of lanes. Most small networks end so,
/// and their time goes in moving numbers: taken together, the two layers keep them in registers.
/// The bits are those of the layers taken one by one.
template <class T>
struct Funnel {
  /// The samples that a forward pass works on at once; it needs at least as many.
  static constexpr std::size_t tile = 3;

  std::size_t samples;
  std::size_t input_count;
  std::size_t units;
  /// [sample][input][lane]
  const T* inputs;
  /// [input][unit][lane]
  const T* matrix;
  /// [unit][lane]; zeros where the layer has no bias.
  const T* bias;
  const T* output_weights;
  /// [lane]
  const T* output_bias;
  /// [sample][unit][lane]: the hidden units and their derivatives. Null if only outputs are wanted.
  T* values;
  T* slopes;
};

/// Where a funnel's gradient goes; a null part is left out.
template <class T>
struct FunnelGradient {
  T* matrix;
  T* bias;
  T* output_weights;
  T* output_bias;
  /// Whether to add to what is there.
  bool adds;
};

}  // namespace trellis
