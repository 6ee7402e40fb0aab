#pragma once

#include <trellis/interface/formula.hpp>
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

/// `learn` and `learn_each`.
Parameters learning_parameters();

class ActivationPlugin : public Factory<Activation> {
 public:
  static constexpr Kind kind = Kind::activation;

  /// Throws an InputError for settings that their declarations cannot rule out.
  virtual void check(const Settings& /*settings*/) const {}
  /// The activation as a formula of x and of its real parameters, in their declared order. One that
  /// declares the `learning_parameters` must have it.
  [[nodiscard]] virtual std::shared_ptr<const MapFormula> map_formula(
      const Settings& settings) const = 0;
  /// Its value at the term `x`.
  [[nodiscard]] virtual Term trace(const Settings& /*settings*/, const Term& /*x*/) const {
    throw Untraceable();
  }

  bool has_gradient = true;
  /// Whether it changes nothing, so that a model may leave it out.
  bool is_identity = false;
};

}  // namespace trellis
