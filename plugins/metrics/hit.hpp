#pragma once

#include <trellis/metric.hpp>

/// 1 if the sample's highest output is that of its class, or if its one output lies on its target's
/// side of the threshold; else 0.
template <class T>
trellis::Vec<T> hit(const trellis::Sample<T>& sample, const trellis::TargetUnits<T>& units) {
  auto best = sample.output(0);
  auto target = sample.target(0);
  if (sample.size == 1) {
    const auto threshold = units.threshold();
    return select(target >= threshold, select(best >= threshold, 1, 0),
                  select(best < threshold, 1, 0));
  }
  for (std::size_t index = 1; index < sample.size; ++index) {
    target = select(sample.output(index) > best, sample.target(index), target);
    best = max(sample.output(index), best);
  }
  return select(target > 0.5 && !is_nan(best), 1, 0);
}
