#include "report/report.hpp"

#include <iostream>

#include "cli/support/reading.hpp"
#include "runner/illustrator.hpp"
#include "runner/report_views.hpp"

namespace trellis::cli {
namespace {

Exit run_report(const Arguments& arguments) {
  const std::filesystem::path file = given_results(arguments);
  const Results results(file);
  const auto path = output_path(arguments, results, Content::page,
                                std::filesystem::path(file).replace_extension(".html"));
  const Registry registry = arguments.registry();
  analysis::ReportOptions options{.name = file.stem().string(),
                                  .conditions = arguments.all("where")};
  options.views = runner::stored_views(results, options.warnings);
  const auto report = make_report(results, query_of(arguments, results, arguments.get("metric")),
                                  runner::illustrator(results, registry), options);
  write_file(path, [&](std::ostream& page) { page << report.page; });
  analysis::TableOutput{&std::cerr}.say(report.warnings);
  std::cout << "Wrote " << path.string() << '\n';
  return Exit::done;
}

const Registration report_command("report",
                                  {.operands = "RESULTS.h5",
                                   .summary = "Write the ranking and its plots as one HTML page",
                                   .options = {{"metric", "NAME", "rank by this metric"},
                                               where_option,
                                               output_option,
                                               plugin_path_option},
                                   .run = run_report});

}  // namespace
}  // namespace trellis::cli
