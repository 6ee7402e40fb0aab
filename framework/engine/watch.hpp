#pragma once

#include <cstddef>
#include <string>

#include <trellis/interface/metric.hpp>
#include <trellis/interface/pack.hpp>

namespace trellis {

struct Method;

/// What `patience` follows unless `train.watch` names another metric.
inline constexpr std::string_view default_watch = "validation_loss";

/// The metric that `patience` follows.
struct Watch {
  Metric metric;
  /// Among `Method::rows`.
  std::size_t row = 0;
  /// Whether it is the loss of a split, which a shorter pass gives.
  bool is_loss = false;
};

/// Throws an InputError if the method lacks the metric `name`, or may not be guided by it.
Watch find_watch(const Method& method, const std::string& name);

/// Throws an InputError if the targets of a run leave the watched metric undefined.
void check_watch_defined(const Method& method, const Problem& problem, const Data<double>& data,
                         std::uint64_t seed);
/// Whether that can happen.
bool may_be_undefined(const Method& method);

}  // namespace trellis
