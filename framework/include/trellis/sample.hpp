#pragma once

#include <trellis/buffer.hpp>
#include <trellis/simd/transpose.hpp>

namespace trellis {

/// The outputs and targets of one sample of several runs, or of several samples of one run.
template <class T>
struct Sample {
  using V = Vec<T>;

  /// The number of outputs.
  std::size_t size;
  const T* outputs;
  const T* targets;
  /// Room for a number an output.
  T* results;
  std::size_t stride;

  [[nodiscard]] V output(std::size_t index) const { return V::load(outputs + index * stride); }
  [[nodiscard]] V target(std::size_t index) const { return V::load(targets + index * stride); }
  [[nodiscard]] V result(std::size_t index) const { return V::load(results + index * stride); }
  void set_result(std::size_t index, const V& value) const {
    value.store(results + index * stride);
  }
};

/// Presents [sample][output][lane] arrays as `Sample`s, so that work across a sample's outputs is
/// vectorised in a pack of any width.
template <class T>
class SampleWalk {
 public:
  SampleWalk(std::size_t width, std::size_t outputs)
      : width_(width), outputs_(outputs), scratch_(4 * outputs * std::max(width, step)) {}

  /// Calls `visit(sample, lane, place)`, where `place` indexes [sample][lane] arrays. `results` is
  /// null if they are not wanted; it may be `outputs`.
  template <class Visit>
  TRELLIS_INLINE void operator()(const T* outputs, const T* targets, T* results,
                                 std::size_t samples, Visit visit) {
    if (outputs_ > 1) {
      walk_rows(outputs, targets, results, samples, visit);
      return;
    }
    T* const to = results == nullptr ? scratch_.data() : results;
    const std::size_t to_mask = results == nullptr ? 0 : ~std::size_t{0};
    const std::size_t last_lane = width_ - 1;
    for (std::size_t place = 0, end = samples * width_; place < end; place += step) {
      visit(Sample<T>{1, outputs + place, targets + place, to + (place & to_mask), step},
            place & last_lane, place);
    }
  }

  /// For a loss that has a term for each output: `terms.term` gives its value and its slope, and a
  /// sample's loss is `terms.loss` of the chain that `terms.add` makes of the values.
  template <class Terms>
  TRELLIS_INLINE void sum_terms(const T* outputs, const T* targets, T* slopes, std::size_t samples,
                                T* losses, const Terms& terms) {
    if (width_ == 1 && outputs_ > 1) {
      return sum_lone_terms(outputs, targets, slopes, samples, losses, terms);
    }
    (*this)(outputs, targets, slopes, samples,
            [&](const Sample<T>& sample, std::size_t lane, std::size_t place) {
              Vec<T> total = 0;
              for (std::size_t index = 0; index < sample.size; ++index) {
                const auto term = terms.term(sample.output(index), sample.target(index), lane);
                total = terms.add(total, term.value);
                sample.set_result(index, term.slope);
              }
              terms.loss(total).store(losses + place);
            });
  }

 private:
  static constexpr std::size_t step = vector_width<T>;
  static constexpr std::size_t lone_rows = 2 * step;

  template <class Visit>
  TRELLIS_INLINE void walk_rows(const T* outputs, const T* targets, T* results, std::size_t samples,
                                Visit visit) {
    const std::size_t size = outputs_;
    const std::size_t stride = std::max(width_, step);
    const bool is_turned = width_ == 1;
    const std::size_t places = samples * width_;
    T* const spare = scratch_.data();
    for (std::size_t first = 0; first < places; first += stride) {
      const std::size_t start = first * size;
      Sample<T> sample{size, outputs + start, targets + start,
                       results == nullptr || is_turned ? spare : results + start, stride};
      if (is_turned) {
        sample.outputs = turn(sample.outputs, places - first, spare + size * step);
        sample.targets = turn(sample.targets, places - first, spare + 2 * size * step);
      }
      for (std::size_t lane = 0; lane < stride; lane += step) {
        visit(Sample<T>{size, sample.outputs + lane, sample.targets + lane, sample.results + lane,
                        stride},
              lane, first + lane);
      }
      if (is_turned && results != nullptr) {
        turn_back(places - first, results + start);
      }
    }
  }

  /// Only the values are transposed, and they then stay in registers.
  template <class Terms>
  TRELLIS_INLINE void sum_lone_terms(const T* outputs, const T* targets, T* slopes,
                                     std::size_t samples, T* losses, const Terms& terms) {
    using V = Vec<T>;
    const std::size_t size = outputs_;
    T* const values = scratch_.data();
    const RowChains<T> chains(size, size);
    for (std::size_t first = 0; first < samples; first += lone_rows) {
      const std::size_t start = first * size;
      const std::size_t rows = std::min(lone_rows, samples - first);
      const std::size_t count = rows * size;
      T* const to = slopes == nullptr ? values + lone_rows * size : slopes + start;
      for (std::size_t at = 0; at < count; at += step) {
        const auto term =
            terms.term(V::load(outputs + start + at), V::load(targets + start + at), 0);
        term.value.store(values + at);
        term.slope.store_up_to(to + at, count - at);
      }
      std::array<V, lone_rows / step> totals{0, 0};
      chains(values, rows, totals.data(),
             [&](const V& total, std::size_t, const V& value) { return terms.add(total, value); });
      for (std::size_t row = 0; row < rows; row += step) {
        terms.loss(totals[row / step]).store(losses + first + row);
      }
    }
  }

  [[gnu::noinline]] const T* turn(const T* from, std::size_t left, T* to) const {
    const auto row_at = [&](std::size_t row) { return from + std::min(row, left - 1) * outputs_; };
    transpose(step, outputs_, row_at, to, step);
    return to;
  }
  [[gnu::noinline]] void turn_back(std::size_t left, T* to) const {
    const auto row_at = [&](std::size_t output) { return scratch_.data() + output * step; };
    transpose(outputs_, std::min(step, left), row_at, to, outputs_);
  }

  std::size_t width_;
  std::size_t outputs_;
  Buffer<T> scratch_;
};

}  // namespace trellis
