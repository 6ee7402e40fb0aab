#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <trellis/interface/scoring.hpp>

namespace trellis {

/// Makes `Predictions` of one run's outputs, in float64 whatever the run's precision: in float32,
/// the probabilities of sure answers would tie.
class RunPredictions {
 public:
  RunPredictions(const Problem& problem, std::optional<std::size_t> positive_class);
  // Its loss points into it.
  RunPredictions(const RunPredictions&) = delete;
  RunPredictions& operator=(const RunPredictions&) = delete;

  /// Takes one lane of [row][output][lane] arrays. Returns whether the outputs are finite.
  template <class T>
  bool take(const T* outputs, const T* targets, std::size_t rows, std::size_t width,
            const Scaling& scaling) {
    const std::size_t count = rows * schema_.outputs;
    outputs_.reserve(count);
    targets_.resize(count);
    for (std::size_t index = 0; index < count; ++index) {
      outputs_[index] = outputs[index * width];
      targets_[index] = targets[index * width];
    }
    return convert(rows, scaling);
  }

  /// The targets of a split, as if a run had given them as its outputs.
  void take_targets(const Data<double>& data, Split split);

  [[nodiscard]] const Predictions& of(Judges judges) const {
    return judges == Judges::numbers ? numbers_ : classes_;
  }

 private:
  bool convert(std::size_t rows, const Scaling& scaling);
  void find_classes(std::size_t rows);
  void split_two_values();

  /// With the outputs of one position.
  Schema schema_;
  Lane<double> lane_;
  std::unique_ptr<Loss<double>> loss_;
  Buffer<double> outputs_;
  std::vector<double> targets_;
  std::vector<std::uint32_t> actual_;
  std::vector<std::uint32_t> predicted_;
  /// A target with two values, as two classes.
  std::vector<double> paired_outputs_;
  std::vector<double> paired_targets_;
  Predictions numbers_;
  Predictions classes_;
};

}  // namespace trellis
