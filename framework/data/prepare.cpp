#include "data/prepare.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "data/fitting.hpp"
#include "data/history.hpp"
#include "data/stratify.hpp"

namespace trellis {
namespace {

/// The targets of all rows, a share of the training rows having another class than their own.
std::vector<double> noisy_targets(const Dataset& data, RowNumbers rows, double share,
                                  std::uint64_t seed) {
  std::vector<double> targets = data.rows.targets;
  const std::size_t classes = count_classes(data.schema);
  std::vector<std::uint32_t> order(rows.size());
  Random random(seed, Stream::split, 1);
  random.permute(order);
  order.resize(std::llround(share * rows.size()));
  for (const std::uint32_t index : order) {
    const std::uint32_t row = rows[index];
    const std::size_t label = (class_of(data, row) + 1 + random.below(classes - 1)) % classes;
    targets[row] = data.schema.two_values.empty() ? label : data.schema.two_values[label];
  }
  return targets;
}

/// Targets of 0 and 1, or of -1 and 1, are labels that a squashed output aims at.
bool has_scalable_targets(const Schema& schema) {
  const auto& two = schema.two_values;
  const bool are_labels = !two.empty() && two[1] == 1 && (two[0] == 0 || two[0] == -1);
  return schema.task == Task::regression && !are_labels;
}

std::vector<double> repeated(const std::vector<double>& values, std::size_t times) {
  std::vector<double> all;
  for (std::size_t time = 0; time < times; ++time) {
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

/// In a series, each row counts once, and a column is treated alike at every step of a sample.
template <class T>
void fit_inputs(EncodedRows inputs, const Dataset& data, std::span<const WantedSplit> wanted,
                std::span<const RowPartition> partitions, std::span<Data<T>> results) {
  std::vector<std::vector<std::uint32_t>> covered(wanted.size());
  std::map<Scale, std::pair<std::vector<std::size_t>, std::vector<FittedRows>>> to_scale;
  const auto steps = [&](std::size_t run) {
    return std::max<std::size_t>(wanted[run].rule.history, 1);
  };
  for (std::size_t run = 0; run < wanted.size(); ++run) {
    const SplitRule& rule = wanted[run].rule;
    Data<T>& result = results[run];
    RowNumbers rows = partitions[run].rows[0];
    if (rule.history > 0) {
      rows = covered[run] = rows_in_windows(rows, rule);
    }
    const std::optional<InputScaling>& kept = rule.kept_scaling;
    if (kept && !kept->fill.empty()) {
      result.input_fill = kept->fill;
    } else if (data.fills_missing) {
      result.input_fill = repeated(fit_fill(inputs, rows), steps(run));
    }
    if (kept && !rule.holds_tokens) {
      result.input_scaling = {kept->offset, kept->scale};
    } else if (rule.scale != Scale::none && !rule.holds_tokens) {
      to_scale[rule.scale].first.push_back(run);
      to_scale[rule.scale].second.push_back({rows, result.input_fill});
    }
  }
  for (const auto& [scale, alike] : to_scale) {
    for (auto run = alike.first.begin();
         const Scaling& own : fit_scalings(inputs, alike.second, scale)) {
      results[*run].input_scaling = {repeated(own.offset, steps(*run)),
                                     repeated(own.scale, steps(*run))};
      ++run;
    }
  }
}

/// For `Data::copy_inputs`.
template <class T>
auto copier_of_shared_inputs() {
  return [done = std::make_shared<std::array<std::once_flag, 3>>()](const Data<T>& data,
                                                                    std::size_t split) {
    std::call_once((*done)[split], [&] {
      const SharedInputs& shared = data.shared_inputs[split];
      const std::vector<Column> columns(shared.row_size);
      data.samples[split].inputs =
          EncodedRows(columns, shared.table->data())
              .gather<T>(shared.first_rows, data.input_fill, data.input_scaling, shared.steps);
    });
  };
}

EncodedRows inputs_of(const Dataset& data, const Rows& rows, EncodedTables* tables) {
  return tables != nullptr ? EncodedRows(data.schema.features, tables->of(data, rows)->data(), true)
                           : EncodedRows(data.schema.features, rows);
}

/// All but what `fit_inputs` has done.
template <class T>
void gather_splits(const Dataset& data, const WantedSplit& wanted, RowPartition split,
                   EncodedTables* tables, Data<T>& result) {
  const Schema& schema = data.schema;
  const auto& [rule, seed] = wanted;
  const std::vector<double> noisy = rule.label_noise > 0
                                        ? noisy_targets(data, split.rows[0], rule.label_noise, seed)
                                        : std::vector<double>{};
  const std::vector<Column> indices(schema.positions);  // as plain numbers, not one-hot
  const std::size_t steps = std::max<std::size_t>(rule.history, 1);
  result.holds_tokens = rule.holds_tokens;
  for (std::size_t index = 0; index < splits.size(); ++index) {
    std::vector<std::uint32_t>& rows = split.rows[index];
    const bool trains = splits[index] == Split::train;
    const Rows& from = split.source(data, splits[index]);
    EncodedRows inputs = inputs_of(data, from, tables);
    EncodedRows targets =
        data.targets_are_inputs
            ? inputs
            : EncodedRows(schema.has_class_indices ? indices : schema.targets,
                          trains && !noisy.empty() ? noisy.data() : from.targets.data());
    const auto target_fill = data.targets_are_inputs ? result.input_fill : std::vector<double>{};
    if (trains && rule.scale != Scale::none && has_scalable_targets(schema)) {
      result.target_scaling = fit_scalings(targets, {{{rows, target_fill}}}, rule.scale)[0];
    }
    Samples<T>& samples = result.samples[index];
    samples.rows = rows.size();
    samples.targets = targets.gather<T>(rows, target_fill, result.target_scaling);
    if (rule.history > 0) {
      result.last_value_scores.push_back(last_value_score(data, from, rows, rule));
      std::ranges::transform(rows, rows.begin(), [&](auto row) { return window_start(row, rule); });
    }
    if (tables != nullptr) {
      result.shared_inputs[index] = {tables->of(data, from), inputs.width(), steps,
                                     std::move(rows)};
    } else {
      samples.inputs = inputs.gather<T>(rows, result.input_fill, result.input_scaling, steps);
    }
  }
  if (tables != nullptr) {
    result.copy_inputs = copier_of_shared_inputs<T>();
  }
}

}  // namespace

template <class T>
std::vector<Data<T>> prepare_data(const Dataset& data, std::span<const WantedSplit> wanted,
                                  EncodedTables* tables) {
  std::vector<RowPartition> partitions;
  partitions.reserve(wanted.size());
  for (const auto& [rule, seed] : wanted) {
    partitions.push_back(partition(data, rule, seed));
  }
  std::vector<Data<T>> results(wanted.size());
  fit_inputs<T>(inputs_of(data, data.rows, tables), data, wanted, partitions, results);
  for (std::size_t run = 0; run < wanted.size(); ++run) {
    gather_splits(data, wanted[run], std::move(partitions[run]), tables, results[run]);
  }
  return results;
}

template std::vector<Data<float>> prepare_data(const Dataset&, std::span<const WantedSplit>,
                                               EncodedTables*);
template std::vector<Data<double>> prepare_data(const Dataset&, std::span<const WantedSplit>,
                                                EncodedTables*);

}  // namespace trellis
