#pragma once

#include <cstddef>

namespace trellis {

/// A hidden layer and the single output above it. Most small networks end so,
/// and their time goes in moving numbers: taken together, the two layers keep them in registers.
/// The bits are those of the layers taken one by one.
template <class T>
struct Funnel {
  std::size_t samples;
  std::size_t input_count;
  std::size_t units;
  /// The elements from one sample to the next in `values` and `slopes`: `units`, which a pack of
  /// one lane rounds up to whole vectors.
  std::size_t pitch;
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

/// Where a funnel's gradient goes. Only `matrix` may be null.
template <class T>
struct FunnelGradient {
  T* matrix;
  T* bias;
  T* output_weights;
  T* output_bias;
  /// Whether to add to what is there.
  bool adds;
};

/// A funnel's loops with an activation's formula compiled into them. The SDK gives every formula
/// this second face, which a network finds by `dynamic_cast`.
template <class T>
class FunnelKernels {
 public:
  virtual ~FunnelKernels() = default;

  /// For a lone run, `pass_through` takes this many samples as the lanes of a single one.
  [[nodiscard]] virtual std::size_t lone_samples() const = 0;
  /// Whether `pass_through` can take so few samples of a pack.
  [[nodiscard]] virtual bool passes_through(std::size_t samples) const = 0;
  /// Writes the funnel's `outputs`, [sample][lane].
  virtual void pass_through(const Funnel<T>& funnel, T* outputs) = 0;
  /// Whether `pass_through` leaves the slopes unwritten; only `pass_back` can then go on from it.
  [[nodiscard]] virtual bool passes_back() const = 0;
  virtual void pass_back(const Funnel<T>& funnel, const T* deltas,
                         const FunnelGradient<T>& gradient) = 0;
};

/// The most inputs whose weights' gradient fits in registers beside the rest.
inline constexpr std::size_t most_funnel_inputs = 3;

}  // namespace trellis
