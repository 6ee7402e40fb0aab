#include "runner/run.hpp"

#include <fmt/format.h>

#include "analysis/partition.hpp"
#include "engine/resources.hpp"
#include "grid/halving_key.hpp"
#include "runner/brackets.hpp"
#include "runner/halving.hpp"
#include "runner/network_text.hpp"
#include "runner/output_path.hpp"
#include "runner/sharding.hpp"
#include "runner/wording.hpp"
#include "store/assemble.hpp"
#include "store/results_writer.hpp"
#include "store/ticker.hpp"

namespace trellis::runner {
namespace {

namespace fs = std::filesystem;

constexpr double largest_results = 1e12;
constexpr std::string_view how_to_shrink =
    "record less (train.record_every, train.record) or train fewer runs";

Manifest manifest_of(const PlannedExperiment& planned, const std::optional<store::Shard>& shard) {
  if (shard) {
    check_can_be_sharded(planned.plan().grid());
  }
  return shard ? planned.manifest(split_into_shards(planned.plan(), shard->count)[shard->index],
                                  {{"shard", shard->text()}})
               : planned.manifest(analysis::indices(planned.plan().grid().runs()), {});
}

/// New runs are on the disk twice for a moment: in their part and in the finished file.
void check_room(const fs::path& results, double bytes, const store::ReusePlan& reuse) {
  const auto to_train = static_cast<double>(reuse.to_train.size());
  const double needed =
      bytes * (1 + to_train / std::max(static_cast<double>(reuse.index.distinct_runs()), 1.0));
  const auto free =
      static_cast<double>(space(weakly_canonical(absolute(results)).parent_path()).available);
  if (!reuse.is_up_to_date && needed > free) {
    throw InputError(
        fmt::format("writing {} needs up to {}, and its disk has {} free; make room, {}",
                    results.string(), bytes_text(needed), bytes_text(free), how_to_shrink));
  }
}

void train_into(store::ResultsWriter& writer, const Plan& plan, const Options& options,
                std::int64_t prune_at) {
  const Training callbacks{
      .finished = [&](const std::vector<Record>& records) { writer.add(records); },
      .checkpointed = [&](const std::vector<Checkpoint>& runs) { writer.save(runs); },
      .resume = [&](const RunId& id) { return writer.checkpoint(id); },
      .prune_at = [&](std::size_t /*run*/) { return prune_at; }};
  writer.begin();
  train_with(options, plan, writer.reuse().to_train, callbacks, [&] { writer.sync(); });
}

/// Finishes the file, says which older ones were kept, and returns its digest.
std::string finish(store::ResultsWriter& writer, const Options& options) {
  Listener& listener = *options.listener;
  const auto outcome = writer.finish(thread_count(options.threads));
  for (const fs::path& kept : outcome.kept) {
    listener.note(fmt::format("The earlier results are kept as {}\n", proximate(kept).string()));
  }
  if (!outcome.kept_checkpoints.empty()) {
    listener.note(
        fmt::format("Checkpoints that do not fit this grid are kept in {}; running their "
                    "experiment again resumes them\n",
                    proximate(outcome.kept_checkpoints).string()));
  }
  return outcome.digest;
}

}  // namespace

void check_can_be_sharded(const Grid& grid) {
  if (read_halving(grid) > 0) {
    throw grid.locate(0, {std::string(halving_key),
                          "halving needs every run's results at each rung, so its grid cannot be "
                          "divided into shards; use `trellis run` in one job with many cores, or "
                          "set halving = none"});
  }
}

void train_with(const Options& options, const Plan& plan, std::span<const std::size_t> runs,
                const Training& callbacks, const std::function<void()>& save) {
  double cost = 0;
  for (const std::size_t run : runs) {
    cost += plan.of_run(run).cost;
  }
  std::atomic<std::size_t> runs_done = 0;
  std::atomic<double> cost_done = 0;
  Listener& listener = *options.listener;
  Training training{.threads = options.threads,
                    .checkpointed = callbacks.checkpointed,
                    .checkpoint_interval = options.checkpoint_interval,
                    .prune_at = callbacks.prune_at,
                    .paused = callbacks.paused,
                    .cancelled = options.cancelled,
                    .cost_done = &cost_done};
  training.finished = [&](std::vector<Record> records) {
    const std::size_t count = records.size();
    callbacks.finished(std::move(records));
    runs_done += count;
  };
  // A worker asks for checkpoints before it trains anything.
  training.resume = [&](const RunId& id) {
    listener.before_run();
    return callbacks.resume ? callbacks.resume(id) : std::nullopt;
  };
  listener.around_training(plan, [&] {
    const auto ticker = start_ticker(std::chrono::milliseconds(200), [&] {
      listener.progress(runs_done, runs.size(), cost > 0 ? std::min(cost_done / cost, 1.0) : 0);
    });
    train(plan, runs, training);
    if (options.cancelled != nullptr && *options.cancelled) {
      save();
      throw std::runtime_error("training was cancelled");
    }
  });
}

ResultsPlan::ResultsPlan(const PlannedExperiment& planned, const fs::path& source,
                         const Options& given, const std::optional<fs::path>& default_output)
    : plan(&planned.plan()),
      options(&given),
      manifest(manifest_of(planned, given.shard)),
      bytes(store::expected_bytes(manifest,
                                  [&](std::size_t cell) { return plan->cells()[cell].weights; })) {
  for (const fs::path& file : given.reused_files) {
    if (!exists(file) && !exists(store::parts_folder(file))) {
      throw InputError(fmt::format("--reuse: {} does not exist", file.string()));
    }
  }
  const auto& shard = given.shard;
  const auto ending = shard ? fmt::format(".shard-{}-of-{}.h5", shard->index, shard->count) : ".h5";
  const fs::path usual = default_output.value_or("results" / source.stem() += ending);
  Paths inputs = given.reused_files;
  inputs.push_back(source);
  output = output_path(given.output.value_or(usual), inputs, manifest);
  if (bytes > largest_results) {
    throw InputError(fmt::format("the results would take {}, and the limit is {}; {}",
                                 bytes_text(bytes), bytes_text(largest_results), how_to_shrink));
  }
}

std::string ResultsPlan::describe_size() const {
  return fmt::format("{}{}, about {} of results\n{}",
                     options->shard ? fmt::format("Shard {}: ", options->shard->text()) : "",
                     count_text(manifest.runs.size(), "run"), bytes_text(bytes),
                     is_halved(manifest.attributes) ? Brackets(manifest).describe() : "");
}

std::string ResultsPlan::fill(std::int64_t prune_at) const try {
  const auto start = std::chrono::steady_clock::now();
  Listener& listener = *options->listener;
  store::ResultsWriter writer(output, manifest, options->reused_files);
  const store::ReusePlan& reuse = writer.reuse();
  listener.note(describe_reuse(reuse));
  check_room(output, bytes, reuse);
  try {
    std::size_t pruned = 0;
    if (!reuse.to_train.empty() && is_halved(manifest.attributes)) {
      pruned = train_by_halving(writer, *plan, *options);
    } else if (!reuse.to_train.empty()) {
      train_into(writer, *plan, *options, prune_at);
    }
    std::string digest = finish(writer, *options);
    listener.note(fmt::format("Trained {} in {}{}\n", count_text(reuse.to_train.size(), "run"),
                              duration_text(std::chrono::steady_clock::now() - start),
                              pruned > 0 ? fmt::format(", and pruned {} of them", pruned) : ""));
    return digest;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format(
        "{}\nFinished runs are kept; run the same command again to resume.", error.what()));
  }
} catch (const store::CannotWrite&) {
  const store::ReusePlan reuse(output, manifest);
  if (!reuse.file_is_whole || !reuse.stored.parts.empty()) {
    throw;
  }
  options->listener->note("Every run is stored; the folder is read-only, and is left as it is\n");
  return reuse.stored.file->attributes().at("digest");
}

RunOutcome run(const fs::path& experiment, const Options& options) {
  const PlannedExperiment planned(experiment, options);
  const ResultsPlan results(planned, experiment, options);
  options.listener->note(planned.describe() + results.describe_size());
  RunOutcome outcome{results.output, results.fill()};
  for (const KeyColumn& column : results.manifest.columns) {
    if (column.values.size() > 1) {
      outcome.varying_keys.push_back(column.key);
    }
  }
  return outcome;
}

std::string dry_run(const fs::path& experiment, const Options& options) {
  const PlannedExperiment planned(experiment, options);
  const ResultsPlan results(planned, experiment, options);
  return planned.describe() + describe_networks(planned.plan()) + results.describe_size() +
         describe_reuse(store::ReusePlan(results.output, results.manifest, options.reused_files));
}

MergeOutcome merge(const Paths& shards, const fs::path& output, const Options& options) {
  const Manifest manifest = store::join_shards(shards);
  const fs::path file = output_path(output, shards, manifest);
  store::ResultsWriter writer(file, manifest, shards);
  if (const store::ReuseCounts& counts = writer.reuse().others; counts.damaged > 0) {
    throw InputError(
        fmt::format("nothing was merged, as the shards hold {}:\n{}"
                    "Run such a shard again: only its damaged runs are trained.",
                    count_text(counts.damaged, "damaged run"), describe_damage(counts)));
  }
  return {file, finish(writer, options), manifest.runs.size(), writer.reuse().to_train.size()};
}

}  // namespace trellis::runner
