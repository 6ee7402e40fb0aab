#include "kernels/network_cost.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <trellis/interface/descent.hpp>
#include <trellis/simd/vec.hpp>

namespace trellis {
namespace {

constexpr double first_cache_bytes = 28 << 10;
constexpr double second_cache_bytes = 448 << 10;
/// A core's share of it.
constexpr double third_cache_bytes = 6 << 20;
constexpr double most_block_bytes = 16 << 20;

/// What one sample costs on its way through a graph and back.
struct SampleCosts {
  SampleCosts(const Graph& graph, std::size_t vector) {
    for (const Array& array : graph.arrays) {
      numbers += array.scope == Array::Scope::sample ? array.size : 0;
    }
    for (const Operation& operation : graph.operations) {
      const Shape result = own_shape(operation.results[0], operation.shape);
      const auto last =
          std::find_if(result.rbegin(), result.rend(), [](auto size) { return size > 1; });
      const std::int64_t row = last == result.rend() ? 1 : *last;
      const double rows = static_cast<double>(elements(result)) / row;
      const double terms =
          std::accumulate(operation.shape.begin(), operation.shape.end(), 1.0, std::multiplies<>());
      const std::size_t registers = divide_up(row, vector);
      const double steps = operation.scan != 0 ? operation.shape[0] : 1;
      if (operation.kind == Operation::Kind::product) {
        multiply_adds += terms;
        // A product of two of a sample's own tensors is many small ones, each with its call.
        const auto is_own = [&](const View& view) {
          return graph.arrays[view.array].scope == Array::Scope::sample;
        };
        const double slowness =
            (registers == 1 ? 1.5 : 1) * (std::ranges::all_of(operation.inputs, is_own) ? 3 : 1);
        vector_operations += slowness * 3 * (terms / row + 2 * rows) * registers;
        calls += steps;
        fetches += steps * (std::ranges::all_of(operation.inputs, is_own)
                                ? 0
                                : elements(own_shape(operation.inputs[1], operation.shape)));
      } else if (operation.kind != Operation::Kind::activate) {
        vector_operations += 6 * rows * registers;
        calls += steps;
      }
    }
  }

  /// The rows that it gives its products at a time, on average.
  [[nodiscard]] double rows() const { return std::max(1.0, multiply_adds / (fetches + 1)); }

  /// The elements of its arrays.
  double numbers = 0;
  double multiply_adds = 0;
  /// For a lone run, whose vectors lie along the last axis.
  double vector_operations = 0;
  double calls = 1;
  /// The weights that its products read, counted anew at each step of a scan.
  double fetches = 0;
};

}  // namespace

/// A multiple of the tiles' heights whose numbers stay in the first cache, if that is enough to pay
/// for fetching the weights. Large samples go in fewer, which stay in the second cache.
std::size_t block_samples(const Network& network, std::size_t width) {
  const Problem& problem = network.problem;
  const double weights = total_size(network.weights);
  const double lane_bytes = width * problem.real_bytes;
  const SampleCosts sample(network.graph, 1);
  const double sample_bytes = sample.numbers * lane_bytes;
  const auto fitting = static_cast<std::size_t>(first_cache_bytes / sample_bytes);
  // Two vectors of a lone run's samples keep the chains along its rows busy.
  const std::size_t chains = 128 / problem.real_bytes;
  const std::size_t least = width > 1                                   ? (weights > 300 ? 48 : 24)
                            : weights * lane_bytes > second_cache_bytes ? 288
                            : weights > 1000                            ? 144
                                                                        : chains;
  const std::size_t step = width > 1 ? 24 : fitting < 96 ? chains : 96;
  std::size_t block = std::clamp<std::size_t>(fitting - fitting % step, least, 480);
  const double room = std::max(second_cache_bytes, 2 * weights * lane_bytes);
  for (const std::size_t fewer : {96, 48, 24, 12, 6, 4, 2, 1}) {
    // Low tiles are the lesser evil beyond the third cache, unless each call would do next to
    // nothing.
    const bool takes_low_tiles =
        block * sample_bytes > third_cache_bytes && fewer * sample_bytes > 2048 * sample.calls;
    const bool fills_tiles = fewer * sample.rows() >= (takes_low_tiles ? 6 : 20);
    block = block * sample_bytes > room && fills_tiles ? std::min(block, fewer) : block;
  }
  // A short last block would fetch all the weights for a few samples.
  if (const std::size_t batch = batch_rows(problem); batch > block && batch < 8 * block) {
    block = divide_up(batch, (batch + block / 2) / block);
  }
  block = std::clamp<std::size_t>(
      static_cast<std::size_t>(std::max(room, most_block_bytes) / sample_bytes), 1, block);
  if (network.sums_over_batch()) {
    block = std::max<std::size_t>(1, batch_rows(problem));
  }
  const std::size_t most_rows = std::ranges::max(problem.sizes.rows);
  return most_rows > 0 ? std::min(block, std::max(most_rows, batch_rows(problem))) : block;
}

void estimate_costs(const Network& network, ModelPlan& plan) {
  const Problem& problem = network.problem;
  const std::size_t vector = sizeof(Register<float>) / problem.real_bytes;
  const double rows = problem.train_rows();
  const double batch = batch_rows(problem);
  const SampleCosts sample(network.graph, vector);
  // Vector operations a sample, for a vector of lanes and for one run alone.
  double in_lanes = 3 * sample.multiply_adds + 4 * sample.numbers +
                    (8.0 * plan.weights + 500) / batch +
                    (batch < rows ? 12.0 * problem.schema->inputs : 0);
  const double alone = (4 * sample.numbers + 16.0 * plan.weights / batch) / vector +
                       300 * sample.calls / batch + sample.vector_operations;
  const double weight_bytes = 4.0 * plan.weights * sizeof(Register<float>);
  const double fetching = weight_bytes > 16 * second_cache_bytes  ? 0.9
                          : weight_bytes > 4 * second_cache_bytes ? 0.4
                          : weight_bytes > second_cache_bytes     ? 0.3
                                                                  : 0;
  // A weight that serves many positions of a sample is fetched once for them all.
  in_lanes *= 1.1 + fetching * std::min(1.0, plan.weights / (sample.multiply_adds + 1));
  plan.least_fill = in_lanes / vector / alone;
  const double lane_bytes =
      (std::min(batch, 24.0) * sample.numbers + 3.0 * plan.weights) * problem.real_bytes;
  const auto fitting = std::bit_floor(static_cast<std::size_t>(first_cache_bytes / lane_bytes));
  plan.lanes = plan.least_fill > 1     ? 1
               : fitting >= 4 * vector ? std::min(fitting, most_lanes)
                                       : vector;
  plan.pass_cost = rows * (sample.multiply_adds + 2 * sample.numbers) * problem.real_bytes / 50;
  // Setting up a pack takes about 30 µs, which runs that hardly train share best in the widest.
  const double passes = 1 + 3 * problem.settings.real_or(problem.length_key(), 1e9);
  if (plan.lanes > 1 && passes * plan.pass_cost * plan.lanes < 60'000) {
    plan.lanes = most_lanes;
  }
  // Values, their gradients and a lone run's padding; and the weights' copies.
  const double scratch = 3 * sample.numbers * block_samples(network, 1) + 3.0 * plan.weights;
  plan.scratch = static_cast<std::size_t>(std::min(scratch, 1e18));
}

}  // namespace trellis
