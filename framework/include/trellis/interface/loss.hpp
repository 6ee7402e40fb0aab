#pragma once

#include <optional>

#include <trellis/interface/pack.hpp>
#include <trellis/interface/term.hpp>

namespace trellis {

/// How the losses of a batch's samples become one number.
enum class Reduction { sum, mean_of_samples, mean_of_outputs };

/// Outputs, targets and slopes are [sample][output][lane].
template <class T>
class Loss {
 public:
  virtual ~Loss() = default;

  /// Writes each sample's loss to `losses`, [sample][lane], and `scale` times its derivatives to
  /// `slopes` unless that is null.
  virtual void evaluate(const T* outputs, const T* targets, std::size_t samples, T scale, T* losses,
                        T* slopes) = 0;
  /// Turns outputs into what they predict, such as logits into probabilities.
  virtual void predict(T* outputs, std::size_t samples) = 0;
};

class LossPlugin : public Factory<Loss> {
 public:
  static constexpr Kind kind = Kind::loss;

  /// What it makes of a target that could be either a number or a class.
  std::optional<Task> task;
  Reduction reduction = Reduction::sum;
  /// c if a sample's loss is c Σ (output - target)², as least-squares solvers need; else 0.
  [[nodiscard]] virtual double square_factor(const Settings& settings) const = 0;
  /// `Loss::predict` on the terms of one sample's outputs.
  virtual void trace_prediction(Term* /*outputs*/, std::size_t /*count*/) const {}

  /// What the sum of a batch's losses is multiplied by.
  [[nodiscard]] double scale(std::size_t samples, std::size_t outputs) const {
    const std::size_t terms = reduction == Reduction::mean_of_outputs ? samples * outputs : samples;
    return reduction == Reduction::sum ? 1 : 1 / static_cast<double>(terms);
  }
};

}  // namespace trellis
