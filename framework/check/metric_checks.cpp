// A metric on outputs that are made up for a shipped experiment's training targets.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "check/difference.hpp"
#include "check/instrument_checks.hpp"
#include "engine/method.hpp"
#include "engine/scoring.hpp"

namespace trellis::check {
namespace {

/// [row][output], as the model and the loss see them.
struct Answers {
  std::vector<double> outputs;
  std::vector<double> targets;
};

class MetricTrial {
 public:
  explicit MetricTrial(const TestBench& bench)
      : trial_(bench.trial({"experiment.precision=float64"})),
        cell_(trial_->plan.cells()[0]),
        schema_(cell_.dataset->schema),
        lane_{trial_->grid.settings(0), 1,
              trial_->data.prepare<double>(trial_->grid.settings(0), 1)},
        pack_{problem_of(lane_.settings, schema_, trial_->plan.method(0)->sizes, bench.registry()),
              {&lane_, 1}},
        instruments_(trial_->plan.method(0)->instruments) {
    std::erase_if(instruments_.metrics, [&](const InstrumentCall& call) {
      return call.plugin != bench.candidate().plugin->plugin;
    });
  }

  [[nodiscard]] Better better() const { return instruments_.metrics.at(0).metric().better; }
  [[nodiscard]] std::size_t rows() const { return pack_.train_rows(); }
  [[nodiscard]] bool has_two_classes() const {
    return instruments_.positive && instruments_.metrics.at(0).metric().judges != Judges::numbers;
  }

  /// Each row gets its own target as its answer, or with the chance `wrong` that of some row. That
  /// leaves many ties.
  [[nodiscard]] Answers answers(double wrong) const {
    const Buffer<double>& targets = (*lane_.data)[Split::train].targets;
    Answers made{.targets{targets.begin(), targets.begin() + rows() * schema_.outputs}};
    const bool are_logits = pack_.chosen<LossPlugin>("train.loss").task == Task::classification;
    Random random(1, Stream::analysis);
    for (std::size_t row = 0; row < rows(); ++row) {
      const std::size_t from = random.uniform() < wrong ? random.below(rows()) : row;
      for (const double target : row_of(made.targets, from)) {
        made.outputs.push_back(are_logits ? 16 * target - 8 : target);
      }
    }
    return made;
  }

  [[nodiscard]] Answers picked(const Answers& all, std::span<const std::uint32_t> order) const {
    Answers some;
    for (const std::uint32_t row : order) {
      std::ranges::copy(row_of(all.outputs, row), std::back_inserter(some.outputs));
      std::ranges::copy(row_of(all.targets, row), std::back_inserter(some.targets));
    }
    return some;
  }

  /// Gives each of two classes the other's place, and keeps the same one positive.
  void exchange_classes(Answers& answers) {
    instruments_.positive = 1 - *instruments_.positive;
    for (std::size_t at = 0; at < answers.outputs.size(); at += schema_.outputs) {
      if (schema_.outputs == 2) {
        std::swap(answers.outputs[at], answers.outputs[at + 1]);
        std::swap(answers.targets[at], answers.targets[at + 1]);
      } else {
        answers.outputs[at] = -answers.outputs[at];
        answers.targets[at] = 1 - answers.targets[at];
      }
    }
  }

  [[nodiscard]] double value(const Answers& answers) const {
    Buffer<double> outputs(answers.outputs.size());
    Buffer<double> targets(answers.targets.size());
    std::ranges::copy(answers.outputs, outputs.begin());
    std::ranges::copy(answers.targets, targets.begin());
    const std::size_t count = outputs.size() / schema_.outputs;
    double found = 0;
    Stopwatch unused;
    Scoring<double> scoring(instruments_, pack_, &found, unused);
    scoring.batches[0].count = count;
    scoring.lanes = first_lanes(1);
    scoring.take(*pack_.chosen<LossPlugin>("train.loss").create(pack_.under("train.loss")),
                 outputs.data(), targets.data(), 0, count);
    scoring.finish(Split::train, false);
    return found;
  }

 private:
  [[nodiscard]] std::span<const double> row_of(std::span<const double> all, std::size_t row) const {
    return all.subspan(row * schema_.outputs, schema_.outputs);
  }

  std::unique_ptr<const Trial> trial_;
  const CellPlan& cell_;
  const Schema& schema_;
  Lane<double> lane_;
  Pack<double> pack_;
  Instruments instruments_;
};

bool is_same_value(double first, double second) {
  return std::abs(first - second) <= 1e-9 * std::max(1.0, std::abs(first)) ||
         (std::isnan(first) && std::isnan(second));
}

}  // namespace

Finding check_direction(const TestBench& bench) {
  const MetricTrial trial(bench);
  const double right = trial.value(trial.answers(0));
  const double wrong = trial.value(trial.answers(1));
  const bool is_lower = trial.better() == Better::lower;
  return {(is_lower ? right < wrong : right > wrong) ? Verdict::holds : Verdict::broken,
          fmt::format("right answers get {:.4g} and random ones {:.4g}, and {} is better", right,
                      wrong, is_lower ? "lower" : "higher")};
}

Finding check_row_order(const TestBench& bench) {
  const MetricTrial trial(bench);
  const Answers answers = trial.answers(0.5);
  std::vector<std::uint32_t> order(trial.rows());
  Random(2, Stream::analysis).permute(order);
  const double before = trial.value(answers);
  const double after = trial.value(trial.picked(answers, order));
  if (!is_same_value(before, after)) {
    return {Verdict::broken, fmt::format("{}; do rows whose outputs tie count alike?",
                                         was_and_is("with the rows shuffled, it", before, after))};
  }
  return {Verdict::holds, "the same value in any order of the rows"};
}

Finding check_positive_class(const TestBench& bench) {
  MetricTrial trial(bench);
  if (!trial.has_two_classes()) {
    return {Verdict::skipped, "it does not judge two classes"};
  }
  Answers answers = trial.answers(0.5);
  const double before = trial.value(answers);
  trial.exchange_classes(answers);
  const double after = trial.value(answers);
  if (!is_same_value(before, after)) {
    return {Verdict::broken,
            fmt::format("{}; it should ask `predictions.positive`",
                        was_and_is("with the classes in the other order, it", before, after))};
  }
  return {Verdict::holds, "the same value whichever class comes first"};
}

Finding check_degenerate_rows(const TestBench& bench) {
  const MetricTrial trial(bench);
  const Answers answers = trial.answers(1);
  for (std::uint32_t row = 0; row < trial.rows(); ++row) {
    for (const std::size_t copies : {std::size_t{1}, std::min<std::size_t>(trial.rows(), 5)}) {
      const double value = trial.value(trial.picked(answers, std::vector(copies, row)));
      if (std::isinf(value)) {
        return {Verdict::broken,
                fmt::format("it is {} for {} with one target; return `undefined` there", value,
                            counted(copies, "row"))};
      }
    }
  }
  return {Verdict::holds, "finite or undefined where all rows have one target"};
}

}  // namespace trellis::check
