// `dataset.stream`: fresh samples, each a pure function of the seed and its number.
#pragma once

#include <cstdint>

#include <trellis/dataset.hpp>

namespace trellis {

/// Runs a plugin's `generate` again. What it refers to must outlive all that is made from it.
struct Generator {
  const DatasetPlugin* plugin;
  /// The view of the `dataset` section.
  const Settings* settings;
  /// What `read` has left; null if `generate` draws nothing.
  const Dataset* before_drawing;
};

/// Throws, with the reason, unless there are fresh samples like those of `data`, which is seed 0's.
void check_can_stream(const Dataset& data, const Generator& generator, bool has_history);

/// The `Dataset::draw` of a plugin that has none, but whose `generate` makes `rows` one by one.
SampleDrawer drawer_of_generated_rows(const Generator& generator, std::uint64_t seed,
                                      std::size_t rows);

/// The samples of `data`, encoded, filled and scaled as the rows of `fixed` are. Each has a wrong
/// class with the probability `label_noise`.
template <class T>
SampleStream<T> sample_stream(const Dataset& data, const Data<T>& fixed, double label_noise,
                              std::uint64_t seed);

}  // namespace trellis
