#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

template <class T>
class Activation {
 public:
  virtual ~Activation() = default;

  /// Replaces `values`, which are [element][lane], by their activations, and writes the derivatives
  /// to `slopes` unless it is null. Both are aligned, and are overwritten to the end of a vector.
  virtual void apply(T* values, T* slopes, std::size_t elements) = 0;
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
