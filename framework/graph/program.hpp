#pragma once

#include "graph/graph.hpp"

namespace trellis {

/// A graph with its gradient. Every sum in it has its order, whatever the form of the pack.
struct Program {
  std::vector<Array> arrays;
  /// For each block of samples.
  std::vector<Operation> forward;
  std::vector<Operation> backward;
  /// Once, after a batch's last block: the gradient through what depends on the weights alone.
  std::vector<Operation> finish;
  std::size_t output = 0;
};

/// Lets activations work in place, and finds funnels and the rows that may be padded.
Program simplify(Graph graph);
/// Writes `backward` and `finish` by reverse-mode differentiation. `maps_sum_rows` says whether a
/// map's gradient can itself sum along the last axis, which changes no bit.
void differentiate(Program& program, bool maps_sum_rows);
/// Lets a map or its gradient overwrite what it is the last to read, which is then still in cache.
void overwrite_inputs(Program& program);

/// Whether it holds numbers of each sample, which nothing needs once they have been read.
inline bool is_plain_work(const Array& array) {
  return array.place == Array::Place::work && array.scope == Array::Scope::sample &&
         !array.keeps_zeros;
}

/// How often the operations read each array.
std::vector<std::size_t> count_readers(const Program& program);

/// The array whose memory `array` uses.
std::size_t owner_of(std::size_t array, const std::vector<Array>& arrays);

/// Where a pack keeps a program's arrays. Those that are never needed together share memory.
class MemoryPlan {
 public:
  /// Rows are padded to multiples of `vector` elements, and a block has at most `samples`.
  MemoryPlan(const Program& program, std::int64_t vector, std::int64_t samples);

  /// The elements of all arrays together.
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool is_used(std::size_t array) const { return is_used_[array]; }
  /// Where an array starts in its `Place`.
  [[nodiscard]] std::int64_t start(std::size_t array) const { return starts_[array]; }
  /// An offset or a stride in an array, as it is once the rows are padded.
  [[nodiscard]] std::int64_t padded(std::size_t array, std::int64_t distance) const;

 private:
  const std::vector<Array>& arrays_;
  std::int64_t vector_;
  std::vector<std::int64_t> starts_;
  std::vector<bool> is_used_;
  std::int64_t size_ = 0;
};

}  // namespace trellis
