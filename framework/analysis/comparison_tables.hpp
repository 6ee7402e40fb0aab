#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "analysis/comparison.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

enum class ComparisonTable { variants, pairs, ranks, tasks, profile };
inline constexpr std::array<std::string_view, 5> comparison_table_names{
    "variants", "pairs", "ranks", "tasks", "profile"};

struct NamedTable {
  std::string_view name;
  std::function<void()> write;
};

/// Writes `only` one of the tables. Else JSON holds them all and the notes, and another format for
/// programs the first.
void write_for_programs(std::span<const NamedTable> tables, std::optional<std::size_t> only,
                        const Words& notes, const TableOutput& output);

/// Writes `only` one table, or all of them with the verdict. CSV holds the variants, unless told.
void write_comparison(const Results& results, const Query& query, std::optional<double> target,
                      std::optional<ComparisonTable> only, const TableOutput& output);

}  // namespace trellis::analysis
