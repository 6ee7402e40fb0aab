#include "analysis/report/report.hpp"

#include <iostream>

#include "cli/support/output.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

void declare_report(options::options_description& description) {
  description.add_options()("metric", options::value<std::string>()->value_name("NAME"),
                            "rank by this metric");
  declare_where(description);
  declare_output(description);
  declare_plugin_path(description);
}

Exit run_report(const Arguments& arguments) {
  const std::filesystem::path file = given_results(arguments);
  const Results results(file);
  const auto path = output_path(arguments, results, Content::page,
                                std::filesystem::path(file).replace_extension(".html"));
  const Registry registry(plugin_folders(arguments));
  const auto report = make_report(results, query_of(arguments, results, arguments.get("metric")),
                                  registry, file.stem().string());
  write_file(path, [&](std::ostream& page) { page << report.page; });
  analysis::TableOutput{&std::cerr}.say(report.warnings);
  std::cout << "Wrote " << path.string() << '\n';
  return Exit::done;
}

const Registration report_command({.name = "report",
                                   .operands = "RESULTS.h5",
                                   .summary = "Write the ranking and its plots as one HTML page",
                                   .declare = declare_report,
                                   .run = run_report});

}  // namespace
}  // namespace trellis::cli
