#include "cli/support/training.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/crash_report.hpp"
#include "cli/support/interruption.hpp"
#include "cli/support/progress.hpp"
#include "cli/support/wording.hpp"

namespace trellis::cli {
namespace {

namespace fs = std::filesystem;

constexpr double largest_results = 1e12;
constexpr std::string_view how_to_shrink =
    "record less (train.record_every, train.record) or train fewer runs";

/// New runs are on the disk twice for a moment: in their part and in the finished file.
void check_room(const fs::path& results, double bytes, const store::Survey& survey) {
  const auto to_train = static_cast<double>(survey.to_train.size());
  const double needed = bytes * (1 + to_train / std::max(static_cast<double>(survey.runs), 1.0));
  const auto free =
      static_cast<double>(space(weakly_canonical(absolute(results)).parent_path()).available);
  if (!survey.is_up_to_date && needed > free) {
    throw InputError(
        fmt::format("writing {} needs up to {}, and its disk has {} free; make room, {}",
                    results.string(), bytes_text(needed), bytes_text(free), how_to_shrink));
  }
}

void train_into(store::Destination& destination, const Plan& plan, Training training) {
  training.finished = [&](const std::vector<Record>& records) { destination.add(records); };
  training.checkpointed = [&](const std::vector<Checkpoint>& runs) { destination.save(runs); };
  training.resume = [&](const RunId& id) { return destination.checkpoint(id); };
  training.cancelled = &GracePeriod::has_begun();
  destination.begin();
  const GracePeriod grace;
  train_in_view(plan, destination.survey().to_train, training);
  if (GracePeriod::has_begun()) {
    destination.sync();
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

std::string describe_size(const store::Manifest& manifest, const Plan& plan) {
  const double bytes = store::expected_bytes(manifest, plan);
  if (bytes > largest_results) {
    throw InputError(fmt::format("the results would take {}, and the limit is {}; {}",
                                 bytes_text(bytes), bytes_text(largest_results), how_to_shrink));
  }
  return fmt::format("{}, about {} of results\n", count_text(manifest.runs.size(), "run"),
                     bytes_text(bytes));
}

std::string describe_damage(const store::Intake& intake) {
  return fmt::format("  {}\n{}", fmt::join(intake.damage, "\n  "),
                     intake.damaged > intake.damage.size() ? "  ...\n" : "");
}

std::string describe_survey(const store::Survey& survey) {
  std::string text;
  const auto mention = [&](std::size_t runs, const std::string& fate) {
    text += runs == 0 ? "" : fmt::format("{}: {}\n", count_text(runs, "stored run"), fate);
  };
  mention(survey.intake.foreign, "not in this grid, as parameters or data differ");
  mention(survey.intake.outdated,
          fmt::format("stale, as code changed ({})", fmt::join(survey.changed_code, ", ")));
  mention(survey.intake.incomplete, "stale, as more is now recorded");
  mention(survey.intake.narrowed, "reused with fewer records");
  for (const store::Intake* intake : {&survey.intake, &survey.borrowed}) {
    mention(intake->damaged, "damaged, and not reused");
    text += intake->damaged == 0 ? "" : describe_damage(*intake);
  }
  if (const std::size_t reused = survey.runs - survey.to_train.size(); reused > 0) {
    text += fmt::format("{} reused, {} to train\n", count_text(reused, "run"),
                        count_text(survey.to_train.size(), "run"));
  }
  return text;
}

std::string fill_results(const fs::path& results, const store::Manifest& manifest, const Plan& plan,
                         Training training, std::span<const fs::path> lenders) try {
  const auto start = std::chrono::steady_clock::now();
  store::Destination destination(results, manifest, lenders);
  const store::Survey& survey = destination.survey();
  fmt::print(stderr, "{}", describe_survey(survey));
  check_room(results, store::expected_bytes(manifest, plan), survey);
  try {
    if (!survey.to_train.empty()) {
      train_into(destination, plan, std::move(training));
    }
    std::string digest = finish_results(destination);
    fmt::print(stderr, "Trained {} in {}\n", count_text(survey.to_train.size(), "run"),
               duration_text(std::chrono::steady_clock::now() - start));
    return digest;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format(
        "{}\nFinished runs are kept; run the same command again to go on.", error.what()));
  }
} catch (const store::CannotWrite&) {
  const auto digest = store::digest_if_finished(results, manifest);
  if (!digest) {
    throw;
  }
  fmt::print(stderr, "Every run is stored; the folder is read-only, and is left as it is\n");
  return *digest;
}

std::string finish_results(store::Destination& destination) {
  auto outcome = destination.finish();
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
