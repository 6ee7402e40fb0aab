// What associative memories, their storage rules and their datasets agree on.
#pragma once

#include <trellis/interface/optimizer.hpp>

namespace trellis {

/// The training rows are patterns to store, and a test row pairs a probe with its pattern.
inline constexpr Task patterns_task = Task::custom;
inline constexpr std::string_view patterns_task_name = "patterns";

/// An offer without methods: the weights are one matrix, [input][output], that maps the training
/// inputs to their targets.
inline constexpr std::string_view associative_memory = "associative memory";

/// An associative memory whose outputs are its next inputs. Its matrix must be symmetric, and its
/// pack has one lane.
template <class T>
class Recall {
 public:
  static constexpr std::string_view offer_name = "recall of stored patterns";
  virtual ~Recall() = default;

  /// Sets the units to the probes. From here on the weights must stay as they are.
  virtual void present_probes(const State<T>& state) = 0;
  /// Updates every unit once.
  virtual Outcome sweep(const State<T>& state, std::int64_t done) = 0;
};

}  // namespace trellis
