#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <trellis/data.hpp>

/// What supervised models offer. A family of plugins may agree on more in a header of its own.
namespace trellis {

/// Training rows `first` ... `first + count - 1`, as stored or in each lane's own order.
struct Batch {
  std::size_t first = 0;
  std::size_t count = 0;
  /// Null, or [lane][training row].
  const std::uint32_t* order = nullptr;
  /// The number of the training step, from 1. It is 0 where the gradient is only looked at, and the
  /// model then works as it does when it is measured.
  std::int64_t step = 0;
};

/// Results with a number a lane need room for a whole vector.
template <class T>
class Losses {
 public:
  static constexpr std::string_view offer_name = "loss";
  virtual ~Losses() = default;

  /// On the training rows, this is the loss whose gradient the model gives.
  virtual void loss(const T* weights, Split split, T* loss) = 0;
  /// The loss as it is reported: without class weights or label smoothing.
  virtual void measured_loss(const T* weights, Split split, T* measured) {
    loss(weights, split, measured);
  }
};

template <class T>
class Gradients {
 public:
  static constexpr std::string_view offer_name = "gradient";
  virtual ~Gradients() = default;

  /// The loss of a batch, and its gradient in the layout of the weights.
  virtual void gradient(const T* weights, Batch rows, T* loss, T* gradient) = 0;
};

template <class T>
class Jacobians {
 public:
  static constexpr std::string_view offer_name = "Jacobian";
  virtual ~Jacobians() = default;

  /// Output minus target, as [row][output][lane], and its derivatives, as
  /// [row][output][padded(weights)][lane].
  virtual void jacobian(const T* weights, Batch rows, T* residuals, T* jacobian) = 0;
};

/// The training outputs as `design` times some of the weights, which lie [column][output].
struct LinearSystem {
  /// Where those weights start.
  std::size_t offset = 0;
  std::size_t columns = 0;
  /// [row][column]. Rows past the training rows are side conditions, whose targets are zero.
  std::vector<double> design;
  /// The last columns, such as a bias, that a penalty on the weights leaves out.
  std::size_t free_columns = 0;
};

/// For packs of one lane.
template <class T>
class LinearOutput {
 public:
  static constexpr std::string_view offer_name = "linear output layer";
  virtual ~LinearOutput() = default;

  virtual LinearSystem linear_system(const T* weights) = 0;
};

}  // namespace trellis
