#pragma once

#include "engine/method.hpp"
#include "engine/plan.hpp"
#include "engine/plugin_choice.hpp"

namespace trellis {

/// What can be known of a cell without looking at any other, so that any thread may work it out.
struct CheckedCell {
  /// It still lacks its identity, outline, layout and start, which cells share.
  CellPlan plan;
  Method method;
  RecordLayout layout;
};

/// Leaves the values of plain real keys to the plugins' checks, so a sweep over rates that none of
/// them reads is checked once. Throws an InputError if the cell cannot run.
CheckedCell check_cell(std::size_t cell, const Settings& settings, const PluginChoice& choices,
                       const Plan& plan);

/// The problem of a cell's first seed.
Problem first_problem(const Settings& settings, const DatasetFacts& dataset, const Plan& plan);

/// Runs with different instruments get different shapes, since a pack measures as one.
std::uint64_t shape_with(std::uint64_t shape, const Instruments& instruments);

}  // namespace trellis
