// Muon (Jordan et al. 2024), as torch.optim.Muon but without its rounding to bfloat16. For a
// matrix:
//   m ← momentum m + (1 - momentum) g,   X = momentum m + (1 - momentum) g, or m without nesterov
//   X ← X / max(‖X‖, eps),  and then ns_steps times  X ← X (a + b XᵀX + c (XᵀX)²)
//   W ← (1 - lr weight_decay) W - lr s X,  where s follows from the matrix's shape
// All other weights take a step of Adam with its defaults and the same lr.
#include <cmath>

#include "moments.hpp"

using namespace trellis;

struct Muon {
  static constexpr auto help =
      "Muon: updates each weight matrix by its orthogonalised momentum, and biases by Adam";
  static inline const std::tuple parameters{
      moments::lr(0.001),
      Real{"weight_decay", 0.1, "Decoupled weight decay of the matrices", non_negative},
      Real{"momentum", 0.95, "Decay rate of the gradient's running mean", below_one},
      Flag{"nesterov", true, "Use Nesterov momentum"},
      Integer{"ns_steps", 5, "Newton-Schulz iterations", Range{.low = 0, .high = 99}},
      Real{"eps", 1e-7, "A lower bound on the norm by which a matrix is divided", positive},
      Choice{"adjust_lr_fn",
             {"original", "match_rms_adamw"},
             "Multiplies a matrix's rate by √max(1, outputs / inputs), or by 0.2 √max(outputs, "
             "inputs)"}};
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 2;
  static constexpr std::size_t temporaries = 4;

  static bool decouples_decay(const Settings&, const GroupTensor& tensor) {
    return tensor.is_matrix;
  }

  template <class V>
  void operator()(auto& step, V lr, V decay, V momentum, bool nesterov, std::int64_t ns_steps,
                  V eps, const std::string& adjustment) const {
    const moments::AdamStep<V> adam(step.state, lr, 0.9, 0.999, 1e-8);
    const V ahead = nesterov ? momentum : 1;
    const V kept = 1 - lr * decay;
    for (const GroupTensor& tensor : step.tensors) {
      if (!tensor.is_matrix) {
        step.update(tensor, [=](V& w, V g, V& m, V& v) {
          adam.observe(g, m, v);
          w = adam.moved(w, m, v);
        });
        continue;
      }
      // A matrix has no mean square, so X takes its place.
      step.update(tensor, [=](V& /*w*/, V g, V& m, V& x) {
        moments::average(m, momentum, g);
        x = fma(ahead, m, (1 - ahead) * g);
      });
      const V norm = sqrt(step.sum(tensor, [](V /*w*/, V /*g*/, V /*m*/, V x) { return x * x; }));
      V scale = select(norm > 0, 1 / at_least(norm, eps), 0);
      const std::size_t outputs = tensor.shape[0];
      const std::size_t inputs = tensor.size / outputs;
      if (inputs == 1 || outputs == 1) {
        scale = stretch(norm, scale, ns_steps);
      } else {
        const auto x = step.weight_state_of(tensor, 1);
        orthogonalise(outputs > inputs ? x : x.transposed(), std::exchange(scale, 1), ns_steps);
      }
      const auto longer = static_cast<double>(std::max(inputs, outputs));
      const V rate =
          lr * scale *
          (adjustment == "original" ? std::sqrt(longer / inputs) : 0.2 * std::sqrt(longer));
      step.update(tensor, [=](V& w, V /*g*/, V& /*m*/, V& x) { w = fma(-rate, x, kept * w); });
    }
  }

 private:
  static constexpr double a = 3.4445;
  static constexpr double b = -4.775;
  static constexpr double c = 2.0315;

  /// For a single row or column, XᵀX is a number, and the iteration only changes the `scale`.
  template <class V>
  static V stretch(const V& norm, V scale, std::int64_t iterations) {
    for (; iterations > 0; --iterations) {
      const V gram = square(scale * norm);
      scale *= fma(fma(gram, c, b), gram, a);
    }
    return scale;
  }

  template <class T, class V>
  [[gnu::noinline]] TRELLIS_KERNEL static void orthogonalise(const LaneMatrix<T>& tall,
                                                             const V& scale,
                                                             std::int64_t iterations) {
    auto x = map([=](V element) { return element * scale; }, tall);
    for (; iterations > 0; --iterations) {
      const auto gram = matmul(x.transposed(), x);
      const auto factor = matmul(gram, gram);
      factor.update([](V& squared, V plain) { squared = fma(squared, c, b * plain); }, gram);
      factor.diagonal().update([](V& element) { element += a; });
      x = matmul(x, factor);
    }
    tall.assign(x);
  }
};
TRELLIS_RULE(Muon, "muon")
