// V ← g(W V), for several probes at once. Each probe keeps its fields W V up to date, so a sweep
// costs a row of W for each unit that changes, and nothing for the others.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include <trellis/interface/activation.hpp>
#include <trellis/lanes.hpp>
#include <trellis/product.hpp>
#include <trellis/random.hpp>

namespace trellis::hopfield {

/// Three arrays of [probe][unit], side by side in memory that the caller owns.
template <class T>
struct Probes {
  static constexpr std::size_t arrays = 3;

  Probes(T* memory, std::size_t probes, std::size_t units)
      : count(probes),
        values(memory),
        fields(values + probes * units),
        earlier(fields + probes * units) {}

  std::size_t count;
  T* values;
  /// W V, times the number of units.
  T* fields;
  /// The values before the last synchronous sweep.
  T* earlier;
};

/// The probes that a sweep has changed: those in a cycle of two states, and the others.
struct Unrest {
  std::size_t cycling = 0;
  std::size_t moving = 0;
};

template <class T>
class Dynamics {
 public:
  using V = Vec<T>;

  Dynamics(const Pack<T>& pack, const T* weights)
      : host_(*pack.host),
        seed_(pack.lanes[0].seed),
        units_(pack.schema->inputs),
        is_synchronous_(pack.settings.is("update", "sync")),
        shuffles_(pack.settings.flag("shuffle")),
        tolerance_(static_cast<T>(pack.settings.real("tolerance"))),
        activation_(
            pack.template chosen<ActivationPlugin>("activation").create(pack.under("activation"))),
        couplings_(units_ * units_),
        order_(units_) {
    std::iota(order_.begin(), order_.end(), 0);
    set_couplings(weights);
  }

  /// Starts from the probes' values.
  void begin(const Probes<T>& probes) const {
    multiply<T>({.rows = probes.count,
                 .columns = units_,
                 .depth = units_,
                 .left = {probes.values, units_},
                 .right = {couplings_.data(), units_},
                 .result = probes.fields},
                1);
  }

  Unrest sweep(const Probes<T>& probes, std::int64_t number) {
    if (shuffles_) {
      Random(seed_, Stream::shuffle, number).permute(order_);
    }
    std::vector<T> changes(probes.count);
    const std::size_t all = probes.count * units_;
    T* next = next_.reserve(is_synchronous_ ? all : probes.count);
    std::vector<T> returns(probes.count, is_synchronous_ ? 0 : elementary::infinity);
    if (is_synchronous_) {
      respond(probes.fields, 1, all, next);
      compare(probes, next, returns.data());
      std::copy_n(probes.values, all, probes.earlier);
    }
    for (const std::uint32_t unit : order_) {
      if (!is_synchronous_) {
        respond(probes.fields + unit, units_, probes.count, next);
        set_unit(probes, unit, next, 1, changes.data());
      } else if (movement_[unit] != 0) {
        set_unit(probes, unit, next + unit, units_, changes.data());
      }
      if (unit % 256 == 255) {
        host_.poll();
      }
    }
    Unrest unrest;
    for (std::size_t probe = 0; probe < probes.count; ++probe) {
      if (changes[probe] > tolerance_) {
        ++(returns[probe] <= tolerance_ * changes[probe] ? unrest.cycling : unrest.moving);
      }
    }
    return unrest;
  }

 private:
  /// N W. Hebb's are whole numbers but for the rounding of W, which is undone: their sums are then
  /// exact, and a field of 0 is a true tie.
  TRELLIS_KERNEL void set_couplings(const T* weights) {
    const LaneGroup<T> run(1, 0);
    const std::size_t count = couplings_.size();
    const V units = static_cast<T>(units_);
    const auto nearest_whole = [](const V& value) { return floor(value + 0.5); };
    const auto is_fraction = [&](const V& weight) {
      const V whole = nearest_whole(weight * units);
      return select(abs(weight * units - whole) <= 1e-6 * at_least(abs(whole), 1), 0, 1);
    };
    const auto are_whole = run.sum(count, is_fraction, weights) == 0;
    const auto scale = [&](V& coupling, const V& weight) {
      coupling = select(are_whole, nearest_whole(weight * units), weight * units);
    };
    run.for_each(count, scale, couplings_.data(), weights);
  }

  /// Finds which units a synchronous sweep to `next` changes, and how far it leaves each probe from
  /// its earlier values.
  TRELLIS_KERNEL void compare(const Probes<T>& probes, const T* next, T* returns) {
    const LaneGroup<T> run(1, 0);
    T* const movement = movement_.reserve(units_);
    std::fill_n(movement, units_, 0);
    for (std::size_t probe = 0, first = 0; probe < probes.count; ++probe, first += units_) {
      run.for_each(
          units_, [](V& sum, const V& after, const V& before) { sum += abs(after - before); },
          movement, next + first, static_cast<const T*>(probes.values + first));
      V largest = 0;
      std::size_t at = first;
      for (; at + V::size <= first + units_; at += V::size) {
        const V distance = abs(V::load(next + at) - V::load(probes.earlier + at));
        largest = select(distance > largest, distance, largest);
      }
      returns[probe] = std::ranges::max(largest.numbers());
      for (; at < first + units_; ++at) {
        returns[probe] = std::max(returns[probe], std::abs(next[at] - probes.earlier[at]));
      }
    }
  }

  void respond(const T* fields, std::size_t stride, std::size_t count, T* values) {
    if (stride > 1) {
      for (std::size_t index = 0; index < count; ++index) {
        values[index] = fields[index * stride];
      }
      fields = values;
    }
    const V units = static_cast<T>(units_);
    for (std::size_t index = 0; index < count; index += V::size) {
      (V::load(fields + index) / units).store(values + index);
    }
    activation_->apply(values, nullptr, count);
  }

  /// Gives one unit of every probe its next value, and raises `changes` to the size of the step.
  TRELLIS_KERNEL void set_unit(const Probes<T>& probes, std::size_t unit, const T* next,
                               std::size_t stride, T* changes) const {
    for (std::size_t probe = 0; probe < probes.count; ++probe) {
      T& value = probes.values[probe * units_ + unit];
      if (const T change = next[probe * stride] - value; change != 0) {
        value = next[probe * stride];
        changes[probe] = std::max(changes[probe], std::abs(change));
        LaneGroup<T>(1, 0).for_each(
            units_, [by = V(change)](V& field, const V& row) { field = fma(by, row, field); },
            probes.fields + probe * units_, &couplings_[unit * units_]);
      }
    }
  }

  const Host& host_;
  std::uint64_t seed_;
  std::size_t units_;
  bool is_synchronous_;
  bool shuffles_;
  T tolerance_;
  std::unique_ptr<Activation<T>> activation_;
  Buffer<T> couplings_;
  std::vector<std::uint32_t> order_;
  Buffer<T> next_;
  /// Of each unit, summed over the probes.
  Buffer<T> movement_;
};

}  // namespace trellis::hopfield
