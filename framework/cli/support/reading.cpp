#include "cli/support/reading.hpp"

#include <fmt/format.h>

#include "analysis/selection.hpp"
#include "cli/support/output_path.hpp"

namespace trellis::cli {

std::filesystem::path given_results(const Arguments& arguments) {
  std::filesystem::path file = arguments.operands[0];
  if (file.extension() == ".ini") {
    throw InputError(
        fmt::format("{} is an experiment, not a Trellis results file; `trellis run` trains it into "
                    "results/{}.h5",
                    file.string(), file.stem().string()));
  }
  return past_dangling_links(file);  // a grid that is still running has not made its file yet
}

void declare_where(options::options_description& description) {
  description.add_options()(
      "where", options::value<Words>()->value_name("CONDITION"),
      "only the runs with KEY=VALUE[,VALUE], or for which an expression such as "
      "'optimizer.lr < 0.1' holds; may be repeated");
}

analysis::Query query_of(const Arguments& arguments, const Results& results, std::string metric) {
  return {.rows = analysis::select_rows(results, arguments.get<Words>("where")),
          .metric = std::move(metric)};
}

}  // namespace trellis::cli
