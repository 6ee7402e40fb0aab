#pragma once

#include <span>
#include <vector>

#include <trellis/settings.hpp>
#include <trellis/weights.hpp>

namespace trellis {

/// The weights `first` ... `first + count - 1`.
struct WeightRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The neighbouring axes of a tensor that number the rows when it is seen as a matrix. Its other
/// axes number the columns.
struct RowAxes {
  std::size_t first = 0;
  std::size_t count = 1;
};

/// A matrix that a rule keeps for a tensor, zero at first.
struct StateMatrix {
  std::size_t rows = 1;
  std::size_t columns = 1;
  /// For the rule's own use: the axes of the tensor that this matrix is about.
  RowAxes axes;
};

/// A rule's `tensor_state`.
using TensorStateHook = std::vector<StateMatrix> (*)(const WeightTensor&, const Settings&);

/// A tensor as a rule sees it. Its offset counts from the first weight of its parameter group.
struct GroupTensor : WeightTensor {
  /// Whether it is the matrix of a `Layer`, as a dense layer's weight or a convolution's kernel is.
  /// In a pack, its first axis then comes last.
  bool is_matrix = false;
  std::vector<StateMatrix> state;
  /// Where each of those starts among the state matrices of the group.
  std::vector<std::size_t> state_offsets;

  operator WeightRange() const { return {offset, size}; }
};

/// A group's `tensors`, with the state that `declare` asks for, if that is given.
std::vector<GroupTensor> group_tensors(std::span<const Layer> layers,
                                       std::span<const WeightTensor> tensors,
                                       TensorStateHook declare = nullptr,
                                       const Settings& settings = {});
/// The elements of all their state matrices.
std::size_t tensor_state_size(std::span<const GroupTensor> tensors);
/// The elements of the largest among them and their state matrices.
std::size_t largest_matrix(std::span<const GroupTensor> tensors);

}  // namespace trellis
