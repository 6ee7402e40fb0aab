#pragma once

#include <algorithm>
#include <cmath>

#include <trellis/feed.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/interface/model.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/lanes.hpp>
#include <trellis/sample.hpp>
#include <trellis/supervision.hpp>

namespace trellis {

/// The base of a model that maps inputs to outputs. Given `forward` and `backward` for a block of
/// samples, it supplies batches, the loss, the metrics, prediction and figures.
template <class T>
class SupervisedModel : public Model<T>, public Losses<T>, public Gradients<T> {
 public:
  using V = Vec<T>;

  static Parameters shared_parameters() { return supervised_parameters(); }

  void gradient(const T* weights, Batch rows, T* loss, T* gradient) override {
    const auto scale = static_cast<T>(loss_plugin_->scale(rows.count, outputs_));
    T* losses = losses_.reserve(rows.count * width_);
    for_each_block(Split::train, rows,
                   [&](const Block<T>& block, std::size_t first, std::size_t count) {
                     const T* outputs = forward(weights, block.inputs, count, true);
                     loss_->evaluate(outputs, block.targets, count, scale, losses + first * width_,
                                     deltas_.data());
                     backward(weights, block.inputs, deltas_.data(), count, first > 0, gradient);
                   });
    total(losses, rows.count, scale, loss);
  }

  void loss(const T* weights, Split split, T* loss) override {
    evaluate(weights, split, loss, [](T*, const T*, std::size_t, std::size_t) {});
  }

  void measure(const State<T>& state, double* metrics) override {
    std::array<T, most_lanes> values{};
    const auto report = [&](auto finish) {
      metrics = std::transform(values.begin(), values.begin() + width_, metrics, finish);
    };
    for (const Split split : splits) {
      const std::size_t rows = pack_.sizes[split];
      if (rows == 0) {
        continue;
      }
      T* hits = hits_.reserve(rows * width_);
      T* squares = squares_.reserve(rows * width_);
      evaluate(state.weights, split, values.data(),
               [&](T* outputs, const T* targets, std::size_t first, std::size_t count) {
                 score(outputs, targets, count, hits + first * width_, squares + first * width_);
               });
      report([](double loss) { return loss; });
      if (scores_.has_accuracy) {
        total(hits, rows, 1, values.data());
        report([&](double count) { return count / rows; });
      }
      if (scores_.has_rmse) {
        total(squares, rows, 1, values.data());
        report([&](double sum) { return std::sqrt(sum / (rows * outputs_)); });
      }
    }
  }

  std::vector<double> predict(const T* weights, std::span<const double> inputs) override {
    const std::size_t columns = pack_.schema->inputs;
    Buffer<T> block(block_ * columns);
    std::vector<double> predictions;
    for (std::size_t first = 0; first < inputs.size(); first += block.size()) {
      const std::size_t count = std::min(block_, (inputs.size() - first) / columns);
      std::copy_n(&inputs[first], count * columns, block.data());
      T* outputs = forward(weights, block.data(), count, false);
      loss_->predict(outputs, count);
      predictions.insert(predictions.end(), outputs, outputs + count * outputs_);
    }
    return predictions;
  }

  std::vector<Figure> figures(const T* weights, std::span<const Output> /*outputs*/) override {
    return supervised_figures(*pack_.schema, *pack_.lanes[0].data,
                              [&](auto inputs) { return this->predict(weights, inputs); });
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>>(this, name);
  }

 protected:
  /// `block` is the most samples that `forward` and `backward` are given at once.
  SupervisedModel(const Pack<T>& pack, std::size_t block)
      : pack_(pack),
        width_(pack.width()),
        outputs_(pack.schema->outputs),
        block_(block),
        feed_(pack),
        loss_plugin_(&pack.template chosen<LossPlugin>("train.loss")),
        loss_(loss_plugin_->create(pack.under("train.loss"))),
        scores_(*pack.schema),
        walk_(width_, outputs_),
        deltas_(block * outputs_ * width_),
        units_(outputs_ * width_),
        threshold_(width_) {
    const auto& two = pack.schema->two_values;
    for (std::size_t lane = 0; lane < width_ && pack.lanes[lane].data; ++lane) {
      const Scaling& scaling = pack.lanes[lane].data->target_scaling;
      for (std::size_t output = 0; output < outputs_; ++output) {
        units_[output * width_ + lane] = scaling.scale.empty() ? 1 : scaling.scale[output];
      }
      threshold_[lane] = two.empty() ? 0 : scaling.apply(0, (two[0] + two[1]) / 2);
    }
  }

  /// The outputs, [sample][output][lane], in a `Buffer` that the caller may overwrite. With
  /// `for_backward` it keeps what `backward` needs.
  virtual T* forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward) = 0;

  /// From the loss's derivatives by the outputs, which it may overwrite, sets `gradient` or adds
  /// to it. Each element must be one chain over the samples, so that the size of a block does not
  /// change its bits.
  virtual void backward(const T* weights, const T* inputs, T* deltas, std::size_t samples,
                        bool adds, T* gradient) = 0;

  /// Calls `visit(block, first, count)`, where `first` counts from the first of `rows`.
  template <class Visit>
  void for_each_block(Split split, Batch rows, Visit visit) {
    for (std::size_t first = 0; first < rows.count; first += block_) {
      const std::size_t count = std::min(block_, rows.count - first);
      visit(feed_.block(split, {rows.first + first, count, rows.order}), first, count);
      if (first > 0) {
        pack_.host->poll();
      }
    }
  }

  /// Starts every lane with the initialiser that the key `init` chose.
  void initialise(std::span<const Layer> layers, std::size_t count, T* weights) const {
    for (std::size_t lane = 0; lane < width_; ++lane) {
      const auto drawn = initial_weights(*pack_.catalog, pack_.settings_of(lane),
                                         pack_.lanes[lane].seed, layers, count);
      for (std::size_t index = 0; index < count; ++index) {
        weights[index * width_ + lane] = static_cast<T>(drawn[index]);
      }
    }
  }

  Pack<T> pack_;
  std::size_t width_;
  std::size_t outputs_;
  std::size_t block_;

 private:
  template <class Visit>
  void evaluate(const T* weights, Split split, T* loss, Visit visit) {
    const std::size_t rows = pack_.sizes[split];
    T* losses = losses_.reserve(rows * width_);
    for_each_block(
        split, {.count = rows}, [&](const Block<T>& block, std::size_t first, std::size_t count) {
          T* outputs = forward(weights, block.inputs, count, false);
          loss_->evaluate(outputs, block.targets, count, 1, losses + first * width_, nullptr);
          visit(outputs, block.targets, first, count);
        });
    total(losses, rows, static_cast<T>(loss_plugin_->scale(rows, outputs_)), loss);
  }

  TRELLIS_KERNEL void total(const T* values, std::size_t rows, T scale, T* totals) const {
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      group.store(scale * group.sum(rows, values), totals);
    });
  }

  /// Per sample: whether it is classified rightly, and its squared error in the target's units.
  TRELLIS_KERNEL void score(T* outputs, const T* targets, std::size_t samples, T* hits,
                            T* squares) {
    if (scores_.has_rmse) {
      loss_->predict(outputs, samples);
    }
    walk_(outputs, targets, nullptr, samples,
          [&](const Sample<T>& sample, std::size_t lane, std::size_t place) {
            const LaneGroup<T> group(width_, lane);
            if (scores_.has_accuracy) {
              hit(sample, group.load(threshold_.data())).store(hits + place);
            }
            if (scores_.has_rmse) {
              V sum = 0;
              for (std::size_t index = 0; index < sample.size; ++index) {
                const V unit = group.load(&units_[index * width_]);
                sum += square(unit * (sample.output(index) - sample.target(index)));
              }
              sum.store(squares + place);
            }
          });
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

  Feed<T> feed_;
  const LossPlugin* loss_plugin_;
  std::unique_ptr<Loss<T>> loss_;
  Scores scores_;
  SampleWalk<T> walk_;
  Buffer<T> deltas_;
  Buffer<T> units_;
  Buffer<T> threshold_;
  Buffer<T> losses_;
  Buffer<T> hits_;
  Buffer<T> squares_;
};

}  // namespace trellis
