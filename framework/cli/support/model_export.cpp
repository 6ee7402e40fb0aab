#include "cli/support/model_export.hpp"

#include <iostream>
#include <sstream>

#include "cli/support/panel.hpp"
#include "cli/support/reading.hpp"
#include "runner/model_export.hpp"

namespace trellis::cli {

bool asks_for_network(const Arguments& arguments) {
  std::vector formats(analysis::format_names.begin(), analysis::format_names.end());
  formats.insert(formats.end(), {"onnx", "network"});
  const std::string_view format =
      arguments.has("format") ? formats[arguments.word("format", formats)]
      : runner::extension_of(arguments.get("output")) == ".onnx" ? "onnx"
                                                                 : "";
  if (arguments.has("precision") && format != "onnx") {
    throw InputError("--precision is for an ONNX model, as with -o model.onnx");
  }
  return format == "onnx" || format == "network";
}

void export_network(const Arguments& arguments) {
  const bool is_onnx = arguments.get("format") != "network";
  if (!arguments.given["table"].defaulted() || arguments.has("by")) {
    throw InputError("--table and --by choose a table, and do not go with a network");
  }
  if (is_onnx && !arguments.has("output")) {
    throw InputError("name the file to write, as with -o model.onnx");
  }
  constexpr std::array<std::string_view, 2> precisions{"float64", "float32"};
  const bool is_float = arguments.has("precision") && arguments.word("precision", precisions) == 1;
  const Results results(given_results(arguments));
  const Content content = is_onnx ? Content::onnx_model : Content::json;
  const auto path = arguments.has("output") ? output_path(arguments, results, content) : "";
  const Registry registry = arguments.registry();
  const runner::Panel panel =
      runner::for_days_to_come(results, chosen_panel(arguments, results), registry);
  const analysis::TableOutput remarks{&std::cerr};
  remarks.say(panel.notes);
  remarks.say(runner::changed_plugins(results, results.settings(panel.rows.front()), registry));
  // In memory first: a file behind a link is emptied as soon as it is opened.
  std::ostringstream bytes;
  is_onnx ? runner::write_onnx(results, panel, registry, is_float ? sizeof(float) : sizeof(double),
                               bytes)
          : runner::write_network_description(results, panel, registry, bytes);
  if (path.empty()) {
    std::cout << bytes.view();
    return;
  }
  write_file(path, [&](std::ostream& file) { file << bytes.view(); });
  remarks.say({"Wrote " + arguments.get("output")});
}

}  // namespace trellis::cli
