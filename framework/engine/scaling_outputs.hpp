#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <trellis/data.hpp>

#include "data/input_scaling.hpp"

namespace trellis {

/// Calls `visit(name, values)` for each array by which a run's data was scaled and filled, and for
/// the baseline of a forecast.
template <class AnyData, class Visit>
void for_each_scaling_array(AnyData& data, Visit visit) {
  visit("input_offset", data.input_scaling.offset);
  visit("input_scale", data.input_scaling.scale);
  visit("input_fill", data.input_fill);
  visit("target_offset", data.target_scaling.offset);
  visit("target_scale", data.target_scaling.scale);
  visit("last_value_scores", data.last_value_scores);
}

template <class T>
void append_scaling(const Data<T>& data, std::vector<Output>& outputs) {
  for_each_scaling_array(data, [&](const char* name, const std::vector<double>& values) {
    if (!values.empty()) {
      outputs.push_back({name, values});
    }
  });
}

/// Data with no rows, and the scaling that `outputs` hold.
inline Data<double> stored_scaling(std::span<const Output> outputs) {
  Data<double> data;
  for_each_scaling_array(data, [&](std::string_view name, std::vector<double>& values) {
    if (const auto found = std::ranges::find(outputs, name, &Output::name);
        found != outputs.end()) {
      values = found->values;
    }
  });
  return data;
}

inline InputScaling stored_input_scaling(std::span<const Output> outputs) {
  Data<double> data = stored_scaling(outputs);
  return {std::move(data.input_scaling.offset), std::move(data.input_scaling.scale),
          std::move(data.input_fill)};
}

}  // namespace trellis
