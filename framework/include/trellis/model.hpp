#pragma once

#include <algorithm>

#include <trellis/feed.hpp>
#include <trellis/gradient_ahead.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/interface/model.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/lanes.hpp>
#include <trellis/scorer.hpp>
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
    const bool is_full_batch = rows.count == pack_.train_rows() && rows.order == nullptr;
    if (!ahead_.take(weights, is_full_batch, loss, gradient)) {
      evaluate(weights, Split::train, rows, loss, gradient, [](auto...) {});
    }
  }

  void loss(const T* weights, Split split, T* loss) override {
    evaluate(weights, split, {.count = pack_.sizes[split]}, loss, nullptr, [](auto...) {});
  }

  void measure(const State<T>& state, double* metrics) override {
    for (const Split split : splits) {
      const std::size_t rows = pack_.sizes[split];
      if (rows == 0) {
        continue;
      }
      std::array<T, most_lanes> loss;
      T* const gradient = split == Split::train ? ahead_.wanted() : nullptr;
      evaluate(state.weights, split, {.count = rows}, loss.data(), gradient,
               [&](T* outputs, const T* targets, std::size_t first, std::size_t count) {
                 scorer_.score(*loss_, outputs, targets, first, count);
               });
      if (gradient != nullptr) {
        ahead_.keep(state.weights, loss.data());
      }
      metrics = scorer_.report(rows, std::copy_n(loss.begin(), width_, metrics));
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
        scorer_(pack),
        deltas_(block * outputs_ * width_) {}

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
  /// A model whose passes depend on nothing but the weights and the inputs may set it.
  GradientAhead<T> ahead_;

 private:
  /// The loss of `rows`, and its `gradient` unless that is null. `visit` sees each block's outputs.
  template <class Visit>
  void evaluate(const T* weights, Split split, Batch rows, T* loss, T* gradient, Visit visit) {
    const auto scale = static_cast<T>(loss_plugin_->scale(rows.count, outputs_));
    T* losses = losses_.reserve(rows.count * width_);
    T* deltas = gradient == nullptr ? nullptr : deltas_.data();
    for_each_block(split, rows, [&](const Block<T>& block, std::size_t first, std::size_t count) {
      T* outputs = forward(weights, block.inputs, count, gradient != nullptr);
      loss_->evaluate(outputs, block.targets, count, scale, losses + first * width_, deltas);
      visit(outputs, block.targets, first, count);
      if (gradient != nullptr) {
        backward(weights, block.inputs, deltas, count, first > 0, gradient);
      }
    });
    sum_by_lane(losses, rows.count, width_, scale, loss);
  }

  Feed<T> feed_;
  const LossPlugin* loss_plugin_;
  std::unique_ptr<Loss<T>> loss_;
  Scorer<T> scorer_;
  Buffer<T> deltas_;
  Buffer<T> losses_;
};

}  // namespace trellis
