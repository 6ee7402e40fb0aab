#include "runner/split_prediction.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "data/encoded_rows.hpp"
#include "data/history.hpp"

namespace trellis::runner {

using namespace analysis;

namespace {

/// Calls `take(index in rows, outputs)` with the network's answer for each of `rows`.
void answer_rows(const StoredNetwork& network, const SplitDataset& source, Split split,
                 const Registry& registry, const auto& take) {
  const Schema& schema = network.schema;
  const SplitRule& rule = source.rule;
  std::vector<std::uint32_t> starts = source.partition.rows[static_cast<std::size_t>(split)];
  for (std::uint32_t& row : starts) {
    row = rule.history > 0 ? window_start(row, rule) : row;
  }
  EncodedRows features(schema.features, source.partition.source(*source.data, split));
  const std::size_t block = rows_per_block(schema);
  for (std::size_t first = 0; first < starts.size(); first += block) {
    const auto some = std::span(starts).subspan(first, std::min(block, starts.size() - first));
    const auto inputs =
        features.gather<double>(some, {}, {}, std::max<std::size_t>(rule.history, 1));
    const auto outputs = predict(network, inputs, registry);
    for (std::size_t index = 0; index < some.size(); ++index) {
      take(first + index, &outputs[index * schema.outputs]);
    }
  }
}

}  // namespace

SplitPrediction::SplitPrediction(const Results& results, const Panel& panel,
                                 const Registry& registry, Split split, bool has_spread)
    : results_(&results) {
  const DataCache data(registry);
  const auto index = static_cast<std::size_t>(split);
  const StoredNetwork first = results.network(panel.rows.front());
  schema_ = first.schema;
  warnings_ = changed_plugins(results, first.settings, registry);
  const auto facts = data.facts(first.settings);
  if (facts->content_hash != results.data_hash(panel.rows.front())) {
    throw InputError("the data has changed since the run, so its rows are no longer known");
  }
  if (has_spread && facts->sampling.generates_rows && !first.settings.has("dataset.seed")) {
    throw InputError("--spread: each seed generates its own rows, so no row has several answers");
  }

  // Where runs are pooled, each of the data's rows to the place of its answer.
  std::map<std::uint32_t, std::size_t> places;
  for (const std::size_t run : panel.rows) {
    const SplitDataset source = data.split(results.settings(run), results.seed(run));
    for (const std::uint32_t row : source.partition.rows[index]) {
      if (has_spread) {
        places[row];
      } else {
        runs_.push_back(run);
        add_row(source, split, row);
      }
    }
  }
  const SplitDataset any = data.split(first.settings, first.seed);
  for (auto& [row, place] : places) {
    place = file_rows_.size();
    add_row(any, split, row);
  }
  if (file_rows_.empty()) {
    throw InputError(fmt::format("these runs have no {} rows", split_names[index]));
  }

  answers_ = {schema_, file_rows_.size(), has_spread};
  std::size_t next = 0;
  for (const std::size_t run : panel.rows) {
    const StoredNetwork network = results.network(run);
    const SplitDataset source = data.split(network.settings, network.seed);
    answer_rows(network, source, split, registry, [&](std::size_t at, const double* outputs) {
      answers_.add(has_spread ? places.at(source.partition.rows[index][at]) : next++, outputs);
    });
  }
  answers_.finish();
}

void SplitPrediction::add_row(const SplitDataset& source, Split split, std::uint32_t row) {
  const Dataset& data = *source.data;
  const Rows& rows = source.partition.source(data, split);
  file_rows_.push_back(rows.file_rows.empty() ? row : rows.file_rows[row]);
  const std::size_t width = schema_.positions * schema_.targets.size();
  const auto append = [&](const double* targets) {
    targets_.insert(targets_.end(), targets, targets + width);
  };
  if (!data.targets_are_inputs) {
    append(&rows.targets[row * width]);
  } else if (rows.bytes) {
    append(EncodedRows(schema_.features, rows).row(row));
  } else {
    std::vector<double> room(width);
    append(rows.features_of(row, room));
  }
}

OutputTable SplitPrediction::table() const {
  const std::size_t positions = schema_.positions;
  OutputTable table{file_rows_.size() * positions};
  answers_.add_columns(table);
  const auto answers = std::ssize(table.columns);
  const auto add = [&](const std::string& name, auto of_answer) {
    table.add(unused_name(name, "_", table),
              [=](std::size_t row) { return Cell(of_answer(row / positions)); });
  };
  if (!runs_.empty()) {
    auto ids = std::make_shared<std::map<std::size_t, std::string>>();
    for (const std::size_t run : runs_) {
      if (!ids->contains(run)) {
        (*ids)[run] = results_->id(run);
      }
    }
    add("id", [this, ids](std::size_t at) { return std::string_view(ids->at(runs_[at])); });
    for (const std::string& key : results_->parameter_keys()) {
      if (is_replicate(results_->role(key))) {
        add(key, [this, column = std::make_shared<KeyColumn>(results_->parameter(key))](
                     std::size_t at) { return cell_of(*column, runs_[at]); });
      }
    }
  }
  add("row", [this](std::size_t at) { return file_rows_[at] + 1; });
  if (positions > 1) {
    table.add("position", [positions](std::size_t row) { return row % positions + 1; });
  }
  if (runs_.empty()) {
    add("runs", [this](std::size_t at) { return answers_.networks(at); });
  }
  add_actual_targets(table);
  std::ranges::rotate(table.columns, table.columns.begin() + answers);
  return table;
}

void SplitPrediction::add_actual_targets(OutputTable& table) const {
  const std::size_t width = schema_.targets.size();
  for (const double* first = targets_.data(); const Column& target : schema_.targets) {
    table.add(unused_name(target.name + ".actual", "_", table),
              [&target, place = first++, width](std::size_t row) -> Cell {
                const double value = place[row * width];
                if (target.categories.empty() || std::isnan(value)) {
                  return value;
                }
                return value == no_category
                           ? std::string_view()
                           : std::string_view(target.categories[static_cast<std::size_t>(value)]);
              });
  }
}

}  // namespace trellis::runner
