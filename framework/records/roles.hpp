#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include <trellis/interface/metric.hpp>
#include <trellis/parameter.hpp>

/// What keys, metrics and datasets have declared about themselves.
namespace trellis {

inline constexpr std::array<std::string_view, 7> role_names{
    "tunable", "data", "loss", "recording", "label", "replicate", "data_replicate"};
inline constexpr std::array<std::string_view, 5> metric_role_names{"score", "loss", "cost", "time",
                                                                   "monitor"};

inline bool is_of_data(Role role) { return role == Role::data || role == Role::data_replicate; }
inline bool is_replicate(Role role) { return role >= Role::replicate; }

/// With `patience`, the tick of the weights that a run ends with.
inline constexpr std::string_view best_epoch_name = "best_epoch";
/// Of runs that count epochs, and have a `train.batch`.
inline constexpr std::string_view steps_per_epoch_name = "steps_per_epoch";
/// The part of `seconds` that was not spent measuring.
inline constexpr std::string_view training_seconds_name = "training_seconds";

/// A metric that declares nothing means what its name says, as `test_loss` does.
Metric with_default_roles(Metric metric);

/// Which rows the replicates of a dataset have in common, as far as its keys do not tell.
struct Sampling {
  /// Whether each seed generates its own rows, and its own test set.
  bool generates_rows = false;
  bool generates_test = false;
  /// The groups of rows that stay in one split, or 0.
  std::size_t groups = 0;
  /// Of sliding windows, or 0: the rows between their starts, and their training and test rows.
  std::size_t window_stride = 0;
  std::size_t window_train = 0;
  std::size_t window_test = 0;
};

}  // namespace trellis
