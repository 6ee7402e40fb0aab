#pragma once

#include <algorithm>

#include <trellis/interface/loss.hpp>
#include <trellis/lanes.hpp>
#include <trellis/sample.hpp>
#include <trellis/supervision.hpp>

namespace trellis {

/// Measures a supervised model's accuracy and root mean square error, where they apply.
template <class T>
class Scorer {
 public:
  explicit Scorer(const Pack<T>& pack)
      : width_(pack.width()),
        outputs_(pack.schema->outputs),
        most_rows_(std::ranges::max(pack.sizes.rows) * pack.schema->positions),
        scores_(*pack.schema),
        walk_(width_, outputs_),
        units_(outputs_ * stride()),
        threshold_(stride()) {
    const auto& two = pack.schema->two_values;
    for (std::size_t lane = 0; lane < stride() && pack.lanes[0].data; ++lane) {
      const Scaling& scaling = pack.lanes[lane % width_].data->target_scaling;
      for (std::size_t output = 0; output < outputs_; ++output) {
        units_[output * stride() + lane] = scaling.scale.empty() ? 1 : scaling.scale[output];
      }
      threshold_[lane] = two.empty() ? 0 : scaling.apply(0, (two[0] + two[1]) / 2);
    }
  }

  /// Takes in the `count` rows from `first` on, and may overwrite their `outputs`.
  [[gnu::noinline]] TRELLIS_KERNEL void score(Loss<T>& loss, T* outputs, const T* targets,
                                              std::size_t first, std::size_t count) {
    if (scores_.has_rmse) {
      loss.predict(outputs, count);
      T* const squares = squares_.reserve(most_rows_ * width_) + first * width_;
      walk_(outputs, targets, nullptr, count,
            [squares, units = units_.data(), stride = stride()](
                const Sample<T>& sample, std::size_t lane, std::size_t place) {
              squared_error(sample, units + lane, stride).store(squares + place);
            });
    }
    if (scores_.has_accuracy) {
      T* const hits = hits_.reserve(most_rows_ * width_) + first * width_;
      walk_(outputs, targets, nullptr, count,
            [hits, threshold = threshold_.data()](const Sample<T>& sample, std::size_t lane,
                                                  std::size_t place) {
              hit(sample, V::load(threshold + lane)).store(hits + place);
            });
    }
  }

  /// Writes the scores of the `rows` taken in as [metric][lane], and returns their end.
  double* report(std::size_t rows, double* metrics) const {
    using Wide = Vec<double>;
    const auto add = [&](const Buffer<T>& of_rows, auto finish) {
      std::array<T, most_lanes> sums;
      sum_by_lane(of_rows.data(), rows, width_, T{1}, sums.data());
      std::copy_n(sums.begin(), width_, metrics);
      if (width_ == 1) {
        finish(Wide(*metrics)).store_first(metrics, 1);
      }
      for (std::size_t lane = 0; lane + Wide::size <= width_; lane += Wide::size) {
        finish(Wide::load(metrics + lane)).store(metrics + lane);
      }
      metrics += width_;
    };
    if (scores_.has_accuracy) {
      add(hits_, [&](const Wide& count) { return count / rows; });
    }
    if (scores_.has_rmse) {
      add(squares_, [&](const Wide& sum) { return sqrt(sum / (rows * outputs_)); });
    }
    return metrics;
  }

 private:
  using V = Vec<T>;

  /// A lone run's numbers fill a vector.
  [[nodiscard]] std::size_t stride() const { return std::max(width_, V::size); }

  static V squared_error(const Sample<T>& sample, const T* units, std::size_t stride) {
    V sum = 0;
    for (std::size_t index = 0; index < sample.size; ++index) {
      sum +=
          square(V::load(units + index * stride) * (sample.output(index) - sample.target(index)));
    }
    return sum;
  }

  static V hit(const Sample<T>& sample, const V& threshold) {
    V best = sample.output(0);
    V target = sample.target(0);
    if (sample.size == 1) {
      return select(target >= threshold, select(best >= threshold, 1, 0),
                    select(best < threshold, 1, 0));
    }
    for (std::size_t index = 1; index < sample.size; ++index) {
      target = select(sample.output(index) > best, sample.target(index), target);
      best = max(sample.output(index), best);
    }
    return select(target > 0.5 && !is_nan(best), 1, 0);
  }

  std::size_t width_;
  std::size_t outputs_;
  std::size_t most_rows_;
  Scores scores_;
  SampleWalk<T> walk_;
  /// What turns each output's error into the target's own units.
  Buffer<T> units_;
  Buffer<T> threshold_;
  /// Per row: whether it is classified rightly, and its squared error.
  Buffer<T> hits_;
  Buffer<T> squares_;
};

}  // namespace trellis
