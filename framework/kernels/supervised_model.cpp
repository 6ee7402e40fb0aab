#include <optional>

#include <trellis/interface/scoring.hpp>
#include <trellis/model.hpp>
#include <trellis/running_sum.hpp>

#include "kernels/gradient_ahead.hpp"
#include "kernels/loss_shaping.hpp"
#include "kernels/stream_loader.hpp"

namespace trellis {

/// A view of a pack whose rows have so many outputs.
template <class T>
struct PackWithOutputs {
  PackWithOutputs(const Pack<T>& original, std::size_t outputs) : pack(original) {
    if (outputs != pack.schema->outputs) {
      schema = std::make_unique<Schema>(*pack.schema);
      schema->outputs = outputs;
      pack.schema = schema.get();
    }
  }

  Pack<T> pack;
  std::unique_ptr<Schema> schema;
};

namespace {

/// [row][class][lane] for `indices`, which are [row][lane].
template <class T>
[[gnu::noinline]] const T* expand_classes(const T* indices, std::size_t rows, std::size_t classes,
                                          std::size_t width, Buffer<T>& room) {
  T* const targets = room.reserve(rows * classes * width);
  std::fill_n(targets, rows * classes * width, T{0});
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t lane = 0; lane < width; ++lane) {
      targets[(row * classes + static_cast<std::size_t>(*indices++)) * width + lane] = 1;
    }
  }
  return targets;
}

}  // namespace

/// To the loss and the scorer, each position of a sample is a row of its own.
template <class T>
struct SupervisedModel<T>::Parts {
  Parts(const Pack<T>& pack, std::size_t block)
      : positions(pack.schema->positions),
        stored(pack, pack.schema->target_width()),
        by_position(pack, pack.schema->outputs_per_position()),
        loader(stored.pack),
        loss_plugin(pack.template chosen<LossPlugin>("train.loss")),
        loss(loss_plugin.create(by_position.pack.under("train.loss"))),
        deltas(block * pack.schema->outputs * pack.width()),
        losses(pack.width()) {
    if (pack.lanes[0].data && is_streamed(pack)) {
      stream.emplace(pack);
      stream_batch = pack.settings.count("train.batch");
    }
    if (pack.lanes[0].data && shapes_loss(pack)) {
      shaping.emplace(by_position.pack, loss_plugin.reduction);
    }
  }

  std::size_t positions;
  PackWithOutputs<T> stored;
  PackWithOutputs<T> by_position;
  BatchLoader<T> loader;
  const LossPlugin& loss_plugin;
  std::unique_ptr<Loss<T>> loss;
  GradientAhead<T> ahead;
  Buffer<T> deltas;
  RunningSum<T> losses;
  Buffer<T> one_hot;
  std::optional<StreamLoader<T>> stream;
  std::uint64_t stream_batch = 0;
  std::optional<LossShaping<T>> shaping;
};

template <class T>
SupervisedModel<T>::SupervisedModel(const Pack<T>& pack, std::size_t block)
    : pack_(pack),
      width_(pack.width()),
      outputs_(pack.schema->outputs),
      block_(block),
      parts_(std::make_unique<Parts>(pack, block)) {}

template <class T>
SupervisedModel<T>::~SupervisedModel() = default;

template <class T>
void SupervisedModel<T>::measure_with_gradient(std::size_t weights) {
  if (!parts_->stream && !parts_->shaping) {
    parts_->ahead = {weights, width_};
  }
}

template <class T>
Block<T> SupervisedModel<T>::load(Split split, Batch rows) {
  if (parts_->stream && pass_.step > 0) {
    return parts_->stream->block((pass_.step - 1) * parts_->stream_batch + pass_.first, rows.count);
  }
  Block<T> block = parts_->loader.block(split, rows);
  if (const Schema& schema = *pack_.schema; schema.has_class_indices) {
    block.targets = expand_classes(block.targets, rows.count * schema.positions,
                                   schema.outputs_per_position(), width_, parts_->one_hot);
  }
  return block;
}

/// The loss of `rows`, and its `gradient` unless that is null. `visit` sees each block's outputs.
/// If it `is_objective`, it has the class weights and the label smoothing.
template <class T>
template <class Visit>
TRELLIS_KERNEL void SupervisedModel<T>::evaluate(const T* weights, Split split, const Batch& rows,
                                                 T* loss, T* gradient, Visit visit,
                                                 bool is_objective) {
  Parts& parts = *parts_;
  const std::size_t positions = parts.positions;
  const std::size_t terms = rows.count * positions;
  const auto scale =
      static_cast<T>(parts.loss_plugin.scale(terms, parts.by_position.pack.schema->outputs));
  parts.losses.restart();
  T* deltas = gradient == nullptr ? nullptr : parts.deltas.data();
  LossShaping<T>* const shaping = is_objective && parts.shaping ? &*parts.shaping : nullptr;
  const auto weigh = [&](const Block<T>& block, std::size_t first, std::size_t count) {
    shaping->weigh(block.targets, first * positions, count * positions, terms);
  };
  const bool weighs = shaping != nullptr && shaping->normalises();
  if (weighs && rows.count > block_) {
    for_each_block(split, rows, weigh);
  }
  for_each_block(split, rows, [&](const Block<T>& block, std::size_t first, std::size_t count) {
    T* outputs = forward(weights, block.inputs, count, gradient != nullptr);
    T* const own_losses = parts.losses.room_for(count * positions);
    if (shaping == nullptr) {
      parts.loss->evaluate(outputs, block.targets, count * positions, scale, own_losses, deltas);
    } else {
      if (weighs && count == rows.count) {
        weigh(block, first, count);
      }
      shaping->evaluate(*parts.loss, outputs, block.targets, count * positions, scale, own_losses,
                        deltas);
    }
    visit(outputs, block.targets, first * positions, count * positions);
    if (gradient != nullptr) {
      backward(weights, block.inputs, deltas, count, first > 0, gradient);
    }
  });
  parts.losses.total(scale, loss);
}

template <class T>
TRELLIS_KERNEL void SupervisedModel<T>::gradient(const T* weights, Batch rows, T* loss,
                                                 T* gradient) {
  const bool is_full_batch = rows.count == pack_.train_rows() && rows.order == nullptr;
  if (!parts_->ahead.take(weights, is_full_batch, loss, gradient)) {
    evaluate(
        weights, Split::train, rows, loss, gradient, [](auto...) {}, true);
  }
}

template <class T>
void SupervisedModel<T>::loss(const T* weights, Split split, T* loss) {
  evaluate(
      weights, split, {.count = pack_.sizes[split]}, loss, nullptr, [](auto...) {},
      split == Split::train);
}

template <class T>
void SupervisedModel<T>::measured_loss(const T* weights, Split split, T* loss) {
  evaluate(weights, split, {.count = pack_.sizes[split]}, loss, nullptr, [](auto...) {});
}

template <class T>
void SupervisedModel<T>::measure(const State<T>& state, double* metrics) {
  for (const Split split : splits) {
    if (pack_.sizes[split] == 0) {
      continue;
    }
    double* const values = std::exchange(metrics, metrics + width_);
    const Batch rows = scorer_->batches[static_cast<std::size_t>(split)];
    if (rows.count == 0) {
      continue;
    }
    std::array<T, most_lanes> loss;
    T* const gradient =
        split == Split::train && rows.order == nullptr ? parts_->ahead.wanted() : nullptr;
    evaluate(state.weights, split, rows, loss.data(), gradient,
             [&](T* outputs, const T* targets, std::size_t first, std::size_t count) {
               scorer_->take(*parts_->loss, outputs, targets, first, count);
             });
    if (gradient != nullptr) {
      parts_->ahead.keep(state.weights, loss.data());
    }
    std::copy_n(loss.begin(), width_, values);
    scorer_->finish(split, gradient != nullptr);
  }
}

template <class T>
std::vector<double> SupervisedModel<T>::predict(const T* weights, std::span<const double> inputs) {
  pass_ = {};
  const std::size_t columns = pack_.schema->inputs;
  Buffer<T> block(block_ * columns);
  std::vector<double> predictions;
  for (std::size_t first = 0; first < inputs.size(); first += block.size()) {
    const std::size_t count = std::min(block_, (inputs.size() - first) / columns);
    std::copy_n(&inputs[first], count * columns, block.data());
    T* outputs = forward(weights, block.data(), count, false);
    parts_->loss->predict(outputs, count * parts_->positions);
    predictions.insert(predictions.end(), outputs, outputs + count * outputs_);
  }
  return predictions;
}

template <class T>
std::vector<Figure> SupervisedModel<T>::figures(const T* weights,
                                                std::span<const Output> /*outputs*/) {
  return supervised_figures(*pack_.schema, *pack_.lanes[0].data,
                            [&](auto inputs) { return this->predict(weights, inputs); });
}

template <class T>
void SupervisedModel<T>::initialise(std::span<const Layer> layers, std::size_t count,
                                    T* weights) const {
  for (std::size_t lane = 0; lane < width_; ++lane) {
    const auto drawn = initial_weights(*pack_.catalog, pack_.settings_of(lane),
                                       pack_.lanes[lane].seed, layers, count);
    for (std::size_t index = 0; index < count; ++index) {
      weights[index * width_ + lane] = static_cast<T>(drawn[index]);
    }
  }
}

template class SupervisedModel<float>;
template class SupervisedModel<double>;

}  // namespace trellis
