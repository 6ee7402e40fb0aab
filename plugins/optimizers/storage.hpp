#pragma once

#include <trellis/product.hpp>

#include "../shared/memories.hpp"

namespace trellis {

inline Parameter diagonal_parameter() {
  return Choice{
      "diagonal", {"zero", "keep"}, "Whether to zero or keep each unit's connection to itself"};
}

/// The base of a rule that stores patterns in a recurrent memory before epoch 0. An epoch is then
/// one sweep of recall.
template <class T>
class Storage : public Optimizer<T> {
 public:
  static constexpr int usual_sweeps = 100;

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<Recall>(problem, model);
    const std::int64_t sweeps = problem.settings.integer("train.epochs");
    const double storing = problem.train_rows() / 10.0 * model.weights;
    return {.epochs = sweeps,
            .epoch_cost = (storing + model.pass_cost) / std::max<std::int64_t>(sweeps, 1),
            .lanes = 1,
            .ends_early = true};
  }

  void start(const State<T>& state) override {
    store(state.weights);
    if (!pack_.settings.is("diagonal", "keep")) {
      for (std::size_t unit = 0; unit < units_; ++unit) {
        state.weights[unit * units_ + unit] = 0;
      }
    }
    pack_.template get<Recall>().present_probes(state);
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask /*active*/) override {
    return pack_.template get<Recall>().sweep(state, done);
  }

 protected:
  explicit Storage(const TrainingPack<T>& pack)
      : pack_(pack), patterns_((*pack.lanes[0].data)[Split::train]), units_(pack.schema->inputs) {}

  /// Sets the matrix, which is zero.
  virtual void store(T* weights) = 0;

  /// weights = Σ x yᵀ over `count` rows x of `inputs` and y of `targets`.
  void sum_outer_products(const T* inputs, const T* targets, std::size_t count, T* weights) const {
    const std::size_t outputs = pack_.schema->outputs;
    const Product<T> product{.rows = units_,
                             .columns = outputs,
                             .depth = count,
                             .left = {inputs, 1, units_},
                             .right = {targets, outputs},
                             .result = weights};
    constexpr std::size_t height = 48;
    for (std::size_t first = 0; first < units_; first += height) {
      multiply(product.part(first, std::min(height, units_ - first), 1), 1);
      pack_.host->poll();
    }
  }

  TrainingPack<T> pack_;
  const Samples<T>& patterns_;
  std::size_t units_;
};

}  // namespace trellis
