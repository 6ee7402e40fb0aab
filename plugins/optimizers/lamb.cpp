// LAMB (You et al. 2020), as optax.lamb. With Adam's m and v, for each tensor at step t:
//   u = (m / (1 - beta1^t)) / (√(v / (1 - beta2^t)) + eps) + weight_decay w
//   w ← w - lr u ‖w‖ / ‖u‖,  without that ratio if either norm is 0
#include "moments.hpp"

using namespace trellis;

struct Lamb {
  static constexpr auto help = "Adam whose step for each tensor is in proportion to its norm";
  static inline const std::tuple parameters{
      moments::lr(0.001), moments::beta1(), moments::beta2(), moments::eps(1e-6),
      Real{"weight_decay", 0, "Add this multiple of the weights to Adam's step", non_negative}};
  static constexpr std::size_t weight_state = 3;
  static constexpr std::size_t run_state = 2;

  template <class V>
  void operator()(auto& step, V lr, V beta1, V beta2, V eps, V decay) const {
    const moments::AdamStep<V> adam(step.state, -1, beta1, beta2, eps);
    for (const GroupTensor& tensor : step.tensors) {
      step.update(tensor, [=](V& w, V g, V& m, V& v, V& u) {
        adam.observe(g, m, v);
        u = adam.moved(decay * w, m, v);
      });
      const V size = sqrt(step.sum(tensor, [](V w, V /*g*/) { return w * w; }));
      const V length =
          sqrt(step.sum(tensor, [](V /*w*/, V /*g*/, V /*m*/, V /*v*/, V u) { return u * u; }));
      const V rate = lr * select(size == 0 || length == 0, 1, size / length);
      step.update(tensor, [=](V& w, V /*g*/, V& /*m*/, V& /*v*/, V& u) { w = fma(-rate, u, w); });
    }
  }
};
TRELLIS_RULE(Lamb, "lamb")
