// Class weights w and label smoothing ε, as in torch.nn.CrossEntropyLoss. A sample of class y, of C
// classes, has the loss Σ_c m_c (-ln p_c), with the masses m_c = w_c ((1 - ε) [c = y] + ε / C), and
// a batch's sum is divided by Σ w_y. That loss is Σ m times the plain loss for the targets m / Σ m,
// so the loss's plugin needs to know of neither.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include <trellis/interface/loss.hpp>
#include <trellis/lanes.hpp>
#include <trellis/objective.hpp>
#include <trellis/sample.hpp>

namespace trellis {

template <class T>
class LossShaping {
 public:
  /// To `pack`, each position of a sample is a row of its own.
  LossShaping(const Pack<T>& pack, Reduction reduction)
      : width_(pack.width()),
        stride_(std::max(width_, V::size)),
        outputs_(pack.schema->outputs),
        classes_(std::max<std::size_t>(outputs_, 2)),
        normalises_(has_class_weights(pack.settings) && reduction != Reduction::sum),
        walk_(width_, outputs_),
        smoothing_(pack.per_lane("train.loss.label_smoothing")),
        weights_(classes_ * stride_),
        thresholds_(stride_),
        norms_(stride_) {
    std::vector<double> weights;
    for (std::size_t lane = 0; lane < stride_; ++lane) {
      const Data<T>& data = *pack.lanes[lane % width_].data;
      if (const auto& two = pack.schema->two_values; !two.empty()) {
        thresholds_[lane] = data.target_scaling.apply(0, (two[0] + two[1]) / 2);
      }
      if (lane == 0 || &data != pack.lanes[(lane - 1) % width_].data.get()) {
        weights = class_weights(pack, data, thresholds_[lane]);
      }
      for (std::size_t index = 0; index < classes_; ++index) {
        weights_[index * stride_ + lane] = static_cast<T>(weights[index]);
      }
      norms_[lane] = 1;
    }
  }

  /// Whether `weigh` must see a whole batch before any of it is evaluated.
  [[nodiscard]] bool normalises() const { return normalises_; }

  /// Takes in the `count` rows from `first` on, of a batch that has `rows`.
  TRELLIS_KERNEL void weigh(const T* targets, std::size_t first, std::size_t count,
                            std::size_t rows) {
    T* const row_weights = row_weights_.reserve(rows * width_);
    walk_(targets, targets, nullptr, count,
          [&](const Sample<T>& sample, std::size_t lane, std::size_t place) {
            V own = 0;
            for (std::size_t index = 0; index < classes_; ++index) {
              own = fma(is_of_class(sample, index, lane), weight(index, lane), own);
            }
            own.store(row_weights + first * width_ + place);
          });
    if (first + count == rows) {
      std::array<T, most_lanes> sums;
      sum_by_lane(row_weights, rows, width_, T{1}, sums.data());
      for (std::size_t lane = 0; lane < stride_; ++lane) {
        // A batch whose classes all weigh nothing teaches nothing.
        norms_[lane] = sums[lane % width_] > 0 ? static_cast<T>(rows) / sums[lane % width_] : 0;
      }
    }
  }

  /// As `loss.evaluate`.
  [[gnu::noinline]] TRELLIS_KERNEL void evaluate(Loss<T>& loss, const T* outputs, const T* targets,
                                                 std::size_t count, T scale, T* losses, T* slopes) {
    T* const soft = soft_targets_.reserve(count * outputs_ * width_);
    T* const factors = factors_.reserve(count * width_);
    walk_(targets, targets, soft, count,
          [&](const Sample<T>& sample, std::size_t lane, std::size_t place) {
            (soften(sample, lane) * V::load(&norms_[lane])).store(factors + place);
          });
    loss.evaluate(outputs, soft, count, scale, losses, slopes);
    for (std::size_t place = 0; place < count * width_; place += V::size) {
      (V::load(losses + place) * V::load(factors + place)).store(losses + place);
    }
    if (slopes != nullptr) {
      walk_(slopes, slopes, slopes, count,
            [&](const Sample<T>& sample, std::size_t /*lane*/, std::size_t place) {
              for (std::size_t index = 0; index < sample.size; ++index) {
                sample.set_result(index, sample.output(index) * V::load(factors + place));
              }
            });
    }
  }

 private:
  using V = Vec<T>;

  [[nodiscard]] V weight(std::size_t index, std::size_t lane) const {
    return V::load(&weights_[index * stride_ + lane]);
  }

  /// 1 or 0. A single output has two classes: its low and its high value.
  [[nodiscard]] V is_of_class(const Sample<T>& sample, std::size_t index, std::size_t lane) const {
    if (sample.size > 1) {
      return sample.target(index);
    }
    const V high(static_cast<T>(index));
    return select(sample.target(0) >= V::load(&thresholds_[lane]), high, 1 - high);
  }

  /// Sets the results to m / Σ m, and returns Σ m.
  [[nodiscard]] V soften(const Sample<T>& sample, std::size_t lane) const {
    const V smoothing = V::load(&smoothing_[lane]);
    const V spread = smoothing / static_cast<T>(classes_);
    const auto mass = [&](std::size_t index) {
      return weight(index, lane) * fma(1 - smoothing, is_of_class(sample, index, lane), spread);
    };
    V total = 0;
    for (std::size_t index = 0; index < classes_; ++index) {
      total += mass(index);
    }
    for (std::size_t index = 0; index < sample.size; ++index) {
      const V share = mass(classes_ - sample.size + index) / total;
      sample.set_result(index, select(smoothing > 0 && total > 0, share, sample.target(index)));
    }
    return total;
  }

  [[nodiscard]] std::vector<double> class_weights(const Pack<T>& pack, const Data<T>& data,
                                                  T threshold) const {
    if (!has_class_weights(pack.settings)) {
      return std::vector<double>(classes_, 1);
    }
    if (!pack.settings.is("train.class_weight", "balanced")) {
      return pack.settings.numbers("train.class_weight");
    }
    const Samples<T>& train = data.samples[static_cast<std::size_t>(Split::train)];
    const std::size_t rows = train.rows * pack.schema->positions;
    std::vector<double> counts(classes_);
    for (std::size_t row = 0; row < rows; ++row) {
      if (pack.schema->has_class_indices) {
        ++counts[static_cast<std::size_t>(train.targets[row])];
      } else if (outputs_ == 1) {
        ++counts[train.targets[row] >= threshold ? 1 : 0];
      } else {
        const T* const one_hot = &train.targets[row * outputs_];
        ++counts[std::max_element(one_hot, one_hot + outputs_) - one_hot];
      }
    }
    // As scikit-learn's. A class without training rows has the weight of an average one.
    const double mean = static_cast<double>(rows) / (classes_ - std::ranges::count(counts, 0.0));
    std::ranges::transform(counts, counts.begin(),
                           [&](double count) { return count > 0 ? mean / count : 1; });
    return counts;
  }

  std::size_t width_;
  /// A lone run's numbers fill a vector.
  std::size_t stride_;
  std::size_t outputs_;
  std::size_t classes_;
  bool normalises_;
  SampleWalk<T> walk_;
  Buffer<T> smoothing_;
  /// [class][lane]
  Buffer<T> weights_;
  Buffer<T> thresholds_;
  /// Per lane, the batch's rows over the sum of their weights.
  Buffer<T> norms_;
  Buffer<T> row_weights_;
  Buffer<T> soft_targets_;
  Buffer<T> factors_;
};

}  // namespace trellis
