// show_data FILE.ini [NEW_ROWS [OUTPUT]] prints, as a line of JSON a run, the data that it trains
// on. With NEW_ROWS it adds what `predict` would read there; with OUTPUT it also writes that back.
#include <cmath>

#include <fmt/format.h>

#include <trellis/dataset.hpp>

#include "grid/grid.hpp"

namespace {

using namespace trellis;

std::string json(const std::string& text) {
  std::string escaped;
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte != '"' && byte != '\\';
    escaped += is_plain ? std::string(1, byte) : fmt::format("\\u{:04x}", byte);
  }
  return '"' + escaped + '"';
}

std::string json(double number) { return std::isnan(number) ? "NaN" : fmt::format("{}", number); }
std::string json(const Column& column);

template <class List>
std::string json_list(const List& list) {
  std::string text;
  for (const auto& item : list) {
    text += (text.empty() ? "" : ",") + json(item);
  }
  return '[' + text + ']';
}

std::string json(const Column& column) {
  return fmt::format("[{},{}]", json(column.name), json_list(column.categories));
}

void show_run(const DataCache& cache, const Settings& settings, std::uint64_t seed) {
  const auto facts = cache.facts(settings);
  const Schema& schema = facts->schema;
  const SplitSizes sizes = cache.sizes(settings, seed);
  const auto data = cache.prepare<double>(settings, seed);
  fmt::print(R"("line":{},"hash":"{}","loss":{},"is_shared":{},"sizes":{},)",
             json(cache.describe(settings, seed)), facts->content_hash,
             json(settings.text("train.loss")), cache.is_same_for_all_seeds(settings),
             json_list(sizes.rows));
  fmt::print(R"("features":{},"targets":{},"two_values":{},"widths":[{},{}],"fill":{})",
             json_list(schema.features), json_list(schema.targets), json_list(schema.two_values),
             schema.inputs, schema.target_width(), json_list(data->input_fill));
  for (std::size_t split = 0; split < splits.size(); ++split) {
    fmt::print(R"(,"{}":[{},{}])", split_names[split], json_list(data->samples[split].inputs),
               json_list(data->samples[split].targets));
  }
  if (SampleStream<double> stream = data->stream) {
    constexpr std::size_t shown = 3000;
    std::vector<double> inputs(shown * schema.inputs);
    std::vector<double> targets(shown * schema.target_width());
    stream(0, shown, inputs.data(), targets.data());
    fmt::print(R"(,"stream":[{},{}])", json_list(inputs), json_list(targets));
  }
}

}  // namespace

int main(int count, char** words) try {
  const Registry registry;
  const DataCache cache(registry);
  const Grid grid = expand(read_experiment(words[1], {}), registry, cache);
  for (std::size_t run = 0; run < grid.runs(); ++run) {
    const Settings settings = grid.settings(grid.cell_of(run)).under("dataset");
    fmt::print("{{");
    show_run(cache, settings, grid.seed_of(run));
    if (count > 2) {
      const auto& plugin = registry.get<DatasetPlugin>(settings.text("type"));
      const Schema& schema = cache.facts(settings)->schema;
      const NewRows rows = plugin.read_new_rows(settings, schema, {words[2]});
      if (!rows.unanswered.empty()) {
        throw InputError(rows.unanswered.begin()->second);
      }
      const std::vector<double>& inputs = rows.inputs;
      fmt::print(R"(,"new_rows":{})", json_list(inputs));
      if (count > 3) {
        plugin.write_outputs(settings, schema, inputs, words[3]);
      }
    }
    fmt::print("}}\n");
  }
} catch (const InputError& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
