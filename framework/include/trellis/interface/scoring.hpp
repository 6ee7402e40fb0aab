#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <trellis/interface/loss.hpp>
#include <trellis/interface/metric.hpp>
#include <trellis/interface/offers.hpp>

/// Metrics of a supervised model's outputs. Each position of a sample is a row of its own to them.
namespace trellis {

/// What the engine gives a supervised model, to see the outputs that it measures.
template <class T>
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// Takes `count` rows from `first` on, as [row][output][lane]. It may overwrite the outputs.
  virtual void take(Loss<T>& loss, T* outputs, const T* targets, std::size_t first,
                    std::size_t count) = 0;
  /// All of the split's rows are taken. That pass may also have found the next step's gradient.
  virtual void finish(Split split, bool has_found_gradient) = 0;

  /// The samples to measure in each split. A split with none is passed over.
  std::array<Batch, splits.size()> batches;
};

/// What one run predicts for the rows of one split.
struct Predictions {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// [row][column], in the target's own units. Classes have a column each, whose targets are 0 or
  /// 1, and whose outputs are probabilities if the loss has those, and else scores.
  std::span<const double> outputs;
  std::span<const double> targets;
  /// For classes only: each row's own class, and the one with its highest output.
  std::span<const std::uint32_t> actual;
  std::span<const std::uint32_t> predicted;
  /// Set if there are two classes.
  std::optional<std::size_t> positive;

  [[nodiscard]] double output(std::size_t row, std::size_t column) const {
    return outputs[row * columns + column];
  }
  [[nodiscard]] double target(std::size_t row, std::size_t column) const {
    return targets[row * columns + column];
  }
  /// `of_class(positive)` if there are two classes, and else its mean over the classes.
  [[nodiscard]] double over_classes(auto of_class) const {
    if (positive) {
      return of_class(*positive);
    }
    double sum = 0;
    for (std::size_t label = 0; label < columns; ++label) {
      sum += of_class(label);
    }
    return sum / static_cast<double>(columns);
  }
};

/// What a metric judges.
enum class Judges {
  numbers,        ///< the outputs of a regression
  classes,        ///< classes, or a target with two values
  probabilities,  ///< the same, if the loss makes probabilities of the outputs
};

/// A metric that adds up a term for each row, while the rows are in the cache.
template <class T>
class RowSum {
 public:
  virtual ~RowSum() = default;

  /// As `Scorer::take`. The outputs of a classifier are its logits.
  virtual void take(const T* outputs, const T* targets, std::size_t first, std::size_t count) = 0;
  /// Writes the value of the first `rows` as [lane].
  virtual void report(std::size_t rows, double* values) = 0;
};

/// A metric has one of two forms: a `RowSum`, or a function of all the `Predictions`.
class MetricPlugin : public Plugin {
 public:
  static constexpr Kind kind = Kind::metric;
  using Function = std::function<double(const Predictions&)>;

  Judges judges = Judges::numbers;
  Better better = Better::lower;
  bool sums_rows = false;

  [[nodiscard]] virtual Function bind(const Settings& /*arguments*/) const { return {}; }
  [[nodiscard]] virtual std::unique_ptr<RowSum<float>> create(const Pack<float>& /*pack*/,
                                                              const Settings& /*arguments*/) const {
    return nullptr;
  }
  [[nodiscard]] virtual std::unique_ptr<RowSum<double>> create(
      const Pack<double>& /*pack*/, const Settings& /*arguments*/) const {
    return nullptr;
  }
};

}  // namespace trellis
