#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/monitoring.hpp"
#include "engine/scoring.hpp"

namespace trellis {

/// The rows that a measurement takes: all, or those of `train.measure_rows`.
enum class RowChoice { all, sample };

/// Measures a pack's runs. It changes nothing that they carry from step to step.
template <class T>
class Measurer {
 public:
  /// It refers to all its arguments, and the model refers to it.
  Measurer(const Method& method, const MetricRows& rows, const Pack<T>& pack, Model<T>& model,
           Optimizer<T>& optimizer, PackState<T>& state, Stopwatch& stopwatch)
      : method_(method),
        pack_(pack),
        model_(model),
        optimizer_(optimizer),
        state_(state),
        rows_(rows),
        values_(rows_.end * pack.width()),
        scoring_(method.instruments, pack, row(rows_.scores), stopwatch) {
    model.score_with(scoring_);
    if (!method.instruments.monitors.empty()) {
      monitoring_.emplace(method, pack, model, state);
    }
    for (std::size_t split = 0; split < splits.size(); ++split) {
      all_[split] = sample_[split] = {.count = pack.sizes.rows[split]};
      const std::size_t most = method.instruments.measure_rows;
      if (method.model.is_supervised && most > 0 && most < all_[split].count) {
        draw_sample(split, most);
      }
    }
  }
  Measurer(const Measurer&) = delete;
  Measurer& operator=(const Measurer&) = delete;

  [[nodiscard]] bool has_sample() const { return has_sample_; }
  /// A row of `Method::rows`, as [lane].
  [[nodiscard]] double* row(std::size_t index) { return values_.data() + index * pack_.width(); }

  /// Fills the rows up to the engine's own. What costs time for each run is done only for `lanes`.
  void measure(std::int64_t epoch, std::int64_t step, RowChoice choice, LaneMask lanes) {
    const Batches& batches = choice == RowChoice::sample ? sample_ : all_;
    measure_model(batches, lanes);
    optimizer_.measure(state_.view(), epoch, row(rows_.optimizer));
    if (monitoring_) {
      monitoring_->measure({epoch, step, batches[0], loss_factor(batches, 0)}, lanes,
                           row(rows_.monitors));
    }
  }

  /// The watched metric on all rows, as [lane].
  const double* watched(std::int64_t epoch, std::int64_t step, LaneMask lanes) {
    const Watch& watch = method_.watch;
    if (watch.is_loss) {
      std::copy_n(loss_on(*watch.metric.split), pack_.width(), watched_loss_.begin());
      return watched_loss_.data();
    }
    if (watch.row >= rows_.monitors) {
      monitoring_->measure({epoch, step, all_[0]}, lanes, row(rows_.monitors),
                           method_.instruments.source_of(watch.metric.name));
    } else if (watch.row >= rows_.scores) {
      Batches only{};
      const auto split = static_cast<std::size_t>(*watch.metric.split);
      only[split] = all_[split];
      measure_model(only, lanes);
    } else {
      measure(epoch, step, RowChoice::all, 0);
    }
    return row(watch.row);
  }

  const T* loss_on(Split split) {
    model_.template find<Losses<T>>()->measured_loss(state_.view().weights, split, loss_.data());
    return loss_.data();
  }

  /// As of the last `measure`.
  void append_history(std::size_t lane, std::vector<double>& history) {
    monitoring_->append_history(lane, history);
  }

 private:
  using Batches = std::array<Batch, splits.size()>;

  /// Every run takes the same places of its split.
  void draw_sample(std::size_t split, std::size_t count) {
    const std::size_t rows = all_[split].count;
    std::vector<std::uint32_t>& order = orders_[split];
    order.resize(rows * pack_.width());
    Random(0, Stream::analysis, split).permute({order.data(), rows});
    std::sort(order.begin(), order.begin() + count);
    for (std::size_t lane = 1; lane < pack_.width(); ++lane) {
      std::copy_n(order.begin(), count, order.begin() + lane * rows);
    }
    sample_[split] = {0, count, order.data()};
    has_sample_ = true;
    is_loss_a_sum_ = pack_.template chosen<LossPlugin>("train.loss").reduction == Reduction::sum;
  }

  [[nodiscard]] double loss_factor(const Batches& batches, std::size_t split) const {
    return is_loss_a_sum_ && batches[split].order != nullptr
               ? static_cast<double>(all_[split].count) / batches[split].count
               : 1;
  }

  void measure_model(const Batches& batches, LaneMask lanes) {
    scoring_.batches = batches;
    scoring_.lanes = lanes;
    model_.measure(state_.view(), row(0));
    for (std::size_t split = 0, index = 0; is_loss_a_sum_ && split < splits.size(); ++split) {
      if (all_[split].count > 0) {
        std::for_each_n(row(index++), pack_.width(),
                        [factor = loss_factor(batches, split)](double& loss) { loss *= factor; });
      }
    }
    round(0, rows_.optimizer);
    round(rows_.scores, rows_.monitors);
  }

  void round(std::size_t first, std::size_t end) {
    std::transform(row(first), row(end), row(first),
                   [](double value) { return static_cast<T>(value); });
  }

  const Method& method_;
  const Pack<T>& pack_;
  Model<T>& model_;
  Optimizer<T>& optimizer_;
  PackState<T>& state_;
  const MetricRows& rows_;
  /// [row][lane]
  std::vector<double> values_;
  Scoring<T> scoring_;
  std::optional<Monitoring<T>> monitoring_;
  std::array<T, most_lanes> loss_{};
  std::array<double, most_lanes> watched_loss_{};

  Batches all_;
  Batches sample_;
  std::array<std::vector<std::uint32_t>, splits.size()> orders_;
  bool has_sample_ = false;
  bool is_loss_a_sum_ = false;
};

}  // namespace trellis
