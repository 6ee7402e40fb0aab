// SOAP (Vyas et al. 2024), as soap.py in nikhilvyas/SOAP: Adam in the eigenbases of Shampoo's
// preconditioners. Each axis of a tensor has a preconditioner L and a basis Q, and G is the
// gradient with that axis as its rows.
//   u = Adam's step for Qᵀ G, rotated back;   w ← (1 - lr weight_decay) (w - lr u)
//   L ← shampoo_beta L + (1 - shampoo_beta) G Gᵀ
// The first gradient only sets Q to L's eigenvectors. Every precondition_frequency steps, Q and
// Adam's v are sorted by diag(Qᵀ L Q), Q ← qr(L Q), and Adam's m moves to the new basis.
#include "moments.hpp"

using namespace trellis;

struct Soap {
  static constexpr auto help = "SOAP: AdamW in the eigenbases of Shampoo's preconditioners";
  static inline const std::tuple parameters{
      moments::lr(0.003),
      Real{"beta1", 0.95, "Decay rate of the gradient's running mean", below_one},
      Real{"beta2", 0.95, "Decay rate of the squared gradient's running mean", below_one},
      Real{"shampoo_beta",
           -1,
           "Decay rate of the preconditioners; `beta2` if negative",
           {.low = -1, .high = 1, .excludes_high = true}},
      moments::eps(),
      moments::decoupled_decay(0.01),
      Integer{"precondition_frequency", 10, "Steps between updates of the bases", at_least_one},
      Integer{"max_precond_dim", 10000, "Longer axes get no preconditioner", at_least_one},
      Flag{"merge_dims", false, "Join neighbouring axes while they fit in `max_precond_dim`"},
      Flag{"precondition_1d", false, "Also precondition biases and other vectors"},
      Flag{"normalize_grads", false, "Give each tensor's step a root mean square of 1"},
      Flag{"correct_bias", true, "Use Adam's bias correction"}};
  enum : std::size_t { mean, mean_square, direction, weight_state };
  static constexpr std::size_t run_state = 2;
  static constexpr std::size_t temporaries = 10;
  static constexpr auto& decouples_decay = moments::always;

  /// L and Q for each axis.
  static std::vector<StateMatrix> tensor_state(const WeightTensor& tensor,
                                               const Settings& settings) {
    const auto& shape = tensor.shape;
    const auto longest = static_cast<std::size_t>(settings.integer("max_precond_dim"));
    std::vector<StateMatrix> state;
    for (std::size_t first = 0, end = 0; first < shape.size(); first = end) {
      std::size_t size = shape[end++];
      while (settings.flag("merge_dims") && end < shape.size() && size * shape[end] <= longest) {
        size *= shape[end++];
      }
      if (size > 1 && size <= longest && (shape.size() > 1 || settings.flag("precondition_1d"))) {
        state.insert(state.end(), 2, {size, size, {first, end - first}});
      }
    }
    return state;
  }

  template <class V>
  void operator()(auto& step, V lr, V beta1, V beta2, V shampoo_beta, V eps, V decay,
                  std::int64_t frequency, std::int64_t, bool, bool, bool normalizes,
                  bool corrects_bias) const {
    const std::int64_t taken = step.number - 1;
    auto& [correction1, correction2] = step.state;
    moments::average(correction1, beta1, taken > 0);
    moments::average(correction2, beta2, taken > 0);
    const V memory = select(shampoo_beta < 0, beta2, shampoo_beta);
    for (const GroupTensor& tensor : step.tensors) {
      if (taken > 0) {
        step.update(tensor, [](V&, V g, V&, V&, V& u) { u = g; });
        rotate(step, tensor, direction, Way::into_bases);
        step.update(tensor, [=](V&, V, V& m, V& v, V& u) {
          moments::average(m, beta1, u);
          moments::average_square(v, beta2, u);
          u = m / (sqrt(v) + eps);
        });
        rotate(step, tensor, direction, Way::back);
        V rate = corrects_bias ? lr * sqrt(correction2) / correction1 : lr;
        if (normalizes) {
          const V squares = step.sum(tensor, [](V, V, V, V, V u) { return u * u; });
          rate /= 1e-30 + sqrt(squares / tensor.size);
        }
        step.update(tensor, [=](V& w, V, V&, V&, V& u) { w = (1 - lr * decay) * (w - rate * u); });
      }
      for_each_axis(step, tensor, [&](RowAxes axes, auto preconditioner, auto basis) {
        const auto g = step.gradient_of(tensor, axes);
        preconditioner.update([=](V& l, V gram) { moments::average(l, memory, gram); },
                              matmul(g, g.transposed()));
        if (taken == 0) {
          basis.assign(eigh(preconditioner).vectors);
        }
      });
      if (taken > 0 && taken % frequency == 0) {
        update_bases(step, tensor);
      }
    }
  }

 private:
  enum class Way { into_bases, back };

  static void for_each_axis(auto& step, const GroupTensor& tensor, auto visit) {
    for (std::size_t at = 0; at < tensor.state.size(); at += 2) {
      visit(tensor.state[at].axes, step.state_of(tensor, at), step.state_of(tensor, at + 1));
    }
  }

  [[gnu::noinline]] static void rotate(auto& step, const GroupTensor& tensor, std::size_t state,
                                       Way way) {
    for_each_axis(step, tensor, [&](RowAxes axes, auto, auto basis) {
      const auto x = step.weight_state_of(tensor, state, axes);
      x.assign(matmul(way == Way::back ? basis : basis.transposed(), x));
    });
  }

  [[gnu::noinline]] static void update_bases(auto& step, const GroupTensor& tensor) {
    rotate(step, tensor, mean, Way::back);
    for_each_axis(step, tensor, [&](RowAxes axes, auto preconditioner, auto basis) {
      const auto power = matmul(preconditioner, basis);
      const auto eigenvalues = column_sums(map(std::multiplies(), basis, power));
      const auto v = step.weight_state_of(tensor, mean_square, axes);
      v.assign(sort_rows(v, eigenvalues));
      basis.assign(qr(sort_rows(power.transposed(), eigenvalues).transposed()).q);
    });
    rotate(step, tensor, mean, Way::into_bases);
  }
};
TRELLIS_RULE(Soap, "soap")
