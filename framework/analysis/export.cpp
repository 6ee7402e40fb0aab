#include "analysis/export.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/leaders.hpp"
#include "analysis/summary.hpp"
#include "analysis/trajectories.hpp"
#include "analysis/undefined.hpp"
#include "records/coverage.hpp"

namespace trellis::analysis {
namespace {

/// `epoch` or `step`.
std::string tick_name(const Results& results) {
  return results.unit().substr(0, results.unit().size() - 1);
}

/// A table whose row is about the run `run_of(row)`, which is one of `rows`.
OutputTable table_of_runs(const Results& results, std::span<const std::size_t> rows, auto run_of) {
  OutputTable table;
  const std::size_t first = rows.front();
  table.add("run", run_of);
  table.add("id", [=, ids = results.ids(first, rows.back() - first + 1)](std::size_t row) {
    return std::string_view(ids[run_of(row) - first]);
  });
  return table;
}

/// Every parameter, or only the seed and those that vary.
void add_parameters(OutputTable& table, const Results& results, bool has_all, auto run_of) {
  for (const std::string& key : results.parameter_keys()) {
    KeyColumn column = results.parameter(key);
    if (has_all || key == "seed" ||
        std::ssize(column.values) > 1 + std::ranges::count(column.values, "")) {
      table.add(key, [=, of = std::move(column)](auto row) { return cell_of(of, run_of(row)); });
    }
  }
}

void export_runs(const Results& results, const Query& query, const TableOutput& output,
                 TableWriter& writer) {
  const std::vector<Status> statuses = results.statuses();
  const auto run_of = [&](std::size_t row) { return query.rows[row]; };
  OutputTable table = table_of_runs(results, query.rows, run_of);
  add_parameters(table, results, true, run_of);
  table.add("status", [&](std::size_t row) {
    return status_names[static_cast<std::size_t>(statuses[run_of(row)])];
  });
  table.add("message",
            [&, all = results.messages()](auto row) { return cell_of(all, run_of(row)); });
  for (const Metric& metric : results.metrics()) {
    table.add(metric.name,
              [&, scores = Scores{metric, results.metric(metric.name), statuses}](std::size_t row) {
                return figure_cell(scores.values[run_of(row)], results, scores,
                                   {&query.rows[row], 1}, output);
              });
  }
  table.rows = query.rows.size();
  writer.write(table);
}

void export_trajectories(const Results& results, const Query& query, TableWriter& writer) {
  const auto& names = results.trajectory_names();
  const auto& epochs = results.epochs();
  // Of the runs in hand: each trajectory as [run][epoch], and the places where any has a value.
  std::span<const std::size_t> runs;
  std::vector<std::vector<double>> values(names.size());
  std::vector<std::size_t> places;
  const auto run_of = [&](std::size_t row) { return runs[places[row] / epochs.size()]; };
  OutputTable table = table_of_runs(results, query.rows, run_of);
  add_parameters(table, results, false, run_of);
  table.add(tick_name(results), [&](auto row) {
    return static_cast<std::size_t>(epochs[places[row] % epochs.size()]);
  });
  for (std::size_t metric = 0; metric < names.size(); ++metric) {
    table.add(names[metric], [&, metric](auto row) { return values[metric][places[row]]; });
  }
  for (const auto piece : pieces_of(results, query.rows)) {
    runs = piece;
    std::ranges::transform(names, values.begin(),
                           [&](const std::string& name) { return results.trajectory(name, runs); });
    places = indices(runs.size() * epochs.size());
    std::erase_if(places, [&](std::size_t place) {
      return std::ranges::all_of(values, [&](const auto& of) { return std::isnan(of[place]); });
    });
    table.rows = places.size();
    writer.write(table);
  }
}

/// The weights of one run, at its end or, `with_history`, at each recorded epoch.
std::vector<double> weights_of(const Results& results, std::size_t run, bool with_history) {
  if (!with_history) {
    return results.weights(run);
  }
  Record record;
  results.read(run, record);
  const auto history = std::ranges::find(record.outputs, weight_history, &Output::name);
  return history == record.outputs.end() ? std::vector<double>() : std::move(history->values);
}

void export_weights(const Results& results, const Query& query, bool with_history,
                    TableWriter& writer) {
  if (with_history && std::ranges::none_of(results.layouts(), &RecordLayout::has_weight_history)) {
    throw InputError("these runs did not record their weights; set train.record = weights");
  }
  std::size_t run = 0;
  std::size_t count = 0;
  std::vector<double> weights;
  std::span<const WeightTensor> tensors;
  OutputTable table = table_of_runs(results, query.rows, [&](std::size_t /*row*/) { return run; });
  if (with_history) {
    table.add(tick_name(results), [&](std::size_t row) {
      return static_cast<std::size_t>(
          results.layouts()[results.cell(run).layout]->epochs[row / count]);
    });
  }
  table.add("index", [&](std::size_t row) { return row % count; });
  table.add("weight", [&](std::size_t row) { return weights[row]; });
  table.add("tensor", [&](std::size_t row) {
    const auto after = std::ranges::upper_bound(tensors, row % count, {}, &WeightTensor::offset);
    return after == tensors.begin() ? std::string_view() : std::string_view(after[-1].name);
  });
  for (const std::size_t next : query.rows) {
    run = next;
    weights = weights_of(results, run, with_history);
    count = with_history ? results.weights(run).size() : weights.size();
    tensors = results.cell(run).tensors.weights_in(results.tensors());
    if (numbers_in(tensors) != count) {
      tensors = {};
    }
    table.rows = weights.size();
    writer.write(table);
  }
}

/// The settings that `options` ask for.
struct BestSettings {
  BestSettings(const Study& study, const ExportOptions& options)
      : places(standings(Ranking(study))),
        preference(study, places, options.metric, Statistic::median),
        settings(best_at_each(study, places, preference, options.by)) {}

  std::vector<Standing> places;
  Preference preference;
  std::vector<std::size_t> settings;
};

void export_best(const Study& study, const ExportOptions& options, TableWriter& writer) {
  const BestSettings best(study, options);
  const auto setting_of = [&](std::size_t row) { return best.settings[row]; };
  const auto metric_of = [&](std::size_t row) -> std::string_view {
    return options.metric.empty() ? study.rankings()[setting_of(row)] : options.metric;
  };
  OutputTable table{.rows = best.settings.size()};
  std::map<std::string_view, Measure> measures;
  std::vector<ScoreStatistics> found;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const auto measure = measures.try_emplace(metric_of(row), study, std::string(metric_of(row)));
    found.push_back(measure.first->second.of(setting_of(row)));
  }
  table.add(
      "problem", [&](auto row) { return std::size_t{best.places[setting_of(row)].problem}; },
      Visibility::to_programs);
  for (const Axis& axis : study.axes()) {
    table.columns.push_back(axis_column(study, axis, setting_of));
  }
  table.add("metric", metric_of);
  table.add("chosen_by",
            [&](auto row) { return std::string_view(best.preference.chosen_by(setting_of(row))); });
  table.add("runs", [&](std::size_t row) { return study.settings()[setting_of(row)].size(); });
  table.add("failures", [&](std::size_t row) { return found[row].failures; });
  table.add("median", [&](std::size_t row) { return found[row].median; });
  table.add("q1", [&](std::size_t row) { return found[row].q1; });
  table.add("q3", [&](std::size_t row) { return found[row].q3; });
  table.add("mean", [&](std::size_t row) { return found[row].mean; });
  writer.write(table);
}

void export_curves(const Study& study, const ExportOptions& options, TableWriter& writer) {
  const Results& results = study.results();
  if (results.trajectory_names().empty()) {
    throw InputError("these results have no trajectories");
  }
  std::size_t setting = 0;
  std::string_view metric;
  std::vector<CurvePoint> curve;
  OutputTable table;
  for (const Axis& axis : study.axes()) {
    table.columns.push_back(axis_column(study, axis, [&](std::size_t /*row*/) { return setting; }));
  }
  table.add("metric", [&](std::size_t /*row*/) { return metric; });
  table.add(tick_name(results),
            [&](std::size_t row) { return static_cast<std::size_t>(curve[row].epoch); });
  table.add("median", [&](std::size_t row) { return curve[row].median; });
  table.add("q1", [&](std::size_t row) { return curve[row].q1; });
  table.add("q3", [&](std::size_t row) { return curve[row].q3; });
  table.add("mean", [&](std::size_t row) { return curve[row].mean; });
  const bool has_all = options.by.empty() && options.metric.empty();
  for (const std::size_t next :
       has_all ? indices(study.settings().size()) : BestSettings(study, options).settings) {
    setting = next;
    for (const std::string& name : results.trajectory_names()) {
      metric = name;
      curve = learning_curve(study, name, study.settings()[setting]);
      table.rows = curve.size();
      writer.write(table);
    }
  }
}

}  // namespace

void write_export(const Results& results, const Query& query, ExportTable table,
                  const TableOutput& output, const ExportOptions& options) {
  const bool is_of_settings = table == ExportTable::curves || table == ExportTable::best;
  if (!is_of_settings && !(options.by.empty() && options.metric.empty())) {
    throw InputError("--by and --metric go with --table best or --table curves");
  }
  output.say(partial_notice(results));
  TableWriter writer(output);
  if (is_of_settings) {
    (table == ExportTable::best ? export_best : export_curves)(Study(results, query), options,
                                                               writer);
  } else if (table == ExportTable::runs) {
    export_runs(results, query, output, writer);
  } else if (table == ExportTable::trajectories) {
    export_trajectories(results, query, writer);
  } else {
    export_weights(results, query, table == ExportTable::weight_history, writer);
  }
  writer.finish();
  if (table != ExportTable::weights && table != ExportTable::weight_history) {
    output.say(undefined_notes(results, query.rows));
  }
}

}  // namespace trellis::analysis
