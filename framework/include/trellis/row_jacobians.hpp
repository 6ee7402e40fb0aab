#pragma once

#include <trellis/model.hpp>

namespace trellis {

/// A supervised model whose Jacobian is its gradient, taken for one row and output at a time.
template <class T>
class RowJacobians : public SupervisedModel<T>, public Jacobians<T> {
 public:
  static void add_offers(const Problem& problem, ModelPlan& plan,
                         const std::string& obstacle = "") {
    plan.offers.push_back({std::string(Gradients<T>::offer_name), obstacle});
    plan.offers.push_back({std::string(Jacobians<T>::offer_name),
                           obstacle.empty() ? obstacle_to_least_squares(problem) : obstacle});
  }

  void jacobian(const T* weights, Batch rows, T* residuals, T* jacobian) override {
    const std::size_t width = this->width_;
    const std::size_t inputs = this->pack_.schema->inputs * width;
    const std::size_t outputs = this->outputs_ * width;
    T* seeds = seeds_.reserve(outputs);
    this->for_each_block(Split::train, rows, [&](Block<T> block, std::size_t, std::size_t count) {
      for (; count > 0; --count, block.inputs += inputs, block.targets += outputs) {
        for (std::size_t at = 0; at < outputs; at += width, jacobian += padded(weights_) * width) {
          this->pass_ = {};  // each row is a batch of its own
          const T* values = this->forward(weights, block.inputs, 1, true) + at;
          residuals =
              std::transform(values, values + width, block.targets + at, residuals, std::minus<>());
          std::fill_n(seeds, outputs, 0);
          std::fill_n(seeds + at, width, 1);
          this->backward(weights, block.inputs, seeds, 1, false, jacobian);
        }
      }
    });
  }

 protected:
  RowJacobians(const Pack<T>& pack, std::size_t block, std::size_t weights)
      : SupervisedModel<T>(pack, block), weights_(weights) {}

  /// Writes the metrics of every supervised model, and returns where the model's own go.
  double* measure_splits(const State<T>& state, double* metrics) {
    SupervisedModel<T>::measure(state, metrics);
    return metrics + split_metrics_ * this->width_;
  }

 private:
  std::size_t split_metrics_ = supervised_plan(this->pack_).metrics.size();
  std::size_t weights_;
  Buffer<T> seeds_;
};

}  // namespace trellis
