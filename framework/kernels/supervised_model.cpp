#include <trellis/model.hpp>

#include "kernels/gradient_ahead.hpp"
#include "kernels/scorer.hpp"

namespace trellis {

template <class T>
struct SupervisedModel<T>::Parts {
  BatchLoader<T> loader;
  const LossPlugin& loss_plugin;
  std::unique_ptr<Loss<T>> loss;
  Scorer<T> scorer;
  GradientAhead<T> ahead;
  Buffer<T> deltas;
  Buffer<T> losses;
};

template <class T>
SupervisedModel<T>::SupervisedModel(const Pack<T>& pack, std::size_t block)
    : pack_(pack), width_(pack.width()), outputs_(pack.schema->outputs), block_(block) {
  const auto& loss = pack.template chosen<LossPlugin>("train.loss");
  parts_.reset(new Parts{.loader = BatchLoader<T>(pack),
                         .loss_plugin = loss,
                         .loss = loss.create(pack.under("train.loss")),
                         .scorer = Scorer<T>(pack),
                         .deltas = Buffer<T>(block * outputs_ * width_)});
}

template <class T>
SupervisedModel<T>::~SupervisedModel() = default;

template <class T>
void SupervisedModel<T>::measure_with_gradient(std::size_t weights) {
  parts_->ahead = {weights, width_};
}

template <class T>
Block<T> SupervisedModel<T>::load(Split split, Batch rows) {
  return parts_->loader.block(split, rows);
}

/// The loss of `rows`, and its `gradient` unless that is null. `visit` sees each block's outputs.
template <class T>
template <class Visit>
void SupervisedModel<T>::evaluate(const T* weights, Split split, Batch rows, T* loss, T* gradient,
                                  Visit visit) {
  Parts& parts = *parts_;
  const auto scale = static_cast<T>(parts.loss_plugin.scale(rows.count, outputs_));
  T* losses = parts.losses.reserve(rows.count * width_);
  T* deltas = gradient == nullptr ? nullptr : parts.deltas.data();
  for_each_block(split, rows, [&](const Block<T>& block, std::size_t first, std::size_t count) {
    T* outputs = forward(weights, block.inputs, count, gradient != nullptr);
    parts.loss->evaluate(outputs, block.targets, count, scale, losses + first * width_, deltas);
    visit(outputs, block.targets, first, count);
    if (gradient != nullptr) {
      backward(weights, block.inputs, deltas, count, first > 0, gradient);
    }
  });
  sum_by_lane(losses, rows.count, width_, scale, loss);
}

template <class T>
void SupervisedModel<T>::gradient(const T* weights, Batch rows, T* loss, T* gradient) {
  const bool is_full_batch = rows.count == pack_.train_rows() && rows.order == nullptr;
  if (!parts_->ahead.take(weights, is_full_batch, loss, gradient)) {
    evaluate(weights, Split::train, rows, loss, gradient, [](auto...) {});
  }
}

template <class T>
void SupervisedModel<T>::loss(const T* weights, Split split, T* loss) {
  evaluate(weights, split, {.count = pack_.sizes[split]}, loss, nullptr, [](auto...) {});
}

template <class T>
void SupervisedModel<T>::measure(const State<T>& state, double* metrics) {
  for (const Split split : splits) {
    const std::size_t rows = pack_.sizes[split];
    if (rows == 0) {
      continue;
    }
    std::array<T, most_lanes> loss;
    T* const gradient = split == Split::train ? parts_->ahead.wanted() : nullptr;
    evaluate(state.weights, split, {.count = rows}, loss.data(), gradient,
             [&](T* outputs, const T* targets, std::size_t first, std::size_t count) {
               parts_->scorer.score(*parts_->loss, outputs, targets, first, count);
             });
    if (gradient != nullptr) {
      parts_->ahead.keep(state.weights, loss.data());
    }
    metrics = parts_->scorer.report(rows, std::copy_n(loss.begin(), width_, metrics));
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
    parts_->loss->predict(outputs, count);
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
