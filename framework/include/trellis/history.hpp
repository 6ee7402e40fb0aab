#pragma once

#include <cstddef>

#include <trellis/data.hpp>
#include <trellis/settings.hpp>

namespace trellis {

/// How many rows of a series a sample's inputs hold, oldest first and each with all of the schema's
/// features. It is 0 unless the data is a series that `dataset.history` has cut into samples.
inline std::size_t history_of(const Schema& schema, const Settings& settings) {
  const auto history = static_cast<std::size_t>(settings.real_or("dataset.history", 0));
  std::size_t width = 0;
  for (const Column& feature : schema.features) {
    width += feature.width();
  }
  // A dataset plugin may have a key of that name with another meaning.
  return history * width == schema.inputs ? history : 0;
}

}  // namespace trellis
