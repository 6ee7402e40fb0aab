#include <algorithm>

#include <fmt/format.h>

#include "graph/network.hpp"

namespace trellis {

Graph Network::graph_until(std::size_t layer) const {
  const NetworkLayer& last = layers.at(layer);
  if (!last.output || last.output->time_stride != 0) {
    throw std::runtime_error(
        fmt::format("the model does not show the outputs of its layer {}", last.position));
  }
  Graph part = graph;
  Tensor outputs = *last.output;
  outputs.graph = &part;
  std::vector<Operation>& operations = part.operations;
  auto end = std::find_if(operations.rbegin(), operations.rend(), [&](const Operation& operation) {
               return operation.results[0].array == outputs.view.array;
             }).base();
  if (const std::size_t scan = end == operations.begin() ? 0 : end[-1].scan; scan != 0) {
    end = std::find_if(end, operations.end(), [&](auto& next) { return next.scan != scan; });
  }
  operations.erase(end, operations.end());
  const Tensor own = part.add({}, outputs.shape);
  part.note({Operation::Kind::sum}, {detach(outputs)}, own);
  part.output = own.view.array;
  return part;
}

}  // namespace trellis
