#pragma once

#include <functional>
#include <span>
#include <vector>

#include <trellis/interface/model.hpp>

/// The parts of a supervised model that are the same for every number type.
namespace trellis {

/// `train.loss`, and the stop rules `train.target_loss` and `train.patience`.
Parameters supervised_parameters();

/// Which of the metrics `accuracy` and `rmse` apply to the data.
struct Scores {
  explicit Scores(const Schema& schema)
      : has_accuracy(schema.task == Task::classification || !schema.two_values.empty()),
        has_rmse(schema.task == Task::regression) {}

  bool has_accuracy;
  bool has_rmse;
};

/// Checks the data and the loss, and gives the metrics of the loss, the ranking and the offer of
/// losses.
ModelPlan supervised_plan(const Problem& problem);

/// Why the loss is no sum of squares, as least-squares solvers need; empty if it is one.
std::string obstacle_to_least_squares(const Problem& problem);

/// Throws an InputError unless the initialiser that the key `init` chose can start that many
/// weights.
void check_initialiser(const Problem& problem, std::size_t weights);

/// One run's first weights from the initialiser that the key `init` chose, in a pack's order.
std::vector<double> initial_weights(const Catalog& catalog, const Settings& model,
                                    std::uint64_t seed, std::span<const Layer> layers,
                                    std::size_t count);

/// [row][output] for [row][input], both scaled.
using Predictor = std::function<std::vector<double>(std::span<const double>)>;

/// The fitted curve, the decision regions or predictions against targets, as suits the data.
template <class T>
std::vector<Figure> supervised_figures(const Schema& schema, const Data<T>& data,
                                       const Predictor& predict);

}  // namespace trellis
