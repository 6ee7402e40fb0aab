#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <trellis/interface/model.hpp>

#include "data/input_scaling.hpp"
#include "records/record.hpp"

// Continuing from trained weights.
namespace trellis {

inline constexpr const char* start_key = "model.start";

/// The runs of one setting that a cell continues from.
struct TrainedRuns {
  struct Run {
    std::vector<double> weights;
    /// Its state and its scaling.
    std::vector<Output> outputs;
  };

  /// Names them for people.
  std::string origin;
  Schema schema;
  std::vector<WeightTensor> tensors;
  std::vector<WeightTensor> state_tensors;
  /// One for each of the grid's seeds.
  std::vector<Run> runs;
};

/// Finds the runs that a cell's `model.start` names, or throws an InputError. Cells that name the
/// same runs should get one object.
using StartSource = std::function<std::shared_ptr<const TrainedRuns>(
    const Settings& settings, std::span<const std::uint64_t> seeds)>;

/// What a model takes from trained runs. `run` is a place among the grid's seeds.
class Start {
 public:
  /// Throws an InputError if the inputs differ, or no weights match.
  Start(std::shared_ptr<const TrainedRuns> trained, const ModelPlan& model, const Schema& schema);

  /// For each run, of all that it takes.
  [[nodiscard]] const std::vector<RunId>& hashes() const { return hashes_; }
  [[nodiscard]] InputScaling input_scaling(std::size_t run) const;
  /// Overwrites the matching parts of the model's weights, in stored order, and of its state.
  void copy(std::size_t run, std::span<double> weights, std::span<double> state) const;

  [[nodiscard]] const std::string& origin() const { return trained_->origin; }
  [[nodiscard]] std::size_t taken_tensors() const { return weights_.size() + state_.size(); }
  [[nodiscard]] const Words& fresh_tensors() const { return fresh_; }

 private:
  struct Match {
    const WeightTensor* source = nullptr;
    /// In the model that continues.
    std::size_t offset = 0;
  };

  std::vector<Match> match(std::span<const WeightTensor> own, std::span<const WeightTensor> given);
  /// Calls `visit(match, whether it is state, its values)` for each tensor that is taken.
  void for_each_taken(std::size_t run, const auto& visit) const;

  std::shared_ptr<const TrainedRuns> trained_;
  Words fresh_;
  std::vector<Match> weights_;
  std::vector<Match> state_;
  std::vector<RunId> hashes_;
};

}  // namespace trellis
