#include <iostream>
#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/partition.hpp"
#include "check/difference.hpp"
#include "cli/support/reading.hpp"
#include "cli/support/reproduction.hpp"
#include "cli/support/training.hpp"
#include "cli/support/wording.hpp"
#include "records/digest.hpp"

namespace trellis::cli {
namespace {

void declare_verify(options::options_description& description) {
  description.add_options()("all", "train every run again")(
      "sample", options::value<std::string>()->value_name("N"),
      "train N runs again, spread over the grid (default: 32)");
  declare_reproduction_options(description);
}

/// The first row of each run that did not fail. It says which runs are damaged, and leaves the
/// first few of their rows in `damaged_rows`. Throws if sound runs do not give the file's digest.
std::vector<std::size_t> checked_rows(const Results& file, std::vector<std::size_t>& damaged_rows) {
  Digest digest;
  store::ReuseCounts counts;
  std::vector<std::pair<RunId, std::size_t>> by_id;
  Record record;
  for (std::size_t row = 0; row < file.rows(); ++row) {
    try {
      file.read(row, record);
      digest.add(record);
    } catch (const store::DamagedRun& error) {
      counts += {.damaged = 1, .damage = {error.what()}};
      damaged_rows.resize(counts.damage.size(), row);
    }
    if (file.status(row) != Status::failed) {
      by_id.emplace_back(file.run_id(row), row);
    }
  }
  const std::string& stated = file.attributes().at("digest");
  if (counts.damaged > 0) {
    std::cout << fmt::format("The file holds {}:\n{}", count_text(counts.damaged, "damaged run"),
                             describe_damage(counts));
  } else if (const std::string found = digest.text(); found != stated) {
    throw std::runtime_error(fmt::format(
        "the file was altered or damaged: its runs have the digest {}, and it states {}", found,
        stated));
  }
  std::sort(by_id.begin(), by_id.end());
  std::vector<std::size_t> rows;
  for (std::size_t index = 0; index < by_id.size(); ++index) {
    if (index == 0 || by_id[index].first != by_id[index - 1].first) {
      rows.push_back(by_id[index].second);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

/// By row, how the runs that came out otherwise differ.
std::map<std::size_t, std::string> train_and_compare(const Results& file,
                                                     std::span<const std::size_t> rows,
                                                     const Plan& plan, Training training) {
  std::map<RunId, std::size_t> row_of_id;
  std::vector<std::size_t> runs;
  for (const std::size_t row : rows) {
    if (row_of_id.emplace(plan.id(file.place(row)), row).second) {
      runs.push_back(file.place(row));
    }
  }
  std::map<std::size_t, std::string> differences;
  std::mutex mutex;
  Record stored;
  training.finished = [&](const std::vector<Record>& records) {
    const std::scoped_lock lock(mutex);
    for (const Record& fresh : records) {
      const std::size_t row = row_of_id.at(fresh.id);
      file.read_unchecked(row, stored);
      if (auto difference = first_difference(stored, fresh)) {
        differences[row] = std::move(*difference);
      }
    }
  };
  train_in_view(plan, runs, training);
  return differences;
}

Exit verify_results(const Arguments& arguments) {
  if (arguments.has("all") && arguments.has("sample")) {
    throw InputError("give --all or --sample, not both");
  }
  const Results file(given_results(arguments));
  const Training training = given_training(arguments);
  const std::size_t wanted =
      arguments.has("all") ? file.rows() : arguments.count("sample").value_or(32);
  std::vector<std::size_t> damaged_rows;
  const auto rows = checked_rows(file, damaged_rows);
  if (rows.empty()) {
    throw std::runtime_error("the file holds no run that could be verified");
  }
  const Job job = job_of(file, arguments, Replay::of(file.attributes()));
  const Plan& plan = job.plan();
  if (job.grid().runs() != file.planned_runs()) {
    throw std::runtime_error(
        fmt::format("the data or a plugin has changed: the experiment had {} and now has {}",
                    count_text(file.planned_runs(), "run"), job.grid().runs()));
  }
  for (const std::size_t row : rows) {
    require_same_data(file, row, plan, file.place(row));
  }

  // Training the damaged runs again shows what changed in them.
  auto sample = damaged_rows;
  std::ranges::set_difference(analysis::evenly_spaced(rows, wanted), damaged_rows,
                              std::back_inserter(sample));
  const auto differences = train_and_compare(file, sample, plan, training);
  if (differences.empty() && !damaged_rows.empty()) {
    return Exit::failed;
  }
  const std::size_t witness = differences.empty() ? sample[0] : differences.begin()->first;
  const auto changes = changes_since(file, witness, plan, file.place(witness));
  if (differences.empty()) {
    std::cout << fmt::format("Trained {} of {} again: the same bits. Digest {}\n", sample.size(),
                             count_text(rows.size(), "run"), file.attributes().at("digest"));
    if (!changes.empty()) {
      std::cout << fmt::format("Changed, to no effect on these runs:\n  {}\n",
                               fmt::join(changes, "\n  "));
    }
    return Exit::done;
  }

  std::cout << fmt::format("Of {} trained again, {} came out otherwise:\n",
                           count_text(sample.size(), "run"), differences.size());
  std::size_t lines_left = 10;
  for (const auto& [row, difference] : differences) {
    if (lines_left-- == 0) {
      std::cout << "  ...\n";
      break;
    }
    std::cout << fmt::format("  {}: {}\n", file.id(row), difference);
  }
  if (damaged_rows.empty()) {
    explain_difference(changes);
  }
  return Exit::failed;
}

const Registration verify_command({.name = "verify",
                                   .operands = "RESULTS.h5",
                                   .summary = "Train stored runs again and compare their bits",
                                   .declare = declare_verify,
                                   .run = verify_results});

}  // namespace
}  // namespace trellis::cli
