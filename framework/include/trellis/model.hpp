#pragma once

#include <algorithm>

#include <trellis/batches.hpp>
#include <trellis/interface/loss.hpp>
#include <trellis/interface/model.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/lanes.hpp>
#include <trellis/supervision.hpp>

namespace trellis {

/// Where a block of samples lies in training.
struct Pass {
  /// The number of the training step, from 1; 0 while measuring or predicting.
  std::int64_t step = 0;
  /// The place of the block's first sample in its batch.
  std::size_t first = 0;
  bool ends_batch = true;
};

/// The base of a model that maps inputs to outputs. Given `forward` and `backward` for a block of
/// samples, it supplies batches, the loss, the metrics, prediction and figures.
template <class T>
class TRELLIS_SHARED SupervisedModel : public Model<T>, public Losses<T>, public Gradients<T> {
 public:
  using V = Vec<T>;

  static Parameters shared_parameters() { return supervised_parameters(); }

  ~SupervisedModel() override;
  void gradient(const T* weights, Batch rows, T* loss, T* gradient) override;
  void loss(const T* weights, Split split, T* loss) override;
  void measured_loss(const T* weights, Split split, T* loss) override;
  void measure(const State<T>& state, double* metrics) override;
  void score_with(Scorer<T>& scorer) override { scorer_ = &scorer; }
  std::vector<double> predict(const T* weights, std::span<const double> inputs) override;
  std::vector<Figure> figures(const T* weights, std::span<const Output> outputs) override;
  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>>(this, name);
  }

 protected:
  /// `block` is the most samples that `forward` and `backward` are given at once.
  SupervisedModel(const Pack<T>& pack, std::size_t block);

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
  void for_each_block(Split split, const Batch& rows, Visit visit) {
    for (std::size_t first = 0; first < rows.count; first += block_) {
      const std::size_t count = std::min(block_, rows.count - first);
      pass_ = {rows.step, first, first + count == rows.count};
      visit(load(split, {rows.first + first, count, rows.order}), first, count);
      if (first > 0) {
        pack_.host->poll();
      }
    }
  }

  /// Starts every lane with the initialiser that the key `init` chose.
  void initialise(std::span<const Layer> layers, std::size_t count, T* weights) const;
  /// Lets measuring the training rows go on to the next full-batch gradient. Only for a model whose
  /// passes depend on nothing but its `weights` and the inputs.
  void measure_with_gradient(std::size_t weights);

  Pack<T> pack_;
  std::size_t width_;
  std::size_t outputs_;
  std::size_t block_;
  /// Of the block that `forward` and `backward` are given.
  Pass pass_;

 private:
  struct Parts;

  Block<T> load(Split split, Batch rows);
  template <class Visit>
  void evaluate(const T* weights, Split split, const Batch& rows, T* loss, T* gradient, Visit visit,
                bool is_objective = false);

  std::unique_ptr<Parts> parts_;
  Scorer<T>* scorer_ = nullptr;
};
extern template class SupervisedModel<float>;
extern template class SupervisedModel<double>;

}  // namespace trellis
