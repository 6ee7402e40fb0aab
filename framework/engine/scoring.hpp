#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "engine/instruments.hpp"
#include "engine/run_predictions.hpp"
#include "engine/stopwatch.hpp"

namespace trellis {

/// Measures the metric plugins of a pack on the outputs that its model shows.
template <class T>
class Scoring final : public Scorer<T> {
 public:
  /// It writes to `values`, as [split with rows][metric][lane], and refers to all its arguments.
  Scoring(const Instruments& instruments, const Pack<T>& pack, double* values, Stopwatch& stopwatch)
      : calls_(instruments.metrics),
        pack_(pack),
        values_(values),
        stopwatch_(stopwatch),
        row_size_(pack.schema->outputs_per_position() * pack.width()) {
    for (const InstrumentCall& call : calls_) {
      sums_.push_back(call.metric().create(pack, call.arguments));
      functions_.push_back(call.metric().bind(call.arguments));
    }
    if (std::ranges::any_of(sums_, std::logical_not())) {
      predictions_.emplace(pack, instruments.positive);
      const std::size_t size = std::ranges::max(pack.sizes.rows) * pack.schema->outputs;
      outputs_.reserve(size * pack.width());
      targets_.reserve(size * pack.width());
    }
  }

  void take(Loss<T>& loss, T* outputs, const T* targets, std::size_t first,
            std::size_t count) override {
    if (predictions_ && lanes != 0) {
      std::copy_n(outputs, count * row_size_, &outputs_[first * row_size_]);
      std::copy_n(targets, count * row_size_, &targets_[first * row_size_]);
    }
    if (pack_.schema->task == Task::regression) {
      loss.predict(outputs, count);
    }
    for (const auto& sum : sums_) {
      if (sum) {
        sum->take(outputs, targets, first, count);
      }
    }
  }

  void finish(Split split, bool has_found_gradient) override {
    if (has_found_gradient) {
      stopwatch_.count_as_training();
    }
    const auto index = static_cast<std::size_t>(split);
    const std::size_t rows = this->batches[index].count * pack_.schema->positions;
    const std::size_t earlier =
        index - std::count(pack_.sizes.rows.begin(), pack_.sizes.rows.begin() + index, 0);
    double* const values = values_ + earlier * calls_.size() * pack_.width();
    for (std::size_t metric = 0; metric < sums_.size(); ++metric) {
      if (sums_[metric]) {
        sums_[metric]->report(rows, values + metric * pack_.width());
      }
    }
    for_each_lane(predictions_ ? lanes : 0, [&](std::size_t lane) { judge(lane, rows, values); });
  }

  /// Those for which the metrics that take one run at a time are wanted.
  LaneMask lanes = 0;

 private:
  /// Outputs that are not finite get the worst value, as NaN would mean "undefined".
  void judge(std::size_t lane, std::size_t rows, double* values) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const bool is_finite = predictions_->take(&outputs_[lane], &targets_[lane], rows, pack_.width(),
                                              pack_.lanes[lane].data->target_scaling);
    for (std::size_t metric = 0; metric < sums_.size(); ++metric) {
      if (const MetricPlugin& plugin = calls_[metric].metric(); !sums_[metric]) {
        values[metric * pack_.width() + lane] =
            is_finite                        ? functions_[metric](predictions_->of(plugin.judges))
            : plugin.better == Better::lower ? infinity
                                             : -infinity;
      }
    }
  }

  const std::vector<InstrumentCall>& calls_;
  const Pack<T>& pack_;
  double* values_;
  Stopwatch& stopwatch_;
  std::size_t row_size_;
  /// Each metric has one of these two.
  std::vector<std::unique_ptr<RowSum<T>>> sums_;
  std::vector<MetricPlugin::Function> functions_;
  /// These three serve the functions.
  std::optional<RunPredictions> predictions_;
  Buffer<T> outputs_;
  Buffer<T> targets_;
};

}  // namespace trellis
