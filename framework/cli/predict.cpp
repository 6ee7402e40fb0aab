#include <iostream>
#include <sstream>

#include <fmt/format.h>

#include "cli/support/reading.hpp"
#include "runner/prediction.hpp"

namespace trellis::cli {
namespace {

NewFile given_input(const Arguments& arguments) {
  NewFile file{arguments.get("input")};
  // Only commas separate, as names may hold spaces.
  for (const std::string& list : arguments.all("keep")) {
    std::istringstream names(list);
    for (std::string name; std::getline(names, name, ',');) {
      file.kept.emplace_back(trim_spaces(name));
    }
  }
  return file;
}

Exit run_predict(const Arguments& arguments) {
  const std::string run = arguments.get("run");
  if (run != "best" && (arguments.has("where") || arguments.has("metric"))) {
    throw InputError("--where and --metric choose the best setting, and do not go with a run's id");
  }
  const Results results(given_results(arguments));
  const auto panel =
      run == "best"
          ? runner::best_setting(results, query_of(arguments, results, arguments.get("metric")))
          : runner::one_run(results, run);
  const Registry registry = arguments.registry();
  const runner::Prediction prediction(results, panel, registry, given_input(arguments));
  const analysis::TableOutput remarks{&std::cerr};
  remarks.say(panel.notes);
  remarks.say(prediction.warnings());

  if (!prediction.has_own_format() || asks_for_table(arguments)) {
    write_tables(arguments, results, analysis::Format::csv,
                 [&](const analysis::TableOutput& output) { output.write(prediction.table()); });
  } else if (arguments.has("output")) {
    prediction.write_own_format(output_path(arguments, results, Content::picture));
    std::cout << "Wrote " << arguments.get("output") << '\n';
  } else {
    throw InputError(fmt::format(
        "name the file to write, as with -o out{}, or ask for numbers with --format csv",
        std::filesystem::path(arguments.get("input")).extension().string()));
  }
  return Exit::done;
}

const Registration predict_command(
    "predict",
    {.operands = "RESULTS.h5 --input FILE",
     .summary = "Apply a trained network to new rows or pictures",
     .options = {{"input", "FILE",
                  "a table with the training columns, or a file like the training data",
                  Option::required},
                 {"keep", "COLUMN[,COLUMN]",
                  "copy these columns, such as ids, to the answers; may be repeated",
                  Option::repeated},
                 {"run", "ID",
                  "the start of a run's id, or `best`: the best setting, its replicates averaged",
                  Option::once, "best"},
                 {"metric", "NAME", "the metric that chooses the best setting"},
                 where_option,
                 output_option,
                 format_option,
                 plugin_path_option},
     .run = run_predict});

}  // namespace
}  // namespace trellis::cli
