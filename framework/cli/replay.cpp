#include <iostream>

#include <fmt/format.h>

#include "check/difference.hpp"
#include "cli/support/interruption.hpp"
#include "cli/support/output_path.hpp"
#include "cli/support/reading.hpp"
#include "cli/support/reproduction.hpp"
#include "cli/support/training.hpp"

namespace trellis::cli {
namespace {

void declare_replay(options::options_description& description) {
  description.add_options()("output,o", options::value<std::string>()->value_name("OUT.h5"),
                            "the file to write (default: NAME.replay-ID.h5, beside the results)")(
      "every", options::value<std::string>()->value_name("N"),
      "record every Nth epoch (default: 1)");
  declare_reproduction_options(description);
}

Exit replay_run(const Arguments& arguments) {
  exit_on_interruption();
  const Results file(given_results(arguments));
  const std::size_t row = file.find(arguments.operands[1]);
  const std::string id = file.id(row);
  Record stored;
  file.read(row, stored);
  const Training training = given_training(arguments);
  Replay replay = Replay::of(file.attributes()).value_or(Replay{file.place(row)});
  replay.every = arguments.count("every").value_or(1);
  const Job job = job_of(file, arguments, replay);
  require_same_data(file, row, job.plan(), 0);
  const Manifest manifest = job.manifest();
  const auto output =
      output_path(arguments, manifest,
                  std::filesystem::path(arguments.operands[0])
                      .replace_extension(fmt::format("replay-{}.h5", id.substr(0, 8))));
  std::cerr << describe_size(manifest, job.plan());
  fill_results(output, manifest, job.plan(), training);

  Record fresh;
  Results(output).read(0, fresh);
  std::cout << fmt::format("Replayed {} into {}\n", id, output.string());
  if (const auto difference = first_difference(stored, fresh)) {
    std::cout << fmt::format("It differs from the stored run: {}\n", *difference);
    explain_difference(changes_since(file, row, job.plan(), 0));
    return Exit::failed;
  }
  if (fresh.status == Status::failed) {
    std::cout << fmt::format("It failed again: {}\n", fresh.message);
    return Exit::failed;
  }
  std::cout << "It has the same bits as the stored run.\n";
  return Exit::done;
}

const Registration replay_command(
    {.name = "replay",
     .operands = "RESULTS.h5 ID",
     .summary = "Train one stored run again, recording every epoch and its weights",
     .least_operands = 2,
     .most_operands = 2,
     .declare = declare_replay,
     .run = replay_run});

}  // namespace
}  // namespace trellis::cli
