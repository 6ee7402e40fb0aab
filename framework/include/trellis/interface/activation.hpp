#pragma once

#include <trellis/interface/funnel.hpp>
#include <trellis/interface/pack.hpp>

namespace trellis {

template <class T>
class Activation {
 public:
  virtual ~Activation() = default;

  /// Replaces `values`, which are [element][lane], by their activations, and writes the derivatives
  /// to `slopes` unless it is null. Both are aligned, and are overwritten to the end of a vector.
  virtual void apply(T* values, T* slopes, std::size_t elements) = 0;
  /// For a pack of several lanes: writes the funnel's `outputs`, [sample][lane]; or returns false
  /// to leave that to the model.
  virtual bool pass_through(const Funnel<T>& /*funnel*/, T* /*outputs*/) { return false; }
  /// Whether `pass_through` leaves the slopes unwritten; only `pass_back` can then go on from it.
  [[nodiscard]] virtual bool passes_back() const { return false; }
  virtual void pass_back(const Funnel<T>& /*funnel*/, const T* /*deltas*/,
                         const FunnelGradient<T>& /*gradient*/) {}
};

class ActivationPlugin : public Factory<Activation> {
 public:
  static constexpr Kind kind = Kind::activation;

  /// Throws an InputError for settings that their declarations cannot rule out.
  virtual void check(const Settings& /*settings*/) const {}

  bool has_gradient = true;
  /// Whether it changes nothing, so that a model may leave it out.
  bool is_identity = false;
};

}  // namespace trellis
