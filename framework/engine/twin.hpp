#pragma once

#include <memory>

#include <trellis/interface/monitor.hpp>

#include "engine/method.hpp"

namespace trellis {

/// A copy of one run's model in float64, on which monitors may do as they like.
class Twin {
 public:
  /// It refers to `method`, and to what `problem` points at.
  Twin(const Method& method, const Problem& problem, Lane<double> lane, const Host* host);
  // Its model points into it.
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;

  /// Takes the run's weights and state after `epoch` epochs. Its loss is that of `rows`, times
  /// `loss_factor`.
  void move_to(ValueSpan weights, ValueSpan state, std::int64_t epoch, Batch rows,
               double loss_factor);

  Values gradient_at(ValueSpan weights);
  Values hessian_product(ValueSpan direction);
  void for_each_output(std::size_t layer, const OutputVisitor& visit);

 private:
  void check_size(ValueSpan vector) const;
  Values gradient_beside(ValueSpan direction, double distance);
  void find_smooth_centre();

  const Method& method_;
  Lane<double> lane_;
  std::unique_ptr<Model<double>> model_;
  Buffer<double> weights_;
  Buffer<double> state_;
  Buffer<double> point_;
  Buffer<double> gradient_;
  Batch rows_;
  double loss_factor_ = 1;
  /// Where differences are taken, and the gradient there; empty until they are needed.
  Values centre_;
  Values centre_gradient_;
  double step_ = 0;
};

/// The same numbers in float64.
std::shared_ptr<const Data<double>> widened(const Data<float>& data);

}  // namespace trellis
