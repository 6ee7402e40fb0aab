#include "analysis/summary.hpp"

#include "cli/reading.hpp"

namespace trellis::cli {
namespace {

void declare_summary(options::options_description& description) {
  description.add_options()("metric",
                            options::value<std::vector<std::string>>()->value_name("NAME"),
                            "rank by this metric; further ones are shown beside it")(
      "by", options::value<std::vector<std::string>>()->value_name("KEY"),
      "pool the runs that agree in this parameter; may be repeated")(
      "top", options::value<int>()->value_name("N"), "show the N best settings of each dataset");
  declare_reading(description);
  declare_format(description);
}

Exit run_summary(const Arguments& arguments) {
  const Results results(arguments.operands[0]);
  auto question = question_of(arguments, results);
  question.pooled_by = listed(arguments, "by");
  analysis::SummaryOptions chosen{.beside = listed(arguments, "metric")};
  if (!chosen.beside.empty()) {
    chosen.beside.erase(chosen.beside.begin());
  }
  if (arguments.has("top")) {
    if (arguments.get<int>("top") < 1) {
      throw InputError("--top takes a number of at least 1");
    }
    chosen.top = arguments.get<int>("top");
  }
  write_tables(arguments, analysis::Format::text,
               [&](const auto& sink) { write_summary(results, question, chosen, sink); });
  return Exit::done;
}

const Registration summary_command({.name = "summary",
                                    .operands = "RESULTS.h5",
                                    .summary = "Rank the settings, each over its seeds",
                                    .declare = declare_summary,
                                    .run = run_summary});

}  // namespace
}  // namespace trellis::cli
