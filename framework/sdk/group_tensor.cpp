#include <algorithm>

#include <fmt/format.h>

#include <trellis/buffer.hpp>
#include <trellis/error.hpp>
#include <trellis/interface/group_tensor.hpp>
#include <trellis/interface/pack.hpp>

namespace trellis {

std::vector<GroupTensor> group_tensors(std::span<const Layer> layers,
                                       std::span<const WeightTensor> tensors,
                                       TensorStateHook declare, const Settings& settings) {
  constexpr double most_elements = 1e12;  // far beyond any memory, and far from overflow
  std::vector<GroupTensor> found;
  found.reserve(tensors.size());
  std::size_t state_offset = 0;
  for (const WeightTensor& tensor : tensors) {
    const auto layer = std::ranges::lower_bound(layers, tensor.offset, {}, &Layer::offset);
    const bool is_matrix = layer != layers.end() && layer->offset == tensor.offset &&
                           layer->inputs * layer->outputs == tensor.size && !tensor.shape.empty() &&
                           layer->outputs == tensor.shape[0];
    GroupTensor& added = found.emplace_back(GroupTensor{tensor, is_matrix});
    if (declare != nullptr) {
      added.state = declare(tensor, settings);
    }
    for (const StateMatrix& matrix : added.state) {
      if (const double elements = 1.0 * matrix.rows * matrix.columns;
          elements == 0 || elements > most_elements) {
        throw InputError("optimizer.type", fmt::format("it cannot keep a {} × {} matrix for {}",
                                                       matrix.rows, matrix.columns, tensor.name));
      }
      added.state_offsets.push_back(state_offset);
      state_offset += padded(matrix.rows * matrix.columns);
    }
  }
  return found;
}

std::size_t tensor_state_size(std::span<const GroupTensor> tensors) {
  std::size_t size = 0;
  for (const GroupTensor& tensor : tensors) {
    for (const StateMatrix& matrix : tensor.state) {
      size += padded(matrix.rows * matrix.columns);
    }
  }
  return size;
}

std::size_t largest_matrix(std::span<const GroupTensor> tensors) {
  std::size_t largest = 0;
  for (const GroupTensor& tensor : tensors) {
    largest = std::max(largest, tensor.size);
    for (const StateMatrix& matrix : tensor.state) {
      largest = std::max(largest, matrix.rows * matrix.columns);
    }
  }
  return largest;
}

}  // namespace trellis
