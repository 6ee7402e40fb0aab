#include "analysis/summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/replicates.hpp"
#include "analysis/scores.hpp"

namespace trellis::analysis {
namespace {

/// Builds the table of the best settings, a few columns at a time.
class Summary {
 public:
  Summary(const Results& results, const Question& question, const Sink& sink)
      : question_(&question),
        sink_(sink),
        for_programs_(is_for_programs(sink.format)),
        study_(results, question),
        book_(study_),
        ranking_(study_, book_) {}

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
    const auto& metrics = study_.rankings().values;
    const bool is_one_value = !for_programs_ && common_run_count() == 1 && metrics.size() == 1;
    table_.add(is_one_value ? metrics.front() : "median", Shown::always,
               [this](std::size_t row) { return spread(row).median; });
    add_statistic("q1", Shown::extra, [this](std::size_t row) { return spread(row).q1; });
    add_statistic("q3", Shown::extra, [this](std::size_t row) { return spread(row).q3; });
  }

  void add_estimates() {
    Replicates replicates(study_.results());
    for (std::size_t row = 0; row < shown_.size(); ++row) {
      const std::string& metric = study_.rankings()[shown_[row]];
      auto values = book_[metric].at(runs(row));
      values.resize(std::isnan(spread(row).median) ? 0 : values.size());
      std::sort(values.begin(), values.end());
      intervals_.push_back(replicates.median_interval(values, runs(row), split_of(metric)));
      interquartile_means_.push_back(interquartile_mean(values));
    }
    add_statistic("ci_low", Shown::extra, [this](std::size_t row) { return intervals_[row].low; });
    add_statistic("ci_high", Shown::extra,
                  [this](std::size_t row) { return intervals_[row].high; });
    add_statistic("iqm", Shown::detail,
                  [this](std::size_t row) { return interquartile_means_[row]; });
    add_statistic("mean", Shown::detail, [this](std::size_t row) { return spread(row).mean; });
    add_statistic("best", Shown::detail, [this](std::size_t row) { return spread(row).best; });
  }

  /// The medians of `asked_for`, of the figures that go with the ranking, and for programs, of all.
  void add_medians(const Words& asked_for) {
    std::set<std::string> added;
    const auto add = [&](const std::string& name, Shown shown) {
      if (!name.empty() && added.insert(name).second) {
        table_.add(name, shown, [this, scores = &book_[name]](std::size_t row) {
          return scores->spread_of_setting(shown_[row]).median;
        });
      }
    };
    for (const std::string& name : asked_for) {
      add(name, Shown::always);
    }
    for (const std::string& ranked : study_.rankings().values) {
      for (const std::string& name : held_out_metrics(study_.results(), ranked)) {
        add(name, is_on_split(name, Split::train) ? Shown::extra : Shown::always);
      }
    }
    add(own_metric(study_, book_), Shown::always);
    if (shows_epochs_) {
      add("epochs", Shown::always);
    }
    for (const std::string& name : for_programs_ ? metric_names(study_.results()) : Words{}) {
      add(name, Shown::to_programs);
    }
  }

  void write(std::string_view how_to_see_all) const {
    auto notes = partial_notice(study_.results());
    if (!for_programs_) {
      notes.push_back(heading());
    }
    sink_.say(notes);
    sink_.skip_line();
    sink_.write(table_);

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
      sink_.skip_line();
      sink_.say(notes);
    }
  }

 private:
  /// Of lone runs, a statistic only repeats the value.
  void add_statistic(std::string name, Shown shown, std::function<Cell(std::size_t)> cell) {
    table_.add(std::move(name), common_run_count() == 1 ? Shown::to_programs : shown,
               std::move(cell));
  }

  [[nodiscard]] std::string heading() const {
    const auto each = common_run_count();
    const auto runs_text = !each ? "runs" : each == 1 ? "one run" : fmt::format("{} runs", *each);
    const auto metrics = fmt::format("{}", fmt::join(study_.rankings().values, " or "));
    return study_.settings().size() == 1
               ? fmt::format("{} over {}:", metrics, runs_text)
               : fmt::format("{} over each setting's {}, best first:", metrics, runs_text);
  }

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
  Sink sink_;
  bool for_programs_;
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
  Summary summary(results, question, sink);
  summary.choose(options.top.value_or(results.rows()),
                 is_for_programs(sink.format) || options.top ? results.rows() : most_for_people);
  summary.add_settings();
  summary.add_counts();
  summary.add_quartiles();
  summary.add_estimates();
  summary.add_medians(options.beside);
  summary.write("--top N shows more");
}

void print_top_settings(const Results& results, std::vector<std::string> varying_keys,
                        std::ostream& out) {
  const Question question{.rows = indices(results.rows()), .varying_keys = std::move(varying_keys)};
  Summary summary(results, question, {.tables = &out, .width = 100});
  summary.choose(10, 24);
  summary.add_settings();
  summary.add_counts();
  summary.add_quartiles();
  summary.add_medians({});
  summary.write("`trellis summary` shows more");
}

}  // namespace trellis::analysis
