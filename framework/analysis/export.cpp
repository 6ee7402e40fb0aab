#include "analysis/export.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/summary.hpp"
#include "analysis/trajectories.hpp"

namespace trellis::analysis {
namespace {

/// What identifies a run in an exported table.
class RunColumns {
 public:
  /// With every parameter, or only the seed and those that vary.
  RunColumns(const Results& results, bool has_all_parameters)
      : ids_(results.ids(0, results.rows())) {
    for (const std::string& key : results.parameter_keys()) {
      KeyColumn column = results.parameter(key);
      const auto applying = std::count_if(column.values.begin(), column.values.end(),
                                          [](const std::string& value) { return !value.empty(); });
      if (has_all_parameters || key == "seed" || applying > 1) {
        parameters_.push_back(std::move(column));
      }
    }
  }

  /// A table whose rows are about the runs `rows`, which must outlive it.
  [[nodiscard]] Table table(std::span<const std::size_t> rows) const {
    Table table{rows.size()};
    table.add("run", Shown::always, [rows](std::size_t row) { return rows[row]; });
    table.add("id", Shown::always,
              [this, rows](std::size_t row) { return std::string_view(ids_[rows[row]]); });
    for (const KeyColumn& column : parameters_) {
      table.add(column.key, Shown::always,
                [&column, rows](std::size_t row) { return cell_of(column, rows[row]); });
    }
    return table;
  }

 private:
  std::vector<std::string> ids_;
  std::vector<KeyColumn> parameters_;
};

void export_runs(const Results& results, std::span<const std::size_t> rows, TableWriter& writer) {
  const RunColumns runs(results, true);
  Table table = runs.table(rows);
  table.add("status", Shown::always, [rows, statuses = results.statuses()](std::size_t row) {
    return status_names[static_cast<std::size_t>(statuses[rows[row]])];
  });
  table.add("message", Shown::always, [rows, messages = results.messages()](std::size_t row) {
    return cell_of(messages, rows[row]);
  });
  for (const Metric& metric : results.metrics()) {
    table.add(metric.name, Shown::always,
              [rows, values = results.metric(metric.name)](auto row) { return values[rows[row]]; });
  }
  writer.write(table);
}

void export_trajectories(const Results& results, std::span<const std::size_t> rows,
                         TableWriter& writer) {
  const RunColumns runs(results, false);
  const auto& names = results.trajectory_names();
  const auto& epochs = results.epochs();
  for (const auto piece : pieces_of(results, rows)) {
    std::vector<std::vector<double>> values;
    values.reserve(names.size());
    for (const std::string& name : names) {
      values.push_back(results.trajectory(name, piece));
    }
    std::vector<std::size_t> run_of;
    std::vector<std::size_t> place_of;
    for (std::size_t place = 0; place < piece.size() * epochs.size(); ++place) {
      if (std::any_of(values.begin(), values.end(),
                      [&](const auto& metric) { return !std::isnan(metric[place]); })) {
        run_of.push_back(piece[place / epochs.size()]);
        place_of.push_back(place);
      }
    }
    Table table = runs.table(run_of);
    table.add("epoch", Shown::always, [&](std::size_t row) {
      return static_cast<std::size_t>(epochs[place_of[row] % epochs.size()]);
    });
    for (std::size_t metric = 0; metric < names.size(); ++metric) {
      table.add(names[metric], Shown::always,
                [&, metric](std::size_t row) { return values[metric][place_of[row]]; });
    }
    writer.write(table);
  }
}

void export_weights(const Results& results, std::span<const std::size_t> rows,
                    TableWriter& writer) {
  const auto ids = results.ids(rows.front(), rows.back() - rows.front() + 1);
  for (const std::size_t run : rows) {
    const auto weights = results.weights(run);
    const std::string_view id = ids[run - rows.front()];
    Table table{weights.size()};
    table.add("run", Shown::always, [&](std::size_t /*row*/) { return run; });
    table.add("id", Shown::always, [&](std::size_t /*row*/) { return id; });
    table.add("index", Shown::always, [](std::size_t row) { return row; });
    table.add("weight", Shown::always, [&](std::size_t row) { return weights[row]; });
    writer.write(table);
  }
}

void export_curves(const Results& results, const Question& question, TableWriter& writer) {
  const Study study(results, question);
  ScoreBook book(study);
  for (std::size_t setting = 0; setting < study.settings().size(); ++setting) {
    for (const std::string& metric : results.trajectory_names()) {
      const auto curve = learning_curve(study, book, metric, study.settings()[setting]);
      const std::vector settings(curve.size(), setting);
      Table table{curve.size()};
      for (const Axis& axis : study.axes()) {
        table.columns.push_back(axis_column(study, axis, settings));
      }
      table.add("metric", Shown::always, [&](auto /*row*/) { return std::string_view(metric); });
      table.add("epoch", Shown::always,
                [&](std::size_t row) { return static_cast<std::size_t>(curve[row].epoch); });
      table.add("median", Shown::always, [&](std::size_t row) { return curve[row].median; });
      table.add("q1", Shown::always, [&](std::size_t row) { return curve[row].q1; });
      table.add("q3", Shown::always, [&](std::size_t row) { return curve[row].q3; });
      writer.write(table);
    }
  }
}

}  // namespace

void write_export(const Results& results, const Question& question, ExportTable table,
                  const Sink& sink) {
  sink.say(partial_notice(results));
  TableWriter writer(sink);
  switch (table) {
    case ExportTable::runs:
      export_runs(results, question.rows, writer);
      break;
    case ExportTable::trajectories:
      export_trajectories(results, question.rows, writer);
      break;
    case ExportTable::weights:
      export_weights(results, question.rows, writer);
      break;
    case ExportTable::curves:
      if (results.trajectory_names().empty()) {
        throw InputError("these results have no trajectories");
      }
      export_curves(results, question, writer);
      break;
  }
  writer.finish();
}

}  // namespace trellis::analysis
