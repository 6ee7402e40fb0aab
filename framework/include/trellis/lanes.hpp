#pragma once

#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include <trellis/interface/pack.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// One vector of a pack's lanes, or its only lane. Code written against it serves both: a `Vec`
/// holds one element of several runs, or several elements of one, and the bits are the same.
///
/// Its methods take the start of a whole [element][lane] array.
template <class T>
class LaneGroup {
 public:
  using V = Vec<T>;
  /// Of a long sum.
  static constexpr std::size_t chains = 16;

  LaneGroup(std::size_t width, std::size_t first_lane) : width_(width), first_lane_(first_lane) {}

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t first_lane() const { return first_lane_; }

  /// A number a run, from a [lane] array.
  [[nodiscard]] V load(const T* per_lane) const {
    return width_ == 1 ? V(*per_lane) : V::load(per_lane + first_lane_);
  }
  void store(const V& value, T* per_lane) const {
    if (width_ == 1) {
      value.store_first(per_lane, 1);
    } else {
      value.store(per_lane + first_lane_);
    }
  }

  /// The pack's lanes in which `condition` holds; for a lone run, for any element.
  [[nodiscard]] LaneMask lanes_where(const Mask<T>& condition) const {
    LaneMask lanes = 0;
    if (any(condition)) [[unlikely]] {
      const auto holds = select(condition, 1, 0).numbers();
      for (std::size_t index = 0; index < holds.size(); ++index) {
        lanes |= holds[index] == 0 ? 0 : lane_bit(width_ == 1 ? 0 : first_lane_ + index);
      }
    }
    return lanes;
  }

  /// Calls `change` with each of `count` elements of `arrays`, and writes back those that are not
  /// const. Returns a vector that is NaN where a written number is not finite; a caller that
  /// ignores it does not pay for it.
  template <class Change, class... Numbers>
  TRELLIS_INLINE V for_each(std::size_t count, Change change, Numbers*... arrays) const {
    const std::size_t stride = this->stride();
    const std::size_t end = first_lane_ + whole_vectors(count) * stride;
    V faults = 0;
    for (std::size_t at = first_lane_; at < end; at += stride) {
      faults = faults | apply(change, V::size, Element<Numbers>(arrays + at)...);
    }
    const std::size_t rest = tail(count);
    // Never `faults` itself: as the named result, it would live in memory.
    return rest == 0 ? V(faults)
                     : faults | first(rest, apply(change, rest, Element<Numbers>(arrays + end)...));
  }

  /// Each run's sum of `term` over `count` elements: 16 interleaved chains, added in a fixed order.
  template <class Term, class... Numbers>
    requires(sizeof...(Numbers) > 0)
  [[nodiscard]] TRELLIS_INLINE V sum(std::size_t count, Term term, const Numbers*... arrays) const {
    const auto term_at = [&](std::size_t at) -> V { return term(V::load(arrays + at)...); };
    if (width_ == 1) {
      return sum_along(count, term_at);
    }
    if (count == 1) {
      return term_at(first_lane_) + 0;
    }
    return sum_of_eight(0, count, term_at) + sum_of_eight(chains / 2, count, term_at);
  }

  [[nodiscard]] V sum(std::size_t count, const T* values) const {
    return sum(
        count, [](const V& value) { return value; }, values);
  }
  [[nodiscard]] V dot(std::size_t count, const T* a, const T* b) const {
    return sum(
        count, [](const V& x, const V& y) { return x * y; }, a, b);
  }

  /// NaN where `value` is not finite, else 0.
  static V fault(const V& value) {
    return value - value;  // NOLINT(misc-redundant-expression)
  }

 private:
  template <class Number>
  struct Element {
    explicit Element(Number* at) : place(at), value(V::load(at)) {}

    /// Adds NaN to `faults` where it writes a number that is not finite.
    void write(std::size_t count, std::optional<V>& faults) const {
      if constexpr (!std::is_const_v<Number>) {
        count == V::size ? value.store(place) : value.store_first(place, count);
        faults = faults ? fma(value, 0, *faults) : fault(value);
      }
    }

    Number* place;
    V value;
  };

  template <class Change, class... Elements>
  TRELLIS_INLINE static V apply(Change& change, std::size_t count, Elements... elements) {
    change(elements.value...);
    // Added, since the compiler would chain each `|` to the caller's, and so slow the whole loop.
    std::optional<V> faults;
    (elements.write(count, faults), ...);
    return faults.value_or(0);
  }

  /// Half of the chains at a time, so that the running sums stay in registers.
  template <class TermAt>
  TRELLIS_INLINE V sum_of_eight(std::size_t index, std::size_t count, TermAt term_at) const {
    std::array<V, chains / 2> sums{0, 0, 0, 0, 0, 0, 0, 0};
    const auto add_first = [&](std::size_t terms) {
      std::size_t at = index * width_ + first_lane_;
      TRELLIS_UNROLL
      for (std::size_t next = 0; next < sums.size(); ++next, at += width_) {
        if (next == terms) {
          break;
        }
        sums[next] += term_at(at);
      }
    };
    for (; index + sums.size() <= count; index += chains) {
      add_first(sums.size());
    }
    if (index < count) {
      add_first(count - index);
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) +
           ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  }

  template <class TermAt>
  TRELLIS_INLINE V sum_along(std::size_t count, TermAt term_at) const {
    constexpr std::size_t registers = chains / V::size;
    std::array<V, registers> sums;
    TRELLIS_UNROLL
    for (V& sum : sums) {
      sum = 0;
    }
    std::size_t start = 0;
    for (; start + chains <= count; start += chains) {
      TRELLIS_UNROLL
      for (std::size_t next = 0; next < registers; ++next) {
        sums[next] += term_at(start + next * V::size);
      }
    }
    TRELLIS_UNROLL
    for (std::size_t next = 0; next < registers; ++next) {
      if (const std::size_t at = start + next * V::size; at < count) {
        sums[next] += first(count - at, term_at(at));
      }
    }
    std::array<T, chains> chain;
    TRELLIS_UNROLL
    for (std::size_t next = 0; next < registers; ++next) {
      sums[next].store(&chain[next * V::size]);
    }
    const auto four = [&](std::size_t at) {
      return (chain[at] + chain[at + 1]) + (chain[at + 2] + chain[at + 3]);
    };
    return (four(0) + four(4)) + (four(8) + four(12));
  }

  /// `values` with all but the first `count` set to 0.
  static V first(std::size_t count, const V& values) {
    static constexpr std::array<T, chains> index{0, 1, 2,  3,  4,  5,  6,  7,
                                                 8, 9, 10, 11, 12, 13, 14, 15};
    return select(V::load(index.data()) < count, values, 0);
  }

  [[nodiscard]] std::size_t stride() const { return width_ == 1 ? V::size : width_; }
  [[nodiscard]] std::size_t whole_vectors(std::size_t count) const {
    return width_ == 1 ? count / V::size : count;
  }
  [[nodiscard]] std::size_t tail(std::size_t count) const {
    return width_ == 1 ? count % V::size : 0;
  }

  std::size_t width_;
  std::size_t first_lane_;
};

/// Calls `work` with each `LaneGroup` of a pack of `width` lanes.
template <class T, class Work>
TRELLIS_INLINE void for_each_group(std::size_t width, Work work) {
  for (std::size_t lane = 0; lane < width; lane += vector_width<T>) {
    work(LaneGroup<T>(width, lane));
  }
}

/// `scale` times each lane's sum of `count` elements, as [lane].
template <class T>
[[gnu::noinline]] TRELLIS_KERNEL void sum_by_lane(const T* values, std::size_t count,
                                                  std::size_t width, T scale, T* sums) {
  for_each_group<T>(width, [&](const LaneGroup<T>& group) {
    group.store(scale * group.sum(count, values), sums);
  });
}

/// The lanes in which one of `count` elements is not finite.
template <class T>
LaneMask lanes_not_finite(const T* values, std::size_t count, std::size_t width) {
  LaneMask lanes = 0;
  for_each_group<T>(width, [&](const LaneGroup<T>& group) {
    lanes |= group.lanes_where(is_nan(group.sum(count, &LaneGroup<T>::fault, values)));
  });
  return lanes;
}

}  // namespace trellis
