#include "analysis/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/baseline.hpp"
#include "analysis/ranking.hpp"
#include "analysis/undefined.hpp"

namespace trellis::analysis {
namespace {

/// The table of the best settings.
class Summary {
 public:
  /// Shows the `top` best settings of each problem, and `most` in all.
  Summary(const Study& study, const TableOutput& output, std::size_t top, std::size_t most)
      : study_(&study), output_(output), ranking_(study) {
    top = std::min(top, std::max<std::size_t>(1, most / ranking_.order.size()));
    for (const auto& best_first : ranking_.order) {
      for (std::size_t place = 0; place < std::min(top, best_first.size()); ++place) {
        shown_.push_back({best_first[place], place + 1});
      }
    }
    shown_.resize(std::min(shown_.size(), most));
    table_.rows = shown_.size();
    for (std::size_t row = 0; row < shown_.size(); ++row) {
      has_equal_runs_ &= runs(row).size() == runs(0).size();
      has_other_failures_ |= statistics(row).failures > count(row, Status::diverged);
      has_converged_ |= count(row, Status::converged) > 0;
    }
    has_lone_runs_ = has_equal_runs_ && runs(0).size() == 1;
    add_settings();
  }

  void add_estimates() {
    for (auto& [setting, rank, interval, middle_mean] : shown_) {
      if (!std::isnan(ranking_.statistics[setting].median)) {
        const Scores& scores = study_->ranking_scores(setting);
        interval = study_->replicates().median_interval(scores, study_->settings()[setting]);
        middle_mean = interquartile_mean(scores.at(study_->settings()[setting]));
      }
    }
    const auto extra = visible_if(!has_lone_runs_, Visibility::extra);
    const auto detail = visible_if(!has_lone_runs_, Visibility::detail);
    table_.add(
        "ci_low", [this](auto row) { return shown_[row].interval.low; }, extra);
    table_.add(
        "ci_high", [this](auto row) { return shown_[row].interval.high; }, extra);
    table_.add(
        "iqm", [this](auto row) { return shown_[row].interquartile_mean; }, detail);
    table_.add(
        "mean", [this](auto row) { return statistics(row).mean; }, detail);
    table_.add(
        "best", [this](auto row) { return statistics(row).best; }, detail);
  }

  /// The medians of `asked_for`, of the figures that go with the ranking, and for programs, of all.
  void add_medians(const Words& asked_for) {
    std::set<std::string> added;
    const auto add = [&](const std::string& name, Visibility visibility) {
      if (!name.empty() && added.insert(name).second) {
        const auto median = [this, scores = &study_->scores(name)](std::size_t row) {
          return figure(study_->statistics(*scores, shown_[row].setting).median, *scores, row);
        };
        // A metric may share its name with a column of ours, as `rank` of `least_squares` does.
        const bool is_taken =
            name != value_name_ && std::ranges::count(table_.columns, name, &TableColumn::name) > 0;
        table_.add(is_taken ? "metric." + name : name, median, visibility);
      }
    };
    for (const std::string& name : asked_for) {
      add(name, Visibility::always);
    }
    for (const std::string& ranked : study_->rankings().values) {
      for (const std::string& name : held_out_metrics(*study_, study_->scores(ranked).metric)) {
        const bool is_of_training = study_->scores(name).metric.split == Split::train;
        add(name, is_of_training ? Visibility::extra : Visibility::always);
      }
    }
    // Each of `train.metrics`, on the last split that has rows.
    for (const Metric& metric : study_->results().metrics()) {
      if (metric.role == Metric::Role::monitor && metric.split == Split::train) {
        std::string name;
        for (const Split split : splits) {
          name = study_->on_split(metric, split).empty() ? name : study_->on_split(metric, split);
        }
        add(std::ranges::count(study_->rankings().values, name) > 0 ? "" : name, Visibility::extra);
      }
    }
    add_last_values();
    add(own_metric(*study_), Visibility::always);
    add(has_converged_ ? study_->results().unit() : "", Visibility::always);
    for (const std::string& name : output_.is_for_programs() ? study_->metric_names() : Words{}) {
      add(name, Visibility::to_programs);
    }
  }

  void write(std::string_view how_to_see_all) const {
    output_.say(partial_notice(study_->results()));
    if (!output_.is_for_programs()) {
      output_.say({heading(), ""});
    }
    if (output_.is_for_programs() || study_->query().each.empty()) {
      output_.write(table_);
    } else {
      write_each_problem();
    }

    Words notes = ranking_notes(*study_);
    if (!study_->pooled_keys().empty()) {
      notes.push_back(fmt::format("Each row pools the runs of all values of {}.",
                                  fmt::join(study_->pooled_keys(), ", ")));
    }
    if (shown_.size() < study_->settings().size()) {
      notes.push_back(fmt::format("{} {} of {} settings; {}.",
                                  shown_.size() == 1 ? "This is" : "These are", shown_.size(),
                                  study_->settings().size(), how_to_see_all));
    }
    if (!notes.empty()) {
      output_.skip_line();
      output_.say(notes);
    }
  }

 private:
  struct Row {
    std::size_t setting = 0;
    std::size_t rank = 0;
    Interval interval;
    double interquartile_mean = no_value;
  };

  /// Beside each test figure of a forecast, what repeating the last value achieves.
  void add_last_values() {
    std::map<std::string, std::vector<double>> columns;
    std::optional<LastValue> baseline;
    for (std::size_t row = 0; row < shown_.size() && has_forecasts(study_->results()); ++row) {
      if (shown_[row].rank == 1) {
        baseline = last_value(*study_, shown_[row].setting);
      }
      if (baseline) {
        columns.try_emplace("last_value_" + baseline->quantity, shown_.size(), no_value)
            .first->second[row] = baseline->score;
      }
    }
    for (auto& [name, scores] : columns) {
      table_.add(name, [scores = std::move(scores)](auto row) { return scores[row]; });
    }
  }

  void write_each_problem() const {
    for (std::size_t first = 0, end = 0; first < shown_.size(); first = end) {
      while (++end < shown_.size() && shown_[end].rank > 1) {
      }
      OutputTable own{end - first};
      for (const TableColumn& column : table_.columns) {
        const auto axis = std::ranges::find(study_->axes(), column.name, &Axis::key);
        if (axis == study_->axes().end() || !axis->is_of_problem) {
          own.add(
              column.name, [&column, first](auto row) { return column.cell(first + row); },
              column.visibility);
        }
      }
      if (first > 0) {
        output_.skip_line();
      }
      const std::string name = study_->describe(shown_[first].setting, true);
      output_.say({name.empty() ? fmt::format("Without {}:", fmt::join(study_->query().each, ", "))
                                : name + ':',
                   ""});
      output_.write(own);
    }
  }

  void add_settings() {
    const KeyColumn& metrics = study_->rankings();
    const bool has_rivals = study_->settings().size() > study_->problems().size();
    const auto setting_of = [this](std::size_t row) { return shown_[row].setting; };
    table_.add(
        "rank", [this](auto row) { return shown_[row].rank; },
        visible_if(has_rivals, Visibility::detail));
    for (const Axis& axis : study_->axes()) {
      table_.columns.push_back(axis_column(*study_, axis, setting_of));
    }
    table_.add(
        "metric", [&metrics, setting_of](auto row) { return cell_of(metrics, setting_of(row)); },
        visible_if(metrics.values.size() > 1));
    table_.add(
        "runs", [this](auto row) { return runs(row).size(); },
        has_equal_runs_ ? Visibility::detail : Visibility::extra);
    table_.add(
        "diverged", [this](auto row) { return count(row, Status::diverged); },
        visible_if(!has_other_failures_));
    table_.add(
        "failures", [this](auto row) { return statistics(row).failures; },
        visible_if(has_other_failures_));
    table_.add(
        "converged", [this](auto row) { return count(row, Status::converged); },
        visible_if(has_converged_));
    // Of lone runs, a statistic only repeats the value.
    const bool is_value =
        has_lone_runs_ && !output_.is_for_programs() && metrics.values.size() == 1;
    const auto extra = visible_if(!has_lone_runs_, Visibility::extra);
    value_name_ = is_value ? metrics.values.front() : "";
    table_.add(is_value ? value_name_ : "median", [this](auto row) {
      return figure(statistics(row).median, study_->ranking_scores(shown_[row].setting), row);
    });
    table_.add(
        "q1", [this](auto row) { return statistics(row).q1; }, extra);
    table_.add(
        "q3", [this](auto row) { return statistics(row).q3; }, extra);
  }

  [[nodiscard]] std::string heading() const {
    const std::string each = has_equal_runs_ ? fmt::format("{} runs", runs(0).size()) : "runs";
    const bool has_rivals = study_->settings().size() > 1;
    return fmt::format("{} over {}{}{}:", fmt::join(study_->rankings().values, " or "),
                       has_rivals ? "each setting's " : "", has_lone_runs_ ? "one run" : each,
                       has_rivals ? ", best first" : "");
  }

  [[nodiscard]] const ScoreStatistics& statistics(std::size_t row) const {
    return ranking_.statistics[shown_[row].setting];
  }
  [[nodiscard]] std::span<const std::size_t> runs(std::size_t row) const {
    return study_->settings()[shown_[row].setting];
  }
  [[nodiscard]] Cell figure(double value, const Scores& scores, std::size_t row) const {
    return figure_cell(value, study_->results(), scores, runs(row), output_);
  }
  [[nodiscard]] std::size_t count(std::size_t row, Status status) const {
    return study_->count(runs(row), status);
  }

  const Study* study_;
  TableOutput output_;
  Ranking ranking_;
  std::vector<Row> shown_;
  bool has_equal_runs_ = true;
  /// The metric that names the column of medians, if one does.
  std::string value_name_;
  bool has_lone_runs_ = false;
  bool has_other_failures_ = false;
  bool has_converged_ = false;
  OutputTable table_;
};

}  // namespace

TableColumn axis_column(const Study& study, const Axis& axis,
                        const std::function<std::size_t(std::size_t)>& setting_of) {
  // An axis that merely repeats one that is shown, as a label often does its type, is no detail.
  const auto is_detail = [&](const Axis& it) {
    return it.is_implied && std::ranges::none_of(study.axes(), [&](const Axis& other) {
             return (&other < &it || !other.is_implied) && other.values == it.values &&
                    other.codes == it.codes;
           });
  };
  // Variants that differ in many keys are better known by their labels.
  constexpr int most_implied = 3;
  const bool is_shown_as_detail =
      is_detail(axis) && std::ranges::count_if(study.axes(), is_detail) <= most_implied;
  return {axis.key, [&axis, setting_of](std::size_t row) { return cell_of(axis, setting_of(row)); },
          is_shown_as_detail ? Visibility::detail : visible_if(!axis.is_implied)};
}

void write_summary(const Results& results, const Query& query, const SummaryOptions& options,
                   const TableOutput& output) {
  constexpr std::size_t most_for_people = 1000;
  const Study study(results, query);
  Summary summary(study, output, options.top.value_or(results.rows()),
                  output.is_for_programs() || options.top ? results.rows() : most_for_people);
  summary.add_estimates();
  summary.add_medians(options.beside);
  summary.write("--top N shows more");
}

void print_top_settings(const Results& results, Words varying_keys, std::ostream& out) {
  const Query query{.rows = indices(results.rows()), .varying_keys = std::move(varying_keys)};
  const Study study(results, query);
  Summary summary(study, {.tables = &out, .width = 100}, 10, 24);
  summary.add_medians({});
  summary.write("`trellis summary` shows more");
}

}  // namespace trellis::analysis
