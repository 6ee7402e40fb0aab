// Hebb's rule (1949), for J pairs of N inputs:
//   an associator:       W = C Σ y xᵀ, with C = 1 or 1 / J
//   a recurrent memory:  W = (Σ ξ ξᵀ - J I) / N
#include <trellis/lanes.hpp>

#include "storage.hpp"

using namespace trellis;

template <class T>
class Hebb final : public Storage<T> {
 public:
  static constexpr auto help = "Stores patterns as the sum of their outer products";
  static inline const Parameters parameters{
      Flag{"average", false, "Divide by the number of pairs"}.when("model.type",
                                                                   {"linear_associator"}),
      diagonal_parameter().when("model.type", {"hopfield"}),
      epochs_parameter(Storage<T>::usual_sweeps)};

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require(problem, model, associative_memory);
    if (offers(model, Recall<T>::offer_name)) {
      return Storage<T>::plan(problem, model);
    }
    return {.epochs = std::min<std::int64_t>(problem.settings.integer("train.epochs"), 1),
            .epoch_cost = model.pass_cost,
            .lanes = 1};
  }

  explicit Hebb(const TrainingPack<T>& pack)
      : Storage<T>(pack), is_recurrent_(offers(*pack.plan, Recall<T>::offer_name)) {}

  void start(const State<T>& state) override {
    if (is_recurrent_) {
      Storage<T>::start(state);
    }
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    if (is_recurrent_) {
      return Storage<T>::epoch(state, done, active);
    }
    store(state.weights);
    return {.converged = active, .why_converged = "the pairs are stored"};
  }

 private:
  void store(T* weights) override {
    const Samples<T>& pairs = this->patterns_;
    this->sum_outer_products(pairs.inputs.data(), pairs.targets.data(), pairs.rows, weights);
    const bool averages = this->pack_.settings.flag("average");
    const Vec<T> divisor = static_cast<T>(is_recurrent_ ? this->units_ : averages ? pairs.rows : 1);
    LaneGroup<T>(1, 0).for_each(
        this->pack_.plan->weights, [&](Vec<T>& weight) { weight /= divisor; }, weights);
  }

  bool is_recurrent_;
};
TRELLIS_SOLVER(Hebb, "hebb")
