#pragma once

#include <functional>
#include <span>
#include <vector>

#include <trellis/interface/model.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/random.hpp>

namespace trellis {

using Values = std::vector<double>;
using ValueSpan = std::span<const double>;
/// Takes what a layer gives for one sample, with the channels last.
using OutputVisitor = std::function<void(ValueSpan)>;

/// What a network of layers offers. For packs of one lane.
template <class T>
class LayerOutputs {
 public:
  static constexpr std::string_view offer_name = "outputs of layers";
  virtual ~LayerOutputs() = default;

  /// `layer` is a place in `ModelPlan::summary`.
  virtual void for_each_output(const T* weights, std::size_t layer, Batch rows,
                               const OutputVisitor& visit) = 0;
};

/// One run at one moment, as a monitor sees it. Nothing here can change the run.
///
/// The loss is that of the training rows, with the model working as it does when it is measured. A
/// vector has a number for each weight. Each tensor lies at its `offset`, but matrices are
/// transposed until `in_stored_order`.
class MonitoredRun {
 public:
  virtual ~MonitoredRun() = default;

  [[nodiscard]] virtual const ModelPlan& model() const = 0;
  /// The same numbers whenever this run is at this step.
  [[nodiscard]] virtual Random random() const = 0;

  virtual ValueSpan weights() = 0;
  /// In the run's own precision.
  virtual ValueSpan gradient() = 0;
  /// What the latest step added to the weights; empty before the first.
  virtual ValueSpan update() = 0;
  /// The losses of the latest `count` steps' batches, each before its update; fewer at first.
  virtual ValueSpan batch_losses(std::size_t count) = 0;

  /// These three work in float64, whatever the run's precision.
  virtual Values gradient_at(ValueSpan weights) = 0;
  /// From a difference of gradients, and so good to about six digits.
  virtual Values hessian_product(ValueSpan direction) = 0;
  /// For each training row. `layer` is a place in `model().summary`.
  virtual void for_each_output(std::size_t layer, const OutputVisitor& visit) = 0;

  /// As PyTorch and the results file have it.
  [[nodiscard]] Values in_stored_order(ValueSpan vector) const {
    Values stored(vector.size());
    for_each_stored_weight(model().layers, vector.size(),
                           [&](std::size_t to, std::size_t from) { stored[to] = vector[from]; });
    return stored;
  }
};

/// The stated limit on the numbers that the monitors of a run record at once.
inline constexpr std::size_t most_series = 1000;

/// What a monitor gives for one model, and what it needs.
struct MonitorPlan {
  /// Each number is stored as `MONITOR.NAME`, or as `MONITOR` if its name is empty.
  Words names{""};
  /// Instead: its numbers are the weights, which go into the output `weight_history`.
  bool is_weight_history = false;
  /// For `train.watch`, and for rankings.
  Better better = Better::lower;

  /// Also for `gradient_at` and `hessian_product`.
  bool needs_gradient = false;
  bool needs_layers = false;
  bool needs_update = false;
  /// The most `batch_losses` that it asks for.
  std::size_t batch_losses = 0;
};

class MonitorPlugin : public Plugin {
 public:
  static constexpr Kind kind = Kind::monitor;
  /// Sets its second argument to the numbers of a run.
  using Function = std::function<void(MonitoredRun&, Values&)>;

  /// Throws an InputError if the monitor does not apply to this model.
  [[nodiscard]] virtual MonitorPlan plan(const ModelPlan& model,
                                         const Settings& arguments) const = 0;
  [[nodiscard]] virtual Function bind(const Settings& arguments) const = 0;
  /// Takes what the function gave for each of several runs, and leaves their final numbers.
  virtual void finish_together(std::span<Values> /*runs*/) const {}
};

}  // namespace trellis
