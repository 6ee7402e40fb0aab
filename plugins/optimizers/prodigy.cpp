// Prodigy (Mishchenko and Defazio 2024), as optax.contrib.prodigy. It estimates the distance d from
// the first weights w₀ to a solution. At step t, with rate = d lr √(1 - beta2^t) / (1 - beta1^t):
//   m and v are Adam's, of d g
//   s ← beta3 s + (d / d₀) rate g,   r ← beta3 r + (d / d₀) rate g·(w₀ - w)
//   d ← max(d, estim_lr_coef r / ‖s‖₁)
//   w ← (1 - rate weight_decay) w - rate m / (√v + d eps)
#include "moments.hpp"

using namespace trellis;

struct Prodigy {
  static constexpr auto help = "AdamW that estimates its own learning rate";
  static inline const std::tuple parameters{
      Real{"lr", 1, "Multiplies the estimated rate", non_negative},
      moments::beta1(),
      moments::beta2(),
      Real{"beta3", no_default, "Decay of the estimate's sums; by default √`beta2`", below_one},
      moments::eps(),
      Real{"estim_lr0", 1e-6, "The first estimate", positive},
      Real{"estim_lr_coef", 1, "Multiplies each new estimate", positive},
      Real{"weight_decay", 0, "Each step shrinks the weights by the rate times this share",
           non_negative},
      Flag{"safeguard_warmup", false,
           "Leave `lr` out of the estimate's divisor, as a warm-up needs"},
      decay_parameter()};  // its own, so that one estimate covers matrices and biases
  static constexpr std::size_t weight_state = 4;
  static constexpr std::size_t run_state = 4;
  static constexpr std::array trajectories{"estimated_lr"};

  void start(auto& step, auto, auto, auto, auto, auto, auto first_estimate, auto, auto, bool,
             const std::string&) const {
    step.state[0] = first_estimate;
    step.update([](auto& w, auto /*g*/, auto& first) { first = w; });
  }

  template <class V>
  void operator()(auto& step, V lr, V beta1, V beta2, V beta3, V eps, V first_estimate,
                  V coefficient, V decay, bool is_safeguarded, const std::string& decayed) const {
    auto& [estimate, progress, correction1, correction2] = step.state;
    moments::average(correction1, beta1, 1);
    moments::average(correction2, beta2, 1);
    beta3 = select(is_nan(beta3), sqrt(beta2), beta3);
    const V d = estimate;
    const V rate = d * lr * sqrt(correction2) / correction1;
    const V share = d / first_estimate * (is_safeguarded ? d : rate);
    step.update([=](V& /*w*/, V g, V& /*first*/, V& s, V& m, V& v) {
      s = fma(beta3, s, share * g);
      moments::average(m, beta1, d * g);
      moments::average_square(v, beta2, d * g);
    });
    progress = fma(beta3, progress, d / first_estimate * rate * step.sum([](V w, V g, V first) {
      return g * (first - w);
    }));
    const V total = step.sum([](V /*w*/, V /*g*/, V /*first*/, V s) { return abs(s); });
    estimate = select(total > 0, max(d, coefficient * progress / total), d);
    const auto moved = [&, least = estimate * eps](V by) {
      return [=](V& w, V /*g*/, V& /*first*/, V& /*s*/, V& m, V& v) {
        w = fma(-rate, fma(by, w, m / (sqrt(v) + least)), w);
      };
    };
    if (std::string_view(decayed) == "all") {
      return step.update(moved(decay));
    }
    for (const auto& tensor : step.tensors) {
      step.update(tensor, moved(is_decayed(tensor, decayed) ? decay : 0));
    }
  }
};
TRELLIS_RULE(Prodigy, "prodigy")
