#pragma once

#include <trellis/interface/optimizer.hpp>

/// The parts of a gradient rule that are the same for every rule and number type.
namespace trellis {

/// `train.epochs`, batches, and what combines with any rule: schedule, clipping and decay.
Parameters descent_parameters();
/// The rows of a batch.
std::size_t batch_rows(const Problem& problem);
OptimizerPlan descent_plan(const Problem& problem, const ModelPlan& model, std::size_t weight_state,
                           std::size_t run_state);

}  // namespace trellis
