#include <iostream>
#include <sstream>

#include <fmt/format.h>

#include "cli/support/panel.hpp"
#include "cli/support/reading.hpp"
#include "runner/generation.hpp"
#include "runner/split_prediction.hpp"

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

void check_options(const Arguments& arguments) {
  const auto refuse_both = [&](const char* one, const char* other) {
    if (arguments.has(one) && arguments.has(other)) {
      throw InputError(fmt::format("--{} does not go with --{}", one, other));
    }
  };
  for (const char* option : {"input", "keep", "generate"}) {
    refuse_both(option, "split");
  }
  for (const char* option : {"spread", "keep", "format"}) {
    refuse_both(option, "generate");
  }
  if (!arguments.has("input") && !arguments.has("split") && !arguments.has("generate")) {
    throw InputError(
        "say what to predict: --input FILE is required, or else --split or --generate");
  }
  if (!arguments.has("generate") && (arguments.has("temperature") || arguments.has("seed"))) {
    throw InputError("--temperature and --seed go with --generate");
  }
}

void write_prediction(const Arguments& arguments, const Results& results,
                      const analysis::OutputTable& table) {
  write_tables(arguments, results, analysis::Format::csv,
               [&](const analysis::TableOutput& output) { output.write(table); });
}

void say(const Words& sentences) { analysis::TableOutput{&std::cerr}.say(sentences); }

void predict_file(const Arguments& arguments, const Results& results, const runner::Panel& panel,
                  const Registry& registry) {
  const runner::Prediction prediction(results, panel, registry, given_input(arguments),
                                      arguments.has("spread"));
  say(panel.notes);
  say(prediction.warnings());
  if (!prediction.has_own_format() || asks_for_table(arguments)) {
    write_prediction(arguments, results, prediction.table());
  } else if (arguments.has("output")) {
    prediction.write_own_format(output_path(arguments, results, Content::picture));
    std::cout << "Wrote " << arguments.get("output") << '\n';
  } else {
    throw InputError(fmt::format(
        "name the file to write, as with -o out{}, or ask for numbers with --format csv",
        std::filesystem::path(arguments.get("input")).extension().string()));
  }
}

void predict_split(const Arguments& arguments, const Results& results, runner::Panel panel,
                   const Registry& registry) {
  const Split split = splits[arguments.word("split", split_names)];
  const runner::SplitPrediction prediction(results, panel, registry, split,
                                           arguments.has("spread"));
  if (panel.rows.size() > 1) {
    panel.notes.back() = fmt::format(
        "Each of {} runs answers for its own {} rows{}.", panel.rows.size(), arguments.get("split"),
        arguments.has("spread") ? ", and a row's answers are averaged" : "");
  }
  say(panel.notes);
  say(prediction.warnings());
  write_prediction(arguments, results, prediction.table());
}

void generate(const Arguments& arguments, const Results& results, const runner::Panel& panel,
              const Registry& registry) {
  runner::TextRequest request{.characters = *arguments.count("generate", 10'000'000),
                              .seed = arguments.count("seed").value_or(1)};
  if (arguments.has("temperature")) {
    request.temperature = parse_number(arguments.get("temperature")).value_or(-1);
    if (!(request.temperature >= 0)) {
      throw InputError(fmt::format("--temperature takes a number from 0 up, not '{}'",
                                   arguments.get("temperature")));
    }
  }
  if (arguments.has("input")) {
    request.prompt = given_input(arguments);
  }
  const auto path = arguments.has("output") ? output_path(arguments, results, Content::table) : "";
  const std::string text = runner::generate_text(results, panel, registry, request);
  say(panel.notes);
  say(runner::changed_plugins(results, results.settings(panel.rows.front()), registry));
  if (path.empty()) {
    std::cout << text << std::flush;
  } else {
    write_file(path, [&](std::ostream& file) { file << text; });
  }
}

Exit run_predict(const Arguments& arguments) {
  check_options(arguments);
  const Results results(given_results(arguments));
  auto panel = chosen_panel(arguments, results);
  if (arguments.has("spread") && panel.rows.size() == 1) {
    panel.notes.emplace_back("One run has no spread, so those columns are empty.");
  }
  const Registry registry = arguments.registry();
  if (arguments.has("generate")) {
    generate(arguments, results, panel, registry);
  } else if (arguments.has("split")) {
    predict_split(arguments, results, panel, registry);
  } else {
    predict_file(arguments, results, panel, registry);
  }
  return Exit::done;
}

const Registration predict_command(
    "predict",
    {.operands = "RESULTS.h5 --input FILE",
     .summary = "Apply a trained network to new rows, pictures or text",
     .options =
         {{"input", "FILE", "a table with the training columns, or a file like the training data"},
          {"split", "NAME", "instead of a file, each run's own test, validation or train rows"},
          {"spread", "", "add the standard deviation of each output over the replicates"},
          {"generate", "N",
           "sample N characters from a model of text, after those of --input if given"},
          {"temperature", "T", "with --generate: 0 takes the likeliest character (default: 1)"},
          {"seed", "N", "with --generate: the seed of the sampling (default: 1)"},
          {"keep", "COLUMN[,COLUMN]",
           "copy these columns, such as ids, to the answers; may be repeated", Option::repeated},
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
