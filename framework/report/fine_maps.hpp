#pragma once

#include <nlohmann/json.hpp>

#include "analysis/leaders.hpp"
#include "report/view.hpp"

namespace trellis::analysis {

/// Heat maps with every cell, for pairs of axes that are too long for the page to hold their
/// settings: first those that `views` ask for, then as many others as fit in `budget` bytes.
///
/// A map has its distinct `values` once. Its `cells` are a text, row by row, of their places in
/// that list, counted from 1, in `width` characters each. 0 is a cell without a setting.
nlohmann::json fine_maps(const Study& study, std::span<const Standing> standings,
                         std::span<const View> views, std::size_t budget);

}  // namespace trellis::analysis
