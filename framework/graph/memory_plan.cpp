#include <algorithm>
#include <limits>
#include <map>

#include <trellis/buffer.hpp>

#include "graph/program.hpp"

namespace trellis {
namespace {

/// From the first operation that uses an array to the last.
struct Lifetime {
  std::size_t first = std::numeric_limits<std::size_t>::max();
  std::size_t last = 0;
};

/// A scan counts as one operation, and so does a funnel.
std::vector<Lifetime> lifetimes(const Program& program) {
  std::vector<Lifetime> lives(program.arrays.size());
  std::size_t now = 0;
  const auto use = [&](const View& view) {
    if (view.array != no_array) {
      Lifetime& life = lives[owner_of(view.array, program.arrays)];
      life = {std::min(life.first, now), now};
    }
  };
  for (const auto* operations : {&program.forward, &program.backward, &program.finish}) {
    std::size_t scan = 0;
    std::size_t fused = 0;
    for (const Operation& operation : *operations) {
      now += fused == 0 && (scan == 0 || scan != operation.scan) ? 1 : 0;
      fused = operation.starts_funnel ? 2 : fused - std::min<std::size_t>(fused, 1);
      scan = operation.scan;
      std::ranges::for_each(operation.inputs, use);
      std::ranges::for_each(operation.results, use);
    }
    use({program.output});
  }
  for (std::size_t index = 0; index < lives.size(); ++index) {
    const Array& array = program.arrays[index];
    if (lives[index].last > 0 && (array.keeps_zeros || array.scope != Array::Scope::sample)) {
      lives[index] = {0, now + 1};
    }
  }
  return lives;
}

/// Gives each array the first gap that is long enough, among those that are needed for a while.
class FirstFit {
 public:
  explicit FirstFit(std::int64_t start)
      : gaps_{{start, std::numeric_limits<std::int64_t>::max()}} {}

  /// Arrays must come in the order of their first use.
  std::int64_t place(std::int64_t size, const Lifetime& life) {
    for (; !taken_.empty() && taken_.begin()->first < life.first; taken_.erase(taken_.begin())) {
      release(taken_.begin()->second.first, taken_.begin()->second.second);
    }
    auto gap = gaps_.extract(std::ranges::find_if(
        gaps_, [&](const auto& each) { return each.second - each.first >= size; }));
    const std::int64_t start = gap.key();
    gap.key() += size;
    if (gap.key() < gap.mapped()) {
      gaps_.insert(std::move(gap));
    }
    taken_.insert({life.last, {start, start + size}});
    return start;
  }

 private:
  void release(std::int64_t start, std::int64_t end) {
    if (const auto next = gaps_.extract(end)) {
      end = next.mapped();
    }
    const auto after = gaps_.lower_bound(start);
    const bool joins = after != gaps_.begin() && std::prev(after)->second == start;
    gaps_[joins ? std::prev(after)->first : start] = end;
  }

  /// From their starts to their ends.
  std::map<std::int64_t, std::int64_t> gaps_;
  /// Starts and ends, by the last use.
  std::multimap<std::size_t, std::pair<std::int64_t, std::int64_t>> taken_;
};

}  // namespace

std::size_t owner_of(std::size_t array, const std::vector<Array>& arrays) {
  for (std::optional<std::size_t> earlier; (earlier = arrays[array].replaces);) {
    array = *earlier;
  }
  return array;
}

MemoryPlan::MemoryPlan(const Program& program, std::int64_t vector, std::int64_t samples)
    : arrays_(program.arrays), vector_(vector), starts_(arrays_.size()) {
  const std::vector<Lifetime> lives = lifetimes(program);
  std::vector<std::size_t> by_birth;
  for (std::size_t index = 0; index < arrays_.size(); ++index) {
    starts_[index] = arrays_[index].offset;
    is_used_.push_back(lives[index].last > 0);
    if (arrays_[index].place <= Array::Place::argument && lives[index].last > 0) {
      by_birth.push_back(index);
    }
  }
  std::ranges::stable_sort(by_birth, {}, [&](std::size_t index) { return lives[index].first; });

  std::optional<FirstFit> shared;  // after the arrays that are needed throughout
  for (const std::size_t index : by_birth) {
    const Array& array = arrays_[index];
    const std::int64_t count = array.scope == Array::Scope::sample ? samples : 1;
    // A lone run's plugins may write to the end of a vector that is wider than the kernels' own.
    const std::size_t step = vector == 1 ? 1 : buffer_alignment / sizeof(float);
    // Arrays that lie a multiple of 4 kB apart would make loads wait for stores to the other.
    const std::size_t gap = 5 * step;
    const auto size =
        static_cast<std::int64_t>(round_up(count * padded(index, array.size), step) + gap);
    if (lives[index].first == 0) {
      starts_[index] = std::exchange(size_, size_ + size);
      continue;
    }
    starts_[index] = (shared ? *shared : shared.emplace(size_)).place(size, lives[index]);
    size_ = std::max(size_, starts_[index] + size);
  }
  for (std::size_t index = 0; index < arrays_.size(); ++index) {
    starts_[index] = starts_[owner_of(index, arrays_)];
  }
}

std::int64_t MemoryPlan::padded(std::size_t array, std::int64_t distance) const {
  const std::int64_t row = arrays_[array].row;
  return row <= 1
             ? distance
             : distance / row * static_cast<std::int64_t>(round_up(row, vector_)) + distance % row;
}

}  // namespace trellis
