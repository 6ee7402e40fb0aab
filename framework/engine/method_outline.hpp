#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <trellis/weights.hpp>

namespace trellis {

struct Method;

/// What decides how the runs of a method are packed.
struct Footprint {
  /// The widest pack that its model and its optimizer accept.
  std::size_t lanes = 1;
  /// The rest are the `Method`'s, or its model's.
  std::size_t vector_lanes = 1;
  double least_fill = 0;
  bool ends_early = false;
  double run_bytes = 0;
  double data_bytes = 0;
  double shareable_bytes = 0;
};

Footprint footprint_of(const Method& method);

/// What a plan remembers of each `Method`. The whole takes kilobytes, and longer to keep and to
/// free than to work out again, so `Plan::method` does that in a grid of many.
struct MethodOutline {
  /// A cell that has it.
  std::size_t cell = 0;
  /// Null if it was not kept.
  std::shared_ptr<const Method> whole;
  Footprint footprint;
  bool counts_steps = false;
  bool takes_tokens = false;
  /// What the watched metric adds to a run's id.
  std::string watch_field;
  std::vector<WeightTensor> tensors;
  std::vector<WeightTensor> state_tensors;
  /// Of those two, and of the model's summary; the latter is 0 if there is none.
  std::uint64_t tensors_hash = 0;
  std::uint64_t layers_hash = 0;
};

/// It holds `method` only if it `keeps` it.
MethodOutline outline_of(std::size_t cell, Method method, bool keeps);

}  // namespace trellis
