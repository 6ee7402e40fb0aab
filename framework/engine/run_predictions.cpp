#include "engine/run_predictions.hpp"

#include <algorithm>
#include <cmath>

namespace trellis {

RunPredictions::RunPredictions(const Problem& problem, std::optional<std::size_t> positive_class)
    : schema_(*problem.schema),
      lane_{problem.settings, 0, std::make_shared<const Data<double>>()},
      classes_{.positive = positive_class} {
  schema_.outputs = schema_.outputs_per_position();
  Pack<double> pack{problem, {&lane_, 1}};
  pack.schema = &schema_;
  pack.real_bytes = sizeof(double);
  loss_ = pack.chosen<LossPlugin>("train.loss").create(pack.under("train.loss"));
}

void RunPredictions::take_targets(const Data<double>& data, Split split) {
  const Samples<double>& samples = data.samples[static_cast<std::size_t>(split)];
  const std::size_t rows = samples.rows * schema_.positions;
  const double* targets = samples.targets.data();
  std::vector<double> one_hot(schema_.has_class_indices ? rows * schema_.outputs : 0);
  if (!one_hot.empty()) {
    for (std::size_t row = 0; row < rows; ++row) {
      one_hot[row * schema_.outputs + static_cast<std::size_t>(targets[row])] = 1;
    }
    targets = one_hot.data();
  }
  take(targets, targets, rows, 1, data.target_scaling);
}

bool RunPredictions::convert(std::size_t rows, const Scaling& scaling) {
  const std::size_t columns = schema_.outputs;
  const std::span outputs(outputs_.data(), targets_.size());
  if (!std::ranges::all_of(outputs, [](double output) { return std::isfinite(output); })) {
    return false;
  }
  if (schema_.task == Task::classification) {
    find_classes(rows);  // from the logits, as the accuracy does
  }
  loss_->predict(outputs.data(), rows);
  for (std::size_t at = 0; !scaling.offset.empty() && at < outputs.size();) {
    for (std::size_t column = 0; column < columns; ++column, ++at) {
      outputs[at] = scaling.undo(column, outputs[at]);
      targets_[at] = scaling.undo(column, targets_[at]);
    }
  }
  numbers_ = {rows, columns, outputs, targets_};
  classes_ = {rows, columns, outputs, targets_, actual_, predicted_, classes_.positive};
  if (!schema_.two_values.empty()) {
    split_two_values();
    classes_ = {rows, 2, paired_outputs_, paired_targets_, actual_, predicted_, classes_.positive};
  }
  return true;
}

void RunPredictions::find_classes(std::size_t rows) {
  const std::size_t columns = schema_.outputs;
  const auto highest = [&](const double* row) {
    return std::max_element(row, row + columns) - row;
  };
  actual_.resize(rows);
  predicted_.resize(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    actual_[row] = highest(&targets_[row * columns]);
    predicted_[row] = highest(&outputs_[row * columns]);
  }
}

void RunPredictions::split_two_values() {
  const double low = schema_.two_values[0];
  const double high = schema_.two_values[1];
  const std::size_t rows = targets_.size();
  actual_.resize(rows);
  predicted_.resize(rows);
  paired_outputs_.resize(2 * rows);
  paired_targets_.assign(2 * rows, 0);
  for (std::size_t row = 0; row < rows; ++row) {
    actual_[row] = targets_[row] >= (low + high) / 2 ? 1 : 0;
    predicted_[row] = outputs_[row] >= (low + high) / 2 ? 1 : 0;
    paired_outputs_[2 * row] = (high - outputs_[row]) / (high - low);
    paired_outputs_[2 * row + 1] = (outputs_[row] - low) / (high - low);
    paired_targets_[2 * row + actual_[row]] = 1;
  }
}

}  // namespace trellis
