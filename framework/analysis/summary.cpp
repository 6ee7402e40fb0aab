#include "analysis/summary.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/scores.hpp"

namespace trellis::analysis {
namespace {

/// Builds the table of the best settings, a few columns at a time.
class Summary {
 public:
  Summary(const Results& results, const Question& question)
      : question_(&question), study_(results, question), book_(study_), ranking_(study_, book_) {}

  /// Shows the `top` best settings of each problem, and `most` in all.
  void choose(std::size_t top, std::size_t most) {
    top = std::min(top, std::max<std::size_t>(1, most / ranking_.order.size()));
    for (const auto& best_first : ranking_.order) {
      for (std::size_t place = 0; place < std::min(top, best_first.size()); ++place) {
        if (shown_.size() < most) {
          shown_.push_back(best_first[place]);
          ranks_.push_back(place + 1);
        }
      }
    }
    table_.rows = shown_.size();
  }

  void add_settings() {
    const bool has_rivals = study_.settings().size() > study_.problems().size();
    table_.add("rank", has_rivals ? Shown::detail : Shown::to_programs,
               [this](std::size_t row) { return ranks_[row]; });
    for (const Axis& axis : study_.axes()) {
      table_.columns.push_back(axis_column(study_, axis, shown_));
    }
    table_.add("metric", study_.rankings().values.size() > 1 ? Shown::always : Shown::to_programs,
               [this](std::size_t row) { return cell_of(study_.rankings(), shown_[row]); });
  }

  void add_counts() {
    bool has_other_failures = false;
    bool has_converged = false;
    for (std::size_t row = 0; row < shown_.size(); ++row) {
      has_other_failures |= spread(row).failures > count(row, Status::diverged);
      has_converged |= count(row, Status::converged) > 0;
    }
    table_.add("runs", common_run_count() ? Shown::detail : Shown::extra,
               [this](std::size_t row) { return runs(row).size(); });
    table_.add("diverged", has_other_failures ? Shown::to_programs : Shown::always,
               [this](std::size_t row) { return count(row, Status::diverged); });
    table_.add("failures", has_other_failures ? Shown::always : Shown::to_programs,
               [this](std::size_t row) { return spread(row).failures; });
    table_.add("converged", has_converged ? Shown::always : Shown::to_programs,
               [this](std::size_t row) { return count(row, Status::converged); });
    shows_epochs_ = has_converged;
  }

  void add_quartiles() {
    table_.add("median", Shown::always, [this](std::size_t row) { return spread(row).median; });
    table_.add("q1", Shown::extra, [this](std::size_t row) { return spread(row).q1; });
    table_.add("q3", Shown::extra, [this](std::size_t row) { return spread(row).q3; });
  }

  void add_estimates() {
    MedianBootstrap bootstrap;
    for (std::size_t row = 0; row < shown_.size(); ++row) {
      auto values = book_[study_.rankings()[shown_[row]]].at(runs(row));
      values.resize(std::isnan(spread(row).median) ? 0 : values.size());
      std::sort(values.begin(), values.end());
      intervals_.push_back(bootstrap(values));
      interquartile_means_.push_back(interquartile_mean(values));
    }
    table_.add("ci_low", Shown::extra, [this](std::size_t row) { return intervals_[row].low; });
    table_.add("ci_high", Shown::extra, [this](std::size_t row) { return intervals_[row].high; });
    table_.add("iqm", Shown::detail, [this](std::size_t row) { return interquartile_means_[row]; });
    table_.add("mean", Shown::detail, [this](std::size_t row) { return spread(row).mean; });
    table_.add("best", Shown::detail, [this](std::size_t row) { return spread(row).best; });
  }

  /// The medians of `asked_for`, of the held-out figures, and if `of_all`, of every other metric.
  void add_medians(std::vector<std::string> asked_for, bool of_all) {
    // The first held-out figure stays even on a narrow terminal.
    const auto indispensable = std::ssize(asked_for) + 1;
    for (const std::string& ranked : study_.rankings().values) {
      for (const std::string& name : held_out_metrics(study_.results(), ranked)) {
        asked_for.push_back(name);
      }
    }
    if (shows_epochs_) {
      asked_for.emplace_back("epochs");
    }
    for (const std::string& name : of_all ? metric_names(study_.results()) : Words{}) {
      asked_for.push_back(name);
    }
    for (auto name = asked_for.begin(); name != asked_for.end(); ++name) {
      if (std::find(asked_for.begin(), name, *name) == name) {
        const bool is_kept =
            name - asked_for.begin() < indispensable && !is_on_split(*name, Split::train);
        table_.add(*name, is_kept ? Shown::always : Shown::extra,
                   [this, scores = &book_[*name]](std::size_t row) {
                     return scores->spread_of_setting(shown_[row]).median;
                   });
      }
    }
  }

  void write(const Sink& sink, std::string_view how_to_see_all) const {
    auto notes = partial_notice(study_.results());
    if (!is_for_programs(sink.format)) {
      const auto each = common_run_count();
      const auto runs_text = !each ? "runs" : each == 1 ? "one run" : fmt::format("{} runs", *each);
      notes.push_back(fmt::format("{} over each setting's {}, best first:",
                                  fmt::join(study_.rankings().values, " or "), runs_text));
    }
    sink.say(notes);
    sink.skip_line();
    sink.write(table_);

    notes = ranking_notes(study_, !question_->metric.empty());
    if (!study_.pooled_keys().empty()) {
      notes.push_back(fmt::format("Each row pools the runs of all values of {}.",
                                  fmt::join(study_.pooled_keys(), ", ")));
    }
    if (shown_.size() < study_.settings().size()) {
      notes.push_back(fmt::format("These are {} of {} settings; {}.", shown_.size(),
                                  study_.settings().size(), how_to_see_all));
    }
    if (!notes.empty()) {
      sink.skip_line();
      sink.say(notes);
    }
  }

 private:
  [[nodiscard]] std::optional<std::size_t> common_run_count() const {
    for (std::size_t row = 1; row < shown_.size(); ++row) {
      if (runs(row).size() != runs(0).size()) {
        return std::nullopt;
      }
    }
    return runs(0).size();
  }
  [[nodiscard]] const Spread& spread(std::size_t row) const {
    return ranking_.spreads[shown_[row]];
  }
  [[nodiscard]] std::span<const std::size_t> runs(std::size_t row) const {
    return study_.settings()[shown_[row]];
  }
  [[nodiscard]] std::size_t count(std::size_t row, Status status) const {
    return count_status(study_, runs(row), status);
  }

  const Question* question_;
  Study study_;
  ScoreBook book_;
  Ranking ranking_;
  /// These four have a row of the table each.
  std::vector<std::size_t> shown_;
  std::vector<std::size_t> ranks_;
  std::vector<Interval> intervals_;
  std::vector<double> interquartile_means_;
  bool shows_epochs_ = false;
  Table table_;
};

/// Whether an axis that is shown has the same values, as a label often has its type's.
bool repeats_another(const Study& study, const Axis& axis) {
  return std::any_of(study.axes().begin(), study.axes().end(), [&](const Axis& other) {
    return (&other < &axis || !other.is_implied) && other.values == axis.values &&
           other.codes == axis.codes;
  });
}

}  // namespace

TableColumn axis_column(const Study& study, const Axis& axis,
                        const std::vector<std::size_t>& settings) {
  // Variants that differ in many keys are better known by their labels.
  constexpr int most_implied = 3;
  const auto is_detail = [&](const Axis& it) {
    return it.is_implied && !repeats_another(study, it);
  };
  Shown shown = axis.is_implied ? Shown::to_programs : Shown::always;
  if (is_detail(axis) &&
      std::count_if(study.axes().begin(), study.axes().end(), is_detail) <= most_implied) {
    shown = Shown::detail;
  }
  return {axis.key, [&](std::size_t row) { return cell_of(axis, settings[row]); }, shown};
}

void write_summary(const Results& results, const Question& question, const SummaryOptions& options,
                   const Sink& sink) {
  constexpr std::size_t most_for_people = 1000;
  const bool for_programs = is_for_programs(sink.format);
  Summary summary(results, question);
  summary.choose(options.top.value_or(results.rows()),
                 for_programs || options.top ? results.rows() : most_for_people);
  summary.add_settings();
  summary.add_counts();
  summary.add_quartiles();
  summary.add_estimates();
  summary.add_medians(options.beside, for_programs);
  summary.write(sink, "--top N shows more");
}

}  // namespace trellis::analysis

void trellis::print_top_settings(const Results& results, std::vector<std::string> varying_keys,
                                 std::ostream& out) {
  if (results.rows() == 0) {
    return;
  }
  const analysis::Question question{.rows = analysis::indices(results.rows()),
                                    .varying_keys = std::move(varying_keys)};
  analysis::Summary summary(results, question);
  summary.choose(10, 24);
  summary.add_settings();
  summary.add_counts();
  summary.add_quartiles();
  summary.add_medians({}, false);
  summary.write({.tables = &out, .width = 100}, "`trellis summary` shows more");
}
