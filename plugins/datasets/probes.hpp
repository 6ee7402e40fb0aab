// What the datasets for Hopfield memories share. Training rows are the patterns to store, and each
// test row pairs a probe with the pattern that it should recall.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <trellis/dataset.hpp>

#include "../shared/memories.hpp"

namespace trellis {

inline Parameters with_probe_parameters(Parameters own) {
  return combine(
      std::move(own),
      {Real{"noise", 0, "Fraction of a probe's units that are flipped", zero_to_one},
       Choice{"mask",
              {"none", "top", "bottom", "left", "right"},
              "The side of a probe that is blanked to -1"},
       Real{"mask_share", 0.5, "Fraction of the rows or columns that the mask covers", zero_to_one}
           .when("mask", {"top", "bottom", "left", "right"}),
       Integer{"copies", 1, "Probes made from each pattern or given probe", at_least_one},
       Integer{"probed", no_default,
               "Make probes from only this number of patterns, the first ones", at_least_one}});
}

inline std::span<const double> row_of(const std::vector<double>& cells, std::size_t row,
                                      std::size_t width) {
  return {cells.data() + row * width, width};
}

inline void store_pattern(Dataset& data, std::span<const double> pattern) {
  data.schema.task = patterns_task;
  data.schema.task_name = patterns_task_name;
  data.rows.add(pattern, pattern);
}

/// The user's own probe is to recall the stored pattern nearest to it, the first of equals.
inline void add_given_probe(Dataset& data, std::span<const double> probe) {
  std::vector<double> overlaps;
  for (std::size_t row = 0; row < data.rows.count; ++row) {
    const auto pattern = row_of(data.rows.features, row, probe.size());
    overlaps.push_back(std::inner_product(probe.begin(), probe.end(), pattern.begin(), 0.0));
  }
  const std::size_t nearest = std::ranges::max_element(overlaps) - overlaps.begin();
  data.test.add(probe, row_of(data.rows.features, nearest, probe.size()));
}

/// A pattern that is no picture is one line, or one column.
inline void mask_probe(std::span<double> probe, std::size_t picture_width,
                       const Settings& settings) {
  const std::string& side = settings.text("mask");
  const bool by_line = side == "top" || side == "bottom";
  const std::size_t width = picture_width > 0 ? picture_width : by_line ? 1 : probe.size();
  const std::size_t extent = by_line ? probe.size() / width : width;
  const std::size_t covered = std::llround(settings.real("mask_share") * extent);
  for (std::size_t unit = 0; unit < probe.size(); ++unit) {
    const std::size_t place = by_line ? unit / width : unit % width;
    if (side == "top" || side == "left" ? place < covered : place + covered >= extent) {
      probe[unit] = -1;
    }
  }
}

/// Makes the test rows: damaged copies of the given probes, or else of the stored patterns.
inline void make_probes(Dataset& data, const Settings& settings, Random& random) {
  const Rows given = std::exchange(data.test, {});
  const Rows& originals = given.count > 0 ? given : data.rows;
  const std::size_t units = originals.features.size() / originals.count;
  const std::size_t probed =
      std::min<double>(originals.count, settings.real_or("probed", originals.count));
  const std::size_t copies = settings.count("copies");
  const std::size_t flips = std::llround(settings.real("noise") * units);
  check_dataset_size(settings, "copies", static_cast<double>(probed) * copies, 2 * units);
  data.test.reserve(probed * copies, units, units);
  std::vector<std::uint32_t> order(units);
  for (std::size_t index = 0; index < probed * copies; ++index) {
    data.test.add(row_of(originals.features, index / copies, units),
                  row_of(originals.targets, index / copies, units));
    const auto probe = std::span(data.test.features).last(units);
    if (flips > 0) {
      random.permute(order);
      std::for_each_n(order.begin(), flips, [&](std::uint32_t unit) { probe[unit] *= -1; });
    }
    if (!settings.is("mask", "none")) {
      mask_probe(probe, data.schema.picture_width, settings);
    }
  }
  data.notes.insert(data.notes.begin(), counted(data.rows.count, "pattern") + " of " +
                                            counted(units, "unit") + ", " +
                                            counted(data.test.count, "probe"));
}

}  // namespace trellis
