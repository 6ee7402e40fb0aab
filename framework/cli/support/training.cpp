#include "cli/support/training.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/crash_report.hpp"
#include "cli/support/interruption.hpp"
#include "cli/support/progress.hpp"
#include "cli/support/wording.hpp"
#include "store/assemble.hpp"

namespace trellis::cli {
namespace {

namespace fs = std::filesystem;

constexpr double largest_results = 1e12;
constexpr std::string_view how_to_shrink =
    "record less (train.record_every, train.record) or train fewer runs";

double results_bytes(const Manifest& manifest, const Plan& plan) {
  return store::expected_bytes(manifest,
                               [&](std::size_t cell) { return plan.cells()[cell].weights; });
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

void train_into(store::ResultsWriter& writer, const Plan& plan, Training training) {
  training.finished = [&](const std::vector<Record>& records) { writer.add(records); };
  training.checkpointed = [&](const std::vector<Checkpoint>& runs) { writer.save(runs); };
  training.resume = [&](const RunId& id) { return writer.checkpoint(id); };
  training.cancelled = &GracePeriod::has_begun();
  writer.begin();
  const GracePeriod grace;
  train_in_view(plan, writer.reuse().to_train, training);
  if (GracePeriod::has_begun()) {
    writer.sync();
  }
}

}  // namespace

void declare_threads(options::options_description& description) {
  description.add_options()("threads", options::value<std::string>()->value_name("N"),
                            "train on N threads (default: every core)");
}

Training given_training(const Arguments& arguments) {
  Training training{.threads = arguments.count("threads", 4096).value_or(0)};
  if (arguments.has("checkpoint-every")) {
    const double seconds = parse_number(arguments.get("checkpoint-every")).value_or(0);
    if (seconds <= 0 || seconds > 1e6) {
      throw InputError(
          fmt::format("--checkpoint-every takes seconds, above 0 and at most 1e6, not '{}'",
                      arguments.get("checkpoint-every")));
    }
    training.checkpoint_interval = std::chrono::duration<double>(seconds);
  }
  return training;
}

void train_in_view(const Plan& plan, std::span<const std::size_t> runs, Training training) {
  double cost = 0;
  for (const std::size_t run : runs) {
    cost += plan.of_run(run).cost;
  }
  const CrashReport crash_report(plan);
  Progress progress(runs.size(), cost);
  training.cost_done = &progress.cost_done;
  training.finished = [&, take = training.finished](std::vector<Record> records) {
    const std::size_t count = records.size();
    take(std::move(records));
    progress.runs_done += count;
  };
  // A worker asks for checkpoints before it trains anything.
  training.resume = [resume = training.resume](const RunId& id) {
    CrashReport::prepare_thread();
    return resume ? resume(id) : std::nullopt;
  };
  train(plan, runs, training);
}

std::string describe_size(const Manifest& manifest, const Plan& plan) {
  const double bytes = results_bytes(manifest, plan);
  if (bytes > largest_results) {
    throw InputError(fmt::format("the results would take {}, and the limit is {}; {}",
                                 bytes_text(bytes), bytes_text(largest_results), how_to_shrink));
  }
  return fmt::format("{}, about {} of results\n", count_text(manifest.runs.size(), "run"),
                     bytes_text(bytes));
}

std::string describe_damage(const store::ReuseCounts& counts) {
  return fmt::format("  {}\n{}", fmt::join(counts.damage, "\n  "),
                     counts.damaged > counts.damage.size() ? "  ...\n" : "");
}

std::string describe_reuse(const store::ReusePlan& reuse) {
  std::string text;
  const auto mention = [&](std::size_t runs, const std::string& fate) {
    text += runs == 0 ? "" : fmt::format("{}: {}\n", count_text(runs, "stored run"), fate);
  };
  mention(reuse.own.foreign, "not in this grid, as parameters or data differ");
  mention(reuse.own.outdated,
          fmt::format("stale, as code changed ({})", fmt::join(reuse.changed_code, ", ")));
  mention(reuse.own.incomplete, "stale, as more is now recorded");
  mention(reuse.own.narrowed, "reused with fewer records");
  for (const store::ReuseCounts* counts : {&reuse.own, &reuse.others}) {
    mention(counts->damaged, "damaged, and not reused");
    text += counts->damaged == 0 ? "" : describe_damage(*counts);
  }
  if (const std::size_t reused = reuse.index.distinct_runs() - reuse.to_train.size(); reused > 0) {
    text += fmt::format("{} reused, {} to train\n", count_text(reused, "run"),
                        count_text(reuse.to_train.size(), "run"));
  }
  return text;
}

std::string fill_results(const fs::path& results, const Manifest& manifest, const Plan& plan,
                         Training training, std::span<const fs::path> other_files) try {
  const auto start = std::chrono::steady_clock::now();
  store::ResultsWriter writer(results, manifest, other_files);
  const store::ReusePlan& reuse = writer.reuse();
  fmt::print(stderr, "{}", describe_reuse(reuse));
  check_room(results, results_bytes(manifest, plan), reuse);
  try {
    if (!reuse.to_train.empty()) {
      train_into(writer, plan, std::move(training));
    }
    std::string digest = finish_results(writer);
    fmt::print(stderr, "Trained {} in {}\n", count_text(reuse.to_train.size(), "run"),
               duration_text(std::chrono::steady_clock::now() - start));
    return digest;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format(
        "{}\nFinished runs are kept; run the same command again to go on.", error.what()));
  }
} catch (const store::CannotWrite&) {
  const store::ReusePlan reuse(results, manifest);
  if (!reuse.file_is_whole || !reuse.stored.parts.empty()) {
    throw;
  }
  fmt::print(stderr, "Every run is stored; the folder is read-only, and is left as it is\n");
  return reuse.stored.file->attributes().at("digest");
}

std::string finish_results(store::ResultsWriter& writer) {
  auto outcome = writer.finish();
  for (const fs::path& kept : outcome.kept) {
    fmt::print(stderr, "The earlier results are kept as {}\n", proximate(kept).string());
  }
  if (!outcome.kept_checkpoints.empty()) {
    fmt::print(stderr,
               "Checkpoints that do not fit this grid are kept in {}; going back resumes them\n",
               proximate(outcome.kept_checkpoints).string());
  }
  return std::move(outcome.digest);
}

}  // namespace trellis::cli
