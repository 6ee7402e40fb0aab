// The kernels alone: matrix products, and every activation through its plugin.
#include <algorithm>

#include <benchmark/benchmark.h>

#include <trellis/interface/activation.hpp>
#include <trellis/product.hpp>
#include <trellis/simd/vec.hpp>

#include "registry/registry.hpp"

namespace trellis {
namespace {

/// Arguments: rows, columns, depth and vectors of lanes, 0 being one run alone.
template <class T>
void product(benchmark::State& state) {
  const auto rows = static_cast<std::size_t>(state.range(0));
  const auto columns = static_cast<std::size_t>(state.range(1));
  const auto depth = static_cast<std::size_t>(state.range(2));
  const std::size_t width = std::max<std::size_t>(1, state.range(3) * vector_width<T>);
  const Buffer<T> left(rows * depth * width);
  const Buffer<T> right(depth * columns * width);
  Buffer<T> result(rows * columns * width);
  for ([[maybe_unused]] auto iteration : state) {
    multiply<T>(
        {rows, columns, depth, {left.data(), depth}, {right.data(), columns}, result.data()},
        width);
    benchmark::ClobberMemory();
  }
  state.counters["flops"] = {2.0 * rows * columns * depth * width,
                             benchmark::Counter::kIsIterationInvariantRate};
}

constexpr auto product_shapes = [](auto* cases) {
  cases->ArgNames({"rows", "columns", "depth", "vectors"});
  cases->Args({1, 4, 2, 4})->Args({21, 16, 1, 1})->Args({21, 1, 16, 1})->Args({32, 32, 64, 1});
  cases->Args({32, 32, 64, 0})
      ->Args({32, 10, 32, 0})
      ->Args({96, 128, 784, 0})
      ->Args({784, 128, 96, 0});
};
BENCHMARK(product<float>)->Apply(product_shapes);
BENCHMARK(product<double>)->Apply(product_shapes);

/// Multiply-adds that never leave the registers: what a core can do at best.
void peak(benchmark::State& state) {
  constexpr int rounds = 10'000;
  Vec<float, 12> sums = state.range(0);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(sums);
    Vec<float, 12> kept = sums;
    for (int round = 0; round < rounds; ++round) {
      kept = fma(kept, kept, kept);
    }
    sums = kept;
  }
  state.counters["flops"] = {2.0 * rounds * sums.size,
                             benchmark::Counter::kIsIterationInvariantRate};
}
BENCHMARK(peak)->Arg(0);

/// Value and slope, with the plugin's defaults.
template <class T>
void activation(benchmark::State& state, const ActivationPlugin* plugin) {
  constexpr std::size_t elements = 256;
  Settings::Values defaults;
  for (const Parameter& parameter : plugin->parameters) {
    defaults["model.activation." + parameter.name] = parameter.fallback.value_or("x * tanh(x)");
  }
  const std::vector<Lane<T>> lanes(vector_width<T>, {Settings(defaults)});
  const auto made = plugin->create(Pack<T>{{lanes[0].settings.under("model.activation")}, lanes});
  Buffer<T> values(elements * lanes.size());
  Buffer<T> slopes(values.size());
  for ([[maybe_unused]] auto iteration : state) {
    made->apply(values.data(), slopes.data(), elements);
  }
  state.SetItemsProcessed(state.iterations() * values.size());
}

const bool has_activations = [] {
  static const Registry registry;
  for (const std::string& name : registry.names(Kind::activation)) {
    const auto* plugin = &registry.get<ActivationPlugin>(name);
    benchmark::RegisterBenchmark(("activation<float>/" + name).c_str(), activation<float>, plugin);
    benchmark::RegisterBenchmark(("activation<double>/" + name).c_str(), activation<double>,
                                 plugin);
  }
  return true;
}();

}  // namespace
}  // namespace trellis
