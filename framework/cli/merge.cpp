#include <iostream>
#include <limits>

#include <fmt/format.h>

#include "cli/support/interruption.hpp"
#include "cli/support/output_path.hpp"
#include "cli/support/training.hpp"
#include "cli/support/wording.hpp"
#include "store/shards.hpp"

namespace trellis::cli {
namespace {

void declare_merge(options::options_description& description) {
  description.add_options()("output,o",
                            options::value<std::string>()->value_name("OUT.h5")->required(),
                            "the results file to write");
}

Exit merge_shards(const Arguments& arguments) {
  exit_on_interruption();
  const std::vector<std::filesystem::path> shards(arguments.operands.begin(),
                                                  arguments.operands.end());
  const Manifest manifest = store::join_shards(shards);
  const auto output = output_path(arguments, manifest);
  store::ResultsWriter writer(output, manifest, shards);
  if (const store::ReuseCounts& counts = writer.reuse().others; counts.damaged > 0) {
    throw InputError(
        fmt::format("nothing was merged, as the shards hold {}:\n{}"
                    "Run such a shard again: only its damaged runs are trained.",
                    count_text(counts.damaged, "damaged run"), describe_damage(counts)));
  }
  const std::string digest = finish_results(writer);
  std::cout << fmt::format("Merged {} into {}, digest {}\n",
                           count_text(manifest.runs.size(), "run"), output.string(), digest);
  if (const auto& failed = writer.reuse().to_train; !failed.empty()) {
    std::cerr << fmt::format("trellis: {} failed\n", count_text(failed.size(), "run"));
    return Exit::failed;
  }
  return Exit::done;
}

const Registration merge_command({.name = "merge",
                                  .operands = "-o OUT.h5 SHARD.h5...",
                                  .summary = "Join the shards of a grid into one results file",
                                  .most_operands = std::numeric_limits<std::size_t>::max(),
                                  .declare = declare_merge,
                                  .run = merge_shards});

}  // namespace
}  // namespace trellis::cli
