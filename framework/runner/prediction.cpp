#include "runner/prediction.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/history.hpp>
#include <trellis/text_file.hpp>

#include "analysis/ranking.hpp"
#include "data/window_days.hpp"
#include "records/manifest.hpp"

namespace trellis::runner {

using namespace analysis;

namespace {

[[noreturn]] void refuse_several_problems(const Study& study) {
  std::string example;
  const std::size_t setting = study.problems()[0].front();
  for (const Axis& axis : study.axes()) {
    if (axis.is_of_problem && !axis.is_implied && axis.key != outer_fold_key) {
      example += fmt::format(" --where '{}={}'", axis.key, axis[setting]);
    }
  }
  throw InputError(fmt::format(
      "each of the {} datasets and losses has its own best setting; choose one, as with{}",
      study.problems_across_folds().size(), example));
}

/// Whether the problems are one trained network of a custom task, tested in several ways.
bool is_one_network(const Study& study) {
  const auto first_run = [&](std::size_t problem) {
    return study.settings()[study.problems()[problem].front()].front();
  };
  const StoredNetwork first = study.results().network(first_run(0));
  const auto problems = indices(study.problems().size());
  return first.schema.task == Task::custom &&
         std::all_of(problems.begin(), problems.end(), [&](std::size_t problem) {
           return study.results().weights(first_run(problem)) == first.weights;
         });
}

/// The best setting of the problem in which that does worst.
std::size_t best_on_hardest_problem(const Study& study) {
  const Ranking ranking(study);
  const auto cost = [&](const std::vector<std::size_t>& order) {
    return study.ranking_scores(order.front()).cost(ranking.statistics[order.front()].median);
  };
  return std::max_element(ranking.order.rbegin(), ranking.order.rend(),
                          [&](const auto& a, const auto& b) { return cost(a) < cost(b); })
      ->front();
}

/// Results that do not hold these days need their training file.
std::vector<double> window_days_of(const Results& results, std::size_t run,
                                   const StoredNetwork& network, const Registry& registry) {
  const std::string& hash = results.data_hash(run);
  std::vector<double> days;
  if (const auto stored = results.attributes().find(window_days_attribute(hash));
      stored != results.attributes().end()) {
    for (const std::string& day : split_items(stored->second)) {
      days.push_back(parse_number(day).value_or(INFINITY));
    }
    return days;
  }
  return read_window_days(network.settings, registry, network.schema.task, hash);
}

/// The runs of a setting that answer for it.
std::vector<std::size_t> sound_runs(const Study& study, std::size_t setting) {
  const Scores& scores = study.ranking_scores(setting);
  const auto runs = study.settings()[setting];
  const auto typical = scores.median_run(runs);
  if (!typical) {
    throw InputError("every run diverged or failed, so there is no network to predict with");
  }
  if (runs.size() == 1 || study.results().network(*typical).schema.task == Task::custom) {
    return {*typical};
  }
  std::vector sound(runs.begin(), runs.end());
  std::erase_if(sound, [&](std::size_t row) { return std::isinf(scores[row]); });
  return sound;
}

}  // namespace

Words changed_plugins(const Results& results, const Settings& settings, const Registry& registry) {
  auto stored = fingerprints_of(results.attributes());
  // The optimizer, the monitors and the metrics play no part, and need not be at hand.
  auto values = settings.values();
  std::erase_if(values, [](const auto& entry) {
    return entry.first.starts_with("optimizer.") || entry.first == "train.record" ||
           entry.first == "train.metrics";
  });
  std::vector<std::string> sentences;
  for (const DeclaredKey& key : registry.declared_keys(Settings(std::move(values)))) {
    for (const LoadedPlugin* plugin : key.plugins()) {
      if (plugin->kind != Kind::model && plugin->kind != Kind::layer &&
          plugin->kind != Kind::activation) {
        continue;
      }
      const auto then = stored.extract(fmt::format("{}/{}", kind_name(plugin->kind), plugin->name));
      if (then && then.mapped() != plugin->fingerprint) {
        sentences.push_back(fmt::format(
            "Warning: the {} '{}' has changed since the run, so its outputs may differ.",
            kind_name(plugin->kind), plugin->name));
      }
    }
  }
  return sentences;
}

Panel best_setting(const Results& results, const Query& query) {
  const Study study(results, query);
  analysis::require_no_test_metric(study);
  const bool is_one_dataset = study.problems_across_folds().size() == 1;
  if (!is_one_dataset && !is_one_network(study)) {
    refuse_several_problems(study);
  }
  std::vector<std::size_t> chosen;
  if (is_one_dataset) {
    std::ranges::transform(Ranking(study).order, std::back_inserter(chosen),
                           [](const auto& best_first) { return best_first.front(); });
  } else {
    chosen = {best_on_hardest_problem(study)};
  }

  Panel panel{{}, partial_notice(results)};
  std::size_t runs = 0;
  for (const std::size_t setting : chosen) {
    std::ranges::copy(sound_runs(study, setting), std::back_inserter(panel.rows));
    runs += study.settings()[setting].size();
    const std::string problem = study.describe(setting, true);
    if (const std::string name = study.describe(setting, false); !name.empty()) {
      panel.notes.push_back(fmt::format("Best setting by {}{}{}: {}.", study.rankings()[setting],
                                        problem.empty() ? "" : " for ", problem, name));
    }
  }
  panel.notes.push_back(
      runs == 1 || results.network(panel.rows.front()).schema.task == Task::custom
          ? fmt::format("Predicting with run {}.", results.id(panel.rows.front()))
          : fmt::format("Predicting with the mean of {} of {} runs.", panel.rows.size(), runs));
  return panel;
}

Panel one_run(const Results& results, const std::string& prefix) {
  const std::size_t row = results.find(prefix);
  if (const Status status = results.statuses()[row]; is_failure(status)) {
    throw InputError(fmt::format("run {} {}, so it has no network to predict with", results.id(row),
                                 status_names[static_cast<std::size_t>(status)]));
  }
  return {{row}};
}

Panel for_days_to_come(const Results& results, Panel panel, const Registry& registry) {
  const std::size_t first = panel.rows.front();
  if (panel.rows.size() == 1 || !results.settings(first).has("dataset.window") ||
      window_days_of(results, first, results.network(first), registry).empty()) {
    return panel;
  }
  const KeyColumn windows = results.parameter("dataset.window");
  const auto window = [&](std::size_t run) { return std::stoull(windows[run]); };
  const auto latest = window(std::ranges::max(panel.rows, {}, window));
  if (std::erase_if(panel.rows, [&](std::size_t run) { return window(run) < latest; }) > 0) {
    panel.notes.back() = fmt::format("Predicting with the {} of window {}, the latest.",
                                     counted(panel.rows.size(), "run"), latest);
  }
  return panel;
}

Prediction::Prediction(const Results& results, const Panel& panel, const Registry& registry,
                       const NewFile& file, bool has_spread)
    : first_(results.network(panel.rows.front())),
      dataset_(&registry.get<DatasetPlugin>(first_.settings.text("dataset.type"))),
      history_(std::max<std::size_t>(history_of(first_.schema, first_.settings), 1)),
      row_size_(first_.schema.inputs / history_),
      warnings_(changed_plugins(results, first_.settings, registry)) {
  Schema of_row = first_.schema;
  of_row.inputs = row_size_;
  rows_ = dataset_->read_new_rows(first_.settings.under("dataset"), of_row, file);
  const std::size_t rows = rows_.inputs.size() / row_size_;
  if (rows < history_ && history_ > 1) {
    throw UserFile{file.path}.error(
        fmt::format("a forecast needs the last {} rows of the series, and there {} only {}",
                    history_, rows == 1 ? "is" : "are", rows));
  }
  answers_ = {first_.schema, rows, has_spread};
  for (const auto& [row, reason] : rows_.unanswered) {
    std::fill_n(&rows_.inputs[row * row_size_], row_size_, 0);
  }
  if (!rows_.notes.empty()) {
    warnings_.push_back(fmt::format("{}: {}.", file.path, fmt::join(rows_.notes, "; ")));
  }

  const auto window_days = rows_.days.empty()
                               ? std::vector<double>{}
                               : window_days_of(results, panel.rows.front(), first_, registry);
  if (window_days.empty()) {
    answer(results, panel.rows, history_ - 1, rows, registry);
  } else {
    answer_by_windows(results, panel, window_days, registry);
  }

  mark_broken_histories(rows);
  if (const auto& unanswered = rows_.unanswered; !unanswered.empty()) {
    const std::string& first = unanswered.begin()->second;
    const std::size_t lost = std::distance(unanswered.lower_bound(history_ - 1), unanswered.end());
    if (lost + history_ - 1 == rows) {
      throw InputError("no row can be answered: " + first);
    }
    warnings_.push_back(
        fmt::format("Warning: {} of {} got no answer, and a note instead. The first: {}",
                    unanswered.size(), counted(rows, "row"), first));
  }
  for (std::size_t row = 0; row + 1 < history_; ++row) {
    rows_.unanswered.emplace(row, fmt::format("a forecast needs {} rows", history_));
  }
  if (history_of(first_.schema, first_.settings) > 0) {
    warnings_.push_back(fmt::format("Each row has the forecast for {} later, from the {} up to it.",
                                    counted(first_.settings.count("dataset.horizon"), "row"),
                                    counted(history_, "row")));
  }
  for (const auto& [row, reason] : rows_.unanswered) {
    answers_.withdraw(row);
  }
  answers_.finish();
}

void Prediction::mark_broken_histories(std::size_t rows) {
  std::map<std::size_t, std::string> later;
  for (std::size_t next = 0; const auto& [broken, reason] : rows_.unanswered) {
    for (next = std::max(next, broken + 1); next < std::min(broken + history_, rows); ++next) {
      later.emplace(next, "in its history, " + reason);
    }
  }
  rows_.unanswered.merge(later);
}

void Prediction::answer(const Results& results, std::span<const std::size_t> runs,
                        std::size_t first, std::size_t end, const Registry& registry) {
  const Schema& schema = first_.schema;
  const std::size_t block = rows_per_block(schema);
  std::vector<double> histories;
  for (const std::size_t run : runs) {
    const StoredNetwork network = results.network(run);
    for (std::size_t row = first; row < end; row += block) {
      const std::size_t count = std::min(block, end - row);
      std::span<const double> inputs(&rows_.inputs[row * row_size_], count * row_size_);
      if (history_ > 1) {
        histories.clear();
        for (std::size_t last = row; last < row + count; ++last) {
          const double* past_end = rows_.inputs.data() + (last + 1) * row_size_;
          histories.insert(histories.end(), past_end - schema.inputs, past_end);
        }
        inputs = histories;
      }
      const auto outputs = predict(network, inputs, registry);
      for (std::size_t index = 0; index < count; ++index) {
        answers_.add(row + index, &outputs[index * schema.outputs]);
      }
    }
  }
}

void Prediction::answer_by_windows(const Results& results, const Panel& panel,
                                   const std::vector<double>& window_days,
                                   const Registry& registry) {
  const KeyColumn windows = results.parameter("dataset.window");
  std::map<double, std::vector<std::size_t>, std::greater<>> runs_from_day;
  for (const std::size_t run : panel.rows) {
    runs_from_day[window_days.at(std::stoull(windows[run]) - 1)].push_back(run);
  }
  std::size_t end = rows_.days.size();
  for (const auto& [day, runs] : runs_from_day) {
    const std::size_t first = std::ranges::lower_bound(rows_.days, day) - rows_.days.begin();
    if (first < end) {
      answer(results, runs, first, end, registry);
    }
    end = first;
  }
  for (std::size_t row = 0; row < end; ++row) {
    rows_.unanswered.emplace(row, "every network trained on later days");
  }
  if (runs_from_day.size() > 1) {
    warnings_.emplace_back(
        "A day is answered only by the runs of the latest window whose training had ended.");
  }
}

void Prediction::write_own_format(const std::string& path) const {
  dataset_->write_outputs(first_.settings.under("dataset"), first_.schema, answers_.means(), path);
}

OutputTable Prediction::table() const {
  OutputTable table{answers_.means().size() / first_.schema.outputs_per_position() -
                    rows_.spare_positions};
  answers_.add_columns(table);
  const auto answers = std::ssize(table.columns);
  for (const TextColumn& column : rows_.kept) {
    table.add(unused_name(column.name, ".input", table),
              [&column](std::size_t row) { return std::string_view(column.cells[row]); });
  }
  std::ranges::rotate(table.columns, table.columns.begin() + answers);
  // Where the file has lines between its rows, counting no longer matches answers to rows.
  if (const auto& lines = rows_.lines;
      !lines.empty() && lines.back() - lines.front() >= lines.size()) {
    table.add(unused_name("line", "_", table), [&lines](std::size_t row) { return lines[row]; });
  }
  if (const auto& unanswered = rows_.unanswered; !unanswered.empty()) {
    table.add(unused_name("note", "_", table), [&unanswered](std::size_t row) {
      const auto found = unanswered.find(row);
      return found == unanswered.end() ? std::string_view() : std::string_view(found->second);
    });
  }
  return table;
}

}  // namespace trellis::runner
