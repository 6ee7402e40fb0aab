#pragma once

#include <trellis/batches.hpp>
#include <trellis/interface/descent.hpp>
#include <trellis/interface/schedule.hpp>

namespace trellis {

/// The epoch that all gradient rules share: batches, the schedule, clipping and weight decay.
template <class T>
class TRELLIS_SHARED Descent : public Optimizer<T> {
 public:
  ~Descent() override;

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override;
  LaneMask steps(const State<T>& state, std::int64_t done, std::int64_t first,
                 std::int64_t count) final;
  void measure(const State<T>& state, std::int64_t done, double* metrics) override;
  const T* train_loss(const State<T>& state) override;

 protected:
  /// Without `couples_decay` the rule has a `weight_decay` of its own.
  Descent(const TrainingPack<T>& pack, const RuleTraits& traits, bool couples_decay);

  /// From now on, `rates` follow the schedule.
  void schedule(Buffer<T>& rates);

  /// The rule's `index`-th number a weight; the one past the last starts its numbers a run.
  [[nodiscard]] T* state_array(const State<T>& state, std::size_t index) const {
    return state.optimizer + index * padded(pack_.plan->weights) * width_;
  }

  /// Sets `loss_` to the loss over all training rows.
  void find_train_loss(const State<T>& state);

  /// Applies the rule to `gradient_`, and returns the lanes that are no longer finite.
  virtual LaneMask step(const State<T>& state, std::int64_t number) = 0;
  /// Called only for a rule that watches the loss.
  virtual void after_epoch(const State<T>& state, std::int64_t done) = 0;

  TrainingPack<T> pack_;
  RuleTraits traits_;
  std::size_t width_;
  Buffer<T> gradient_;
  Buffer<T> loss_;

 private:
  /// Whether the training loss comes with the next step's gradient.
  [[nodiscard]] bool shares_loss() const {
    return batches_ == 1 && !traits_.gradient_at && !pack_.plan->has_training_mode;
  }

  [[nodiscard]] const T* gradient_point(const State<T>& state) const {
    return traits_.gradient_at ? state_array(state, *traits_.gradient_at) : state.weights;
  }

  void find_gradient(const State<T>& state, Batch rows) {
    model_.gradient(gradient_point(state), rows, loss_.data(), gradient_.data());
  }

  void adjust_gradient(const T* weights);

  Gradients<T>& model_;
  std::size_t rows_;
  std::size_t batch_;
  std::int64_t batches_;
  RowOrder<T> order_;
  Buffer<T> clip_norm_;
  Buffer<T> decay_;
  bool clips_;
  bool decays_;
  bool counts_steps_;
  bool has_gradient_ = false;
  /// The rows that the unfinished epoch has been through.
  std::size_t rows_done_ = 0;
  std::unique_ptr<Schedule<T>> schedule_;
  T* rates_ = nullptr;
};
extern template class Descent<float>;
extern template class Descent<double>;

}  // namespace trellis
