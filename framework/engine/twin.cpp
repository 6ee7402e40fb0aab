#include "engine/twin.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trellis {
namespace {

double length_of(ValueSpan vector) {
  return std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
}

Buffer<double> widened(const Buffer<float>& numbers) {
  Buffer<double> wide(numbers.size());
  std::ranges::copy(numbers, wide.begin());
  return wide;
}

}  // namespace

std::shared_ptr<const Data<double>> widened(const Data<float>& data) {
  auto wide = std::make_shared<Data<double>>();
  const Samples<float>& own = data[Split::train];
  wide->samples[0] = {own.rows, widened(own.inputs), widened(own.targets)};
  wide->input_scaling = data.input_scaling;
  wide->target_scaling = data.target_scaling;
  wide->holds_tokens = data.holds_tokens;
  return wide;
}

Twin::Twin(const Method& method, const Problem& problem, Lane<double> lane, const Host* host)
    : method_(method),
      lane_(std::move(lane)),
      weights_(padded(method.model.weights)),
      state_(method.model.state),
      point_(weights_.size()),
      gradient_(weights_.size()) {
  Pack<double> pack{problem, {&lane_, 1}, host};
  pack.settings = lane_.settings;
  pack.real_bytes = sizeof(double);
  model_ = method.model_plugin->create(pack.under("model"));
}

void Twin::move_to(ValueSpan weights, ValueSpan state, std::int64_t epoch, Batch rows,
                   double loss_factor) {
  std::ranges::copy(weights, weights_.begin());
  std::ranges::copy(state, state_.begin());
  model_->settle({weights_.data(), state_.data()}, epoch);
  rows_ = rows;
  loss_factor_ = loss_factor;
  centre_.clear();
}

void Twin::check_size(ValueSpan vector) const {
  if (vector.size() != method_.model.weights) {
    throw std::runtime_error("a monitor's vector must have a number for each weight");
  }
}

Values Twin::gradient_at(ValueSpan weights) {
  check_size(weights);
  std::ranges::copy(weights, point_.begin());
  std::array<double, most_lanes> loss;
  model_->find<Gradients<double>>()->gradient(point_.data(), rows_, loss.data(), gradient_.data());
  Values gradient(weights.size());
  std::transform(gradient_.data(), gradient_.data() + gradient.size(), gradient.begin(),
                 [factor = loss_factor_](double slope) { return factor * slope; });
  return gradient;
}

Values Twin::gradient_beside(ValueSpan direction, double distance) {
  Values point(centre_.size());
  std::ranges::transform(centre_, direction, point.begin(),
                         [&](double weight, double along) { return weight + distance * along; });
  return gradient_at(point);
}

/// Across a kink, such as ReLU's, the gradient jumps, and a difference would be as large as the
/// step is small. So the centre is moved a little until the gradient is straight around it.
void Twin::find_smooth_centre() {
  constexpr int most_moves = 4;
  constexpr double steps_checked = 32;
  constexpr double steps_moved = 4096;
  constexpr double most_bend = 1e-5;
  const ValueSpan weights(weights_.data(), method_.model.weights);
  centre_.assign(weights.begin(), weights.end());
  step_ = 0x1p-30 * std::max(1.0, length_of(weights) / std::sqrt(weights.size()));
  Values direction(centre_.size());
  for (int moves = 0;; ++moves) {
    centre_gradient_ = gradient_at(centre_);
    if (moves == most_moves) {
      return;
    }
    Random(lane_.seed, Stream::analysis, moves).normal(direction);
    Values change = gradient_beside(direction, steps_checked * step_);
    Values bend = gradient_beside(direction, -steps_checked * step_);
    for (std::size_t index = 0; index < bend.size(); ++index) {
      change[index] -= centre_gradient_[index];
      bend[index] += change[index] - centre_gradient_[index];
    }
    if (!(length_of(bend) > most_bend * length_of(change))) {
      return;
    }
    for (std::size_t index = 0; index < centre_.size(); ++index) {
      centre_[index] += steps_moved * step_ * direction[index];
    }
  }
}

Values Twin::hessian_product(ValueSpan direction) {
  check_size(direction);
  if (centre_.empty()) {
    find_smooth_centre();
  }
  const double length = length_of(direction);
  const double distance = length == 0 ? 1 : step_ / length;
  Values product = gradient_beside(direction, distance);
  std::ranges::transform(product, centre_gradient_, product.begin(),
                         [&](double there, double here) { return (there - here) / distance; });
  return product;
}

void Twin::for_each_output(std::size_t layer, const OutputVisitor& visit) {
  model_->find<LayerOutputs<double>>()->for_each_output(weights_.data(), layer, rows_, visit);
}

}  // namespace trellis
