#include "runner/reproduction.hpp"

#include <mutex>

#include <fmt/format.h>

#include "analysis/partition.hpp"
#include "check/difference.hpp"
#include "records/coverage.hpp"
#include "records/digest.hpp"
#include "runner/run.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

bool is_path(const Parameter& parameter) {
  return parameter.type == Parameter::Type::path || parameter.type == Parameter::Type::paths;
}

}  // namespace

PlannedExperiment plan_again(const Results& file, const Options& options,
                             const std::optional<Replay>& replay,
                             const std::optional<Refit>& refit) {
  Experiment experiment = experiment_of(file.attributes());
  if (const auto& folder = options.data_folder) {
    if (!is_directory(*folder)) {
      throw InputError(fmt::format("--data-dir: '{}' is not a folder", folder->string()));
    }
    experiment.data_directory = absolute(*folder);
  }
  try {
    return {std::move(experiment), options, replay, refit ? refit : Refit::of(file.attributes())};
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "the experiment stored in the results cannot be set up again:\n{}\n"
        "--data-dir finds data files that have moved, and --plugin-path your own plugins.",
        error.what()));
  }
}

void require_same_data(const Results& file, std::size_t row, const Plan& plan, std::size_t run) {
  const std::string& before = file.data_hash(row);
  const std::string& now = plan.of_run(run).dataset->content_hash;
  if (before == now) {
    return;
  }
  const Settings settings = plan.grid().settings(plan.grid().cell_of(run));
  std::string sources = settings.text("dataset.type");
  for (const DeclaredKey& declared : plan.registry().declared_keys(settings)) {
    if (is_of_data(plan.grid().column(declared.key).role) && is_path(*declared.parameter)) {
      sources += ' ' + settings.text(declared.key);
    }
  }
  throw std::runtime_error(
      fmt::format("the data has changed ({}): {}", sources, was_and_is("its hash", before, now)));
}

namespace {

std::vector<std::string> changes_since(const Results& file, std::size_t row, const Plan& plan,
                                       std::size_t run) {
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view kind, const Attributes& before, const Attributes& now) {
    for (const auto& [name, value] : now) {
      if (before.contains(name) && before.at(name) != value) {
        const auto what = fmt::format("{}: {}", name == "engine" ? "build" : kind, name);
        changes.push_back(was_and_is(what, before.at(name), value));
      }
    }
  };
  compare("plugin", fingerprints_of(file.attributes()), plan.fingerprints());
  auto build = build_provenance();
  build["cpu_level"] = plan.registry().cpu_level();
  compare("build", file.attributes(), build);

  if (file.run_id(row) != plan.id(run)) {
    const std::size_t others = changes.size();
    const Settings before = file.settings(row);
    const Settings now = plan.grid().settings(plan.grid().cell_of(run));
    for (const auto& [key, value] : now.values()) {
      if (!before.is(key, value) && plan.grid().column(key).role != Role::recording) {
        changes.push_back(
            was_and_is("parameter: " + key, before.has(key) ? before.text(key) : "unset", value));
      }
    }
    if (plan.of_run(run).start && changes.size() == others) {
      changes.push_back(fmt::format("the weights in {}, {}", start_key, now.text(start_key)));
    }
  }
  return changes;
}

/// Where halving pruned the run of `row`, or else 0.
std::int64_t pruning_tick(const Results& file, std::size_t row) {
  if (file.status(row) != Status::pruned) {
    return 0;
  }
  Record stored;
  file.read_unchecked(row, stored);
  return last_tick(stored);
}

std::map<std::size_t, std::string> train_and_compare(const Results& file,
                                                     std::span<const std::size_t> rows,
                                                     const Plan& plan, const Options& options) {
  std::map<RunId, std::size_t> row_of_id;
  std::vector<std::size_t> runs;
  std::map<std::size_t, std::int64_t> pruning_ticks;
  for (const std::size_t row : rows) {
    if (row_of_id.emplace(plan.id(file.place(row)), row).second) {
      runs.push_back(file.place(row));
      pruning_ticks[runs.back()] = pruning_tick(file, row);
    }
  }
  std::map<std::size_t, std::string> differences;
  std::mutex mutex;
  Record stored;
  const auto compare = [&](const std::vector<Record>& records) {
    const std::scoped_lock lock(mutex);
    for (const Record& fresh : records) {
      const std::size_t row = row_of_id.at(fresh.id);
      file.read_unchecked(row, stored);
      if (auto difference = first_difference(stored, fresh)) {
        differences[row] = std::move(*difference);
      }
    }
  };
  const auto prune_at = [&](std::size_t run) { return pruning_ticks.at(run); };
  train_with(options, plan, runs, {.finished = compare, .prune_at = prune_at}, [] {});
  return differences;
}

}  // namespace

Audit::Audit(const Results& file) {
  Digest digest;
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
  if (const std::string found = digest.text(); counts.damaged == 0 && found != stated) {
    throw std::runtime_error(fmt::format(
        "the file was altered or damaged: its runs have the digest {}, and it states {}", found,
        stated));
  }
  std::sort(by_id.begin(), by_id.end());
  for (std::size_t index = 0; index < by_id.size(); ++index) {
    if (index == 0 || by_id[index].first != by_id[index - 1].first) {
      rows.push_back(by_id[index].second);
    }
  }
  std::ranges::sort(rows);
}

Reproduction verify(const Results& file, const Audit& audit, std::size_t sample,
                    const Options& options) {
  if (audit.rows.empty()) {
    throw std::runtime_error("the file holds no run that could be verified");
  }
  const PlannedExperiment planned = plan_again(file, options, Replay::of(file.attributes()));
  const Plan& plan = planned.plan();
  if (plan.grid().runs() != file.planned_runs()) {
    throw std::runtime_error(
        fmt::format("the data or a plugin has changed: the experiment had {} and now has {}",
                    count_text(file.planned_runs(), "run"), plan.grid().runs()));
  }
  for (const std::size_t row : audit.rows) {
    require_same_data(file, row, plan, file.place(row));
  }

  auto rows = audit.damaged_rows;
  std::ranges::set_difference(analysis::evenly_spaced(audit.rows, sample), audit.damaged_rows,
                              std::back_inserter(rows));
  auto differences = train_and_compare(file, rows, plan, options);
  const std::size_t witness = differences.empty() ? rows.at(0) : differences.begin()->first;
  return {rows.size(), std::move(differences),
          changes_since(file, witness, plan, file.place(witness))};
}

Reproduction replay(const Results& file, std::size_t row, std::size_t every,
                    const Options& options) {
  Record stored;
  file.read(row, stored);
  const std::size_t run = Replay::of(file.attributes()).value_or(Replay{file.place(row)}).run;
  const PlannedExperiment planned = plan_again(file, options, Replay{run, every});
  require_same_data(file, row, planned.plan(), 0);
  const auto ending = fmt::format("replay-{}.h5", file.id(row).substr(0, 8));
  const ResultsPlan results(planned, file.path(), options,
                            std::filesystem::path(file.path()).replace_extension(ending));
  options.listener->note(results.describe_size());
  results.fill(pruning_tick(file, row));

  Record fresh;
  Results(results.output).read(0, fresh);
  Reproduction outcome{1, {}, changes_since(file, row, planned.plan(), 0), results.output};
  if (const auto difference = first_difference(stored, fresh)) {
    outcome.differences[row] = *difference;
  }
  if (fresh.status == Status::failed) {
    outcome.failure = fresh.message;
  }
  return outcome;
}

}  // namespace trellis::runner
