#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "analysis/comparison.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

enum class ComparisonTable { variants, pairs, ranks };
inline constexpr std::array<std::string_view, 3> comparison_table_names{"variants", "pairs",
                                                                        "ranks"};

/// Writes `only` one table, or all of them with the verdict. CSV holds the variants, unless told.
void write_comparison(const Results& results, const Query& query, std::optional<double> target,
                      std::optional<ComparisonTable> only, const TableOutput& output);

}  // namespace trellis::analysis
