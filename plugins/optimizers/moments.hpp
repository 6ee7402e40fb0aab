#pragma once

#include <trellis/rule.hpp>

/// What Adam and its kin have in common.
namespace moments {

inline trellis::Real lr(double rate) {
  return {"lr", rate, "Learning rate", trellis::non_negative};
}
inline trellis::Real beta1() {
  return {"beta1", 0.9, "Decay rate of the gradient's running mean", trellis::below_one};
}
inline trellis::Real beta2() {
  return {"beta2", 0.999, "Decay rate of the squared gradient's running mean", trellis::below_one};
}
inline trellis::Real eps(double size = 1e-8) {
  return {"eps", size, "Added to the denominator for numerical stability", trellis::positive};
}
inline trellis::Flag amsgrad() {
  return {"amsgrad", false,
          "Use the AMSGrad variant, which divides by the largest second moment so far"};
}
inline trellis::Real decoupled_decay(double decay) {
  return {"weight_decay", decay,
          "Decoupled weight decay: each step multiplies the weights by 1 - `lr` times this",
          trellis::non_negative};
}

/// For a rule's `decouples_decay`: of every tensor, or where `decay_parameters` say so.
inline bool always(const trellis::Settings& /*settings*/, const trellis::GroupTensor& /*tensor*/) {
  return true;
}
inline bool if_asked(const trellis::Settings& settings, const trellis::GroupTensor& /*tensor*/) {
  return settings.flag("decoupled_weight_decay");
}

/// mean ← decay mean + (1 - decay) value. Averaging 1 from 0 gives the correction 1 - decay^t.
template <class V>
void average(V& mean, const V& decay, const std::type_identity_t<V>& value) {
  mean = fma(decay, mean, (1 - decay) * value);
}
template <class V>
void average_square(V& mean, const V& decay, const V& value) {
  mean = fma(decay, mean, (1 - decay) * value * value);
}

/// One step of Adam. Making it advances the `corrections` 1 - beta^t.
template <class V>
struct AdamStep {
  AdamStep(std::array<V, 2>& corrections, const V& lr, const V& decay1, const V& decay2,
           const V& added)
      : beta1(decay1), beta2(decay2), eps(added) {
    average(corrections[0], beta1, 1);
    average(corrections[1], beta2, 1);
    rate = lr / corrections[0];
    unbias = 1 / sqrt(corrections[1]);
  }

  void observe(const V& g, V& m, V& v) const {
    average(m, beta1, g);
    average_square(v, beta2, g);
  }
  [[nodiscard]] V moved(const V& w, const V& m, const V& v) const {
    return fma(-rate, m / fma(sqrt(v), unbias, eps), w);
  }

  /// Moves every weight w from `decayed(w)`.
  void apply(auto& step, bool amsgrad, auto decayed) const {
    if (amsgrad) {
      step.update([*this, decayed](V& w, V g, V& m, V& v, V& largest) {
        observe(g, m, v);
        largest = at_least(v, largest);
        w = moved(decayed(w), m, largest);
      });
    } else {
      step.update([*this, decayed](V& w, V g, V& m, V& v) {
        observe(g, m, v);
        w = moved(decayed(w), m, v);
      });
    }
  }

  V beta1;
  V beta2;
  V eps;
  V rate;
  V unbias;
};

/// Weight decay for the rules that offer both kinds.
template <class V>
struct Decay {
  Decay(const V& lr, const V& decay, bool is_decoupled)
      : coupled(is_decoupled ? 0 : decay), kept(is_decoupled ? 1 - lr * decay : 1) {}

  void operator()(V& w, V& g) const {
    g = fma(coupled, w, g);
    w *= kept;
  }

  V coupled;
  V kept;
};
inline auto decay_parameters() {
  return std::tuple{
      trellis::Real{"weight_decay", 0, "Add this multiple of the weights to the gradient",
                    trellis::non_negative},
      trellis::Flag{"decoupled_weight_decay", false,
                    "Decouple the weight decay from the gradient, as `adamw` does"}};
}

}  // namespace moments
