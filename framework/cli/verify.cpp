// The two commands that train stored runs again: verify and replay.
#include <iostream>

#include <fmt/ranges.h>

#include "cli/support/console.hpp"
#include "cli/support/reading.hpp"
#include "runner/reproduction.hpp"
#include "runner/wording.hpp"

namespace trellis::cli {
namespace {

using runner::count_text;

void explain_difference(const Words& changes) {
  if (changes.empty()) {
    std::cout << "The data, the plugins and the build are as they were: the file was altered, or a "
                 "plugin is not deterministic.\n";
  } else {
    std::cout << fmt::format("Changed since the file was made:\n  {}\n",
                             fmt::join(changes, "\n  "));
  }
}

Exit verify_results(const Arguments& arguments) {
  if (arguments.has("all") && arguments.has("sample")) {
    throw InputError("give --all or --sample, not both");
  }
  const Results file(given_results(arguments));
  const auto options = arguments.runner_options();
  const std::size_t sample =
      arguments.has("all") ? file.rows() : arguments.count("sample").value_or(32);
  const runner::Audit audit(file);
  const bool is_sound = audit.counts.damaged == 0;
  if (!is_sound) {
    std::cout << fmt::format("The file holds {}:\n{}",
                             count_text(audit.counts.damaged, "damaged run"),
                             runner::describe_damage(audit.counts));
  }
  const auto found = verify(file, audit, sample, options);
  if (is_sound && found.differences.empty()) {
    std::cout << fmt::format("Trained {} of {} again: the same bits. Digest {}\n", found.trained,
                             count_text(audit.rows.size(), "run"), file.attributes().at("digest"));
    if (!found.changes.empty()) {
      std::cout << fmt::format("These changed, with no effect on these runs:\n  {}\n",
                               fmt::join(found.changes, "\n  "));
    }
    return Exit::done;
  }

  if (!found.differences.empty()) {
    std::cout << fmt::format("Of {} trained again, {} gave different results:\n",
                             count_text(found.trained, "run"), found.differences.size());
  }
  for (std::size_t lines_left = 10; const auto& [row, difference] : found.differences) {
    if (lines_left-- == 0) {
      std::cout << "  ...\n";
      break;
    }
    std::cout << fmt::format("  {}: {}\n", file.id(row), difference);
  }
  if (is_sound) {
    explain_difference(found.changes);
  }
  return Exit::failed;
}

Exit replay_run(const Arguments& arguments) {
  exit_on_interruption();
  const Results file(given_results(arguments));
  const std::size_t row = file.find(arguments.operands[1]);
  const auto found =
      replay(file, row, arguments.count("every").value_or(1), arguments.runner_options());
  std::cout << fmt::format("Replayed {} into {}\n", file.id(row), found.file.string());
  if (!found.differences.empty()) {
    std::cout << fmt::format("It differs from the stored run: {}\n", found.differences.at(row));
    explain_difference(found.changes);
    return Exit::failed;
  }
  if (found.failure) {
    std::cout << fmt::format("It failed again: {}\n", *found.failure);
    return Exit::failed;
  }
  std::cout << "It has the same bits as the stored run.\n";
  return Exit::done;
}

const Registration verify_command(
    "verify",
    {.operands = "RESULTS.h5",
     .summary = "Train stored runs again and compare their bits",
     .options = {{"all", "", "train every run again"},
                 {"sample", "N", "train N runs again, spread over the grid (default: 32)"},
                 data_dir_option,
                 plugin_path_option,
                 threads_option},
     .run = verify_results});

const Registration replay_command(
    "replay", {.operands = "RESULTS.h5 ID",
               .summary = "Train one stored run again, recording every epoch and its weights",
               .least_operands = 2,
               .most_operands = 2,
               .options = {{"output,o", "OUT.h5",
                            "the file to write (default: NAME.replay-ID.h5, beside the results)"},
                           {"every", "N", "record every Nth epoch (default: 1)"},
                           data_dir_option,
                           plugin_path_option,
                           threads_option},
               .run = replay_run});

}  // namespace
}  // namespace trellis::cli
