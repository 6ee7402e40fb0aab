#include "analysis/export.hpp"

#include "cli/support/model_export.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

Exit run_export(const Arguments& arguments) {
  if (asks_for_network(arguments)) {
    export_network(arguments);
    return Exit::done;
  }
  const auto table =
      static_cast<analysis::ExportTable>(arguments.word("table", analysis::export_table_names));
  if (arguments.has("run") && arguments.has("where")) {
    throw InputError("give --run or --where, not both");
  }
  const Results results(given_results(arguments));
  auto query = query_of(arguments, results, "");
  if (arguments.has("run")) {
    query.rows = {results.find(arguments.get("run"))};
  }
  const analysis::ExportOptions options{arguments.list("by"), arguments.get("metric")};
  write_tables(arguments, results, analysis::Format::csv,
               [&](const auto& output) { write_export(results, query, table, output, options); });
  return Exit::done;
}

const Registration export_command(
    "export",
    {.operands = "RESULTS.h5",
     .summary = "Write runs, trajectories or weights as a table, or a network as ONNX",
     .options = {{"table", "NAME", "runs, trajectories, weights, weight_history, curves or best",
                  Option::once, "runs"},
                 {"by", "KEY[,KEY]", "for best and curves: the best setting at each value of these",
                  Option::repeated},
                 {"metric", "NAME",
                  "for best, curves and a network: the metric that chooses the best setting"},
                 {"run", "ID",
                  "only the run whose id starts with this; for a network, `best` by default"},
                 where_option,
                 output_option,
                 {"format", "FORMAT",
                  "text, csv, json, markdown, latex or binary for a table; onnx, or network for "
                  "its layers as JSON; by default, from FILE's extension"},
                 {"precision", "TYPE", "for onnx: float64 (the default) or float32"},
                 plugin_path_option},
     .run = run_export});

}  // namespace
}  // namespace trellis::cli
