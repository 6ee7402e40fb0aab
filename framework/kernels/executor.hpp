#pragma once

#include <list>

#include "kernels/instruction.hpp"

namespace trellis {

/// Runs a graph and its gradient for one pack. It allocates only when it meets a new size of block.
template <class T>
class Executor {
 public:
  /// The lanes' settings must hold the arguments of all calls. A block has at most `samples`.
  Executor(Graph graph, const Pack<T>& pack, std::size_t samples)
      : pack_(pack),
        program_(with_gradient(std::move(graph), pack.width())),
        memory_(program_, pack.width() == 1 ? vector_width<T> : 1, samples),
        work_(memory_.size() * pack.width()),
        ones_(padded(pack.width())),
        outputs_(work_.data() + memory_.start(program_.output) * pack.width()) {
    std::ranges::fill(ones_, 1);
    context_.set(Array::Place::ones, ones_.data());
    context_.set(Array::Place::argument, work_.data());
    for (const Operation& operation : program_.forward) {
      if (operation.activation != nullptr && !activations_.contains(operation.key)) {
        activations_[operation.key] = operation.activation->create(pack.under(operation.key));
      }
    }
    fill_constants();
  }
  // Its instructions point into it.
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  T* forward(const T* weights, T* state, const T* inputs, std::size_t samples, const Pass& pass,
             bool for_backward) {
    if (samples != current_->samples) [[unlikely]] {
      choose(samples);
    }
    context_.set(Array::Place::weights, weights);
    context_.set(Array::Place::state, state);
    context_.set(Array::Place::inputs, inputs);
    context_.pass = &pass;
    context_.for_backward = for_backward;
    run(current_->forward);
    return outputs_;
  }

  /// Goes on from the last `forward`, once.
  void backward(T* deltas, T* gradient) {
    if (!current_->has_gradient) [[unlikely]] {
      bind_gradient();
    }
    context_.set(Array::Place::output_gradient, deltas);
    context_.set(Array::Place::gradient, gradient);
    run(current_->backward);
    if (context_.pass->ends_batch) {
      run(current_->finish);
    }
  }

  /// An element that the last `forward` has left for the gradient.
  [[nodiscard]] const T* element(std::size_t array, std::int64_t sample, std::int64_t index) const {
    return binding(1).address({array, sample * program_.arrays[array].size + index}).in(context_);
  }

 private:
  /// The program for blocks of one size.
  struct Bound {
    std::size_t samples = 0;
    Instructions<T> forward;
    bool has_gradient = false;
    Instructions<T> backward;
    Instructions<T> finish;
  };

  static Program with_gradient(Graph graph, std::size_t width) {
    Program program = simplify(std::move(graph));
    differentiate(program, width > 1);
    overwrite_inputs(program);
    return program;
  }

  void fill_constants() {
    const std::size_t width = pack_.width();
    for (std::size_t index = 0; index < program_.arrays.size(); ++index) {
      const Array& array = program_.arrays[index];
      if (!memory_.is_used(index)) {
        continue;
      }
      T* to =
          work_.data() + (array.place <= Array::Place::argument ? memory_.start(index) * width : 0);
      if (array.place == Array::Place::argument) {
        std::copy_n(pack_.per_lane(array.key, elementary::not_a_number).data(), width, to);
      }
      for (const double value : array.values) {
        to = std::fill_n(to, width, static_cast<T>(value));
      }
    }
  }

  [[nodiscard]] Binding<T> binding(std::size_t samples) const {
    return {program_, memory_, pack_, activations_, static_cast<std::int64_t>(samples)};
  }

  [[gnu::noinline]] void choose(std::size_t samples) {
    const auto known = std::ranges::find(bound_, samples, &Bound::samples);
    current_ =
        known != bound_.end()
            ? &*known
            : &bound_.emplace_back(Bound{samples, bind_all(program_.forward, binding(samples))});
  }

  [[gnu::noinline]] void bind_gradient() {
    current_->backward = bind_all(program_.backward, binding(current_->samples));
    current_->finish = bind_all(program_.finish, binding(current_->samples));
    current_->has_gradient = true;
  }

  void run(const Instructions<T>& instructions) {
    for (const auto& next : instructions) {
      next->run(context_);
    }
  }

  Pack<T> pack_;
  Program program_;
  MemoryPlan memory_;
  Buffer<T> work_;
  Buffer<T> ones_;
  T* outputs_;
  std::map<std::string, std::unique_ptr<Activation<T>>> activations_;
  Context<T> context_;
  std::list<Bound> bound_{1};
  Bound* current_ = &bound_.front();
};

}  // namespace trellis
