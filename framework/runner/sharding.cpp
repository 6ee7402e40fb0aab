#include "runner/sharding.hpp"

#include <algorithm>
#include <bit>
#include <queue>

namespace trellis::runner {
namespace {

/// Runs that go to one shard together: a stretch of one shape's runs.
struct Bundle {
  const std::vector<std::size_t>* cells = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  double cost = 0;
};

/// As wide as the widest pack, unless the shape has too few runs to share those out evenly.
std::size_t bundle_size(std::size_t runs, std::size_t shards) {
  constexpr std::size_t widest_pack = 64;
  constexpr std::size_t bundles_a_shard = 4;
  if (runs % shards == 0 && runs / shards <= widest_pack) {
    return runs / shards;
  }
  return std::clamp<std::size_t>(std::bit_floor(runs / (shards * bundles_a_shard)), 1, widest_pack);
}

}  // namespace

std::vector<std::vector<std::size_t>> split_into_shards(const Plan& plan, std::size_t count) {
  const std::size_t seeds = plan.grid().seeds.size();
  const auto cells = plan.cells();
  std::map<RunId, std::size_t> first_of_identity;
  std::map<std::uint64_t, std::vector<std::size_t>> cells_of_shape;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    if (first_of_identity.try_emplace(cells[cell].identity, cell).second) {
      cells_of_shape[cells[cell].shape].push_back(cell);
    }
  }

  std::vector<Bundle> bundles;
  for (const auto& [shape, members] : cells_of_shape) {
    const std::size_t runs = members.size() * seeds;
    const std::size_t size = bundle_size(runs, count);
    for (std::size_t place = 0; place < runs; ++place) {
      if (place % size == 0) {
        bundles.push_back({&members, place});
      }
      ++bundles.back().count;
      bundles.back().cost += cells[members[place / seeds]].cost + 1;
    }
  }
  // Ties go by the grid's order, since a shape's hash need not be the same in every build.
  std::ranges::sort(bundles, {}, [](const Bundle& bundle) {
    return std::tuple(-bundle.cost, bundle.cells->front(), bundle.first);
  });

  using Load = std::pair<double, std::uint32_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (std::uint32_t shard = 0; shard < count; ++shard) {
    lightest.emplace(0, shard);
  }
  std::vector<std::uint32_t> shard_of_run(plan.grid().runs());
  for (const Bundle& bundle : bundles) {
    const auto [load, shard] = lightest.top();
    lightest.pop();
    lightest.emplace(load + bundle.cost, shard);
    for (std::size_t place = bundle.first; place < bundle.first + bundle.count; ++place) {
      shard_of_run[(*bundle.cells)[place / seeds] * seeds + place % seeds] = shard;
    }
  }

  std::vector<std::vector<std::size_t>> shards(count);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const std::size_t first = first_of_identity[cells[cell].identity];
    for (std::size_t seed = 0; seed < seeds; ++seed) {
      shards[shard_of_run[first * seeds + seed]].push_back(cell * seeds + seed);
    }
  }
  return shards;
}

}  // namespace trellis::runner
