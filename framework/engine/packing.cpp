#include "engine/packing.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "engine/resources.hpp"

namespace trellis {
namespace {

constexpr double most_group_bytes = 512e6;
constexpr std::size_t most_packs_in_a_group = 32;
/// With this many groups each, workers end at about the same time.
constexpr double groups_per_thread = 8;

/// The widest pack that the plugins accept, or 1.
std::size_t widest_pack(const Footprint& footprint) {
  const std::size_t lanes = std::min(footprint.lanes, most_lanes);
  return lanes <= 1 ? 1 : std::max(std::bit_floor(lanes), footprint.vector_lanes);
}

double cost_of(const Plan& plan, std::span<const std::size_t> runs) {
  return std::transform_reduce(runs.begin(), runs.end(), 0.0, std::plus(),
                               [&](std::size_t run) { return plan.of_run(run).cost; });
}

void add_groups(const Plan& plan, std::span<const std::size_t> runs, double total_cost,
                std::size_t threads, std::vector<RunGroup>& groups) {
  const CellPlan& first = plan.of_run(runs[0]);
  const Footprint& footprint = first.outline->footprint;
  const auto has_start = [&](std::size_t run) { return plan.of_run(run).start != nullptr; };
  const Settings settings = plan.grid().settings(plan.grid().cell_of(runs[0]));
  const bool shares_data =
      std::ranges::none_of(runs, has_start) && plan.data().is_same_for_all_seeds(settings);
  const double own_data =
      footprint.data_bytes - (plan.data().shares_inputs(settings) ? footprint.shareable_bytes : 0);
  const double bytes_each = footprint.run_bytes + (shares_data ? 0 : own_data);
  const double fitting = std::min(most_group_bytes, memory_limit() / (2 * threads)) / bytes_each;
  const double fair =
      threads == 1 ? fitting : total_cost / (groups_per_thread * threads) / first.cost;

  std::size_t widest = widest_pack(footprint);
  while (widest > footprint.vector_lanes && widest > std::min(fair, fitting)) {
    widest /= 2;
  }
  // Where one pack would leave cores idle, its runs may end sooner one by one.
  const double idle = threads * first.cost * std::min(runs.size(), widest) / total_cost;
  if (widest > fitting ||
      (idle > 1 && footprint.least_fill * idle * widest > std::min(runs.size(), widest))) {
    widest = 1;
  }
  const auto packs = static_cast<std::size_t>(
      std::clamp<double>(std::min(2 * fair, fitting) / widest, 1, most_packs_in_a_group));
  const bool merges = footprint.ends_early && widest > 1 && packs > 1;
  while (!runs.empty()) {
    const std::size_t most = merges ? packs * widest : pack_width(footprint, runs.size(), widest);
    const auto own = runs.first(std::min(runs.size(), most));
    const double bytes = bytes_each * own.size() + (shares_data ? footprint.data_bytes : 0);
    groups.push_back({own, widest, cost_of(plan, own), bytes});
    runs = runs.subspan(own.size());
  }
}

}  // namespace

std::size_t pack_width(const Footprint& footprint, std::size_t runs, std::size_t widest) {
  if (widest == 1 || runs < footprint.least_fill * footprint.vector_lanes) {
    return 1;
  }
  return std::clamp(std::bit_floor(runs), footprint.vector_lanes, widest);
}

std::vector<RunGroup> group_runs(const Plan& plan, std::span<std::size_t> runs,
                                 std::size_t threads) {
  const auto place = [&](std::size_t run) {
    const CellPlan& cell = plan.of_run(run);
    return std::tuple(cell.shape, -cell.layout->epochs.back(), run);
  };
  if (!std::ranges::is_sorted(runs, {}, place)) {
    std::ranges::sort(runs, {}, place);
  }
  const double total_cost = cost_of(plan, runs);
  std::vector<RunGroup> groups;
  for (auto first = runs.begin(); first != runs.end();) {
    const std::uint64_t shape = plan.of_run(*first).shape;
    const auto end = std::partition_point(
        first, runs.end(), [&](std::size_t run) { return plan.of_run(run).shape == shape; });
    add_groups(plan, {first, end}, total_cost, threads, groups);
    first = end;
  }
  std::ranges::stable_sort(groups, std::greater<>(), &RunGroup::cost);
  return groups;
}

}  // namespace trellis
