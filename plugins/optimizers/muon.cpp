// Muon (Jordan et al. 2024), as torch.optim.Muon but without its rounding to bfloat16. For a
// matrix:
//   m ← momentum m + (1 - momentum) g,   X = momentum m + (1 - momentum) g, or m without nesterov
//   X ← X / max(‖X‖, eps),  and then ns_steps times  X ← X (a + b XᵀX + c (XᵀX)²)
//   W ← (1 - lr weight_decay) W - lr s X,  where s follows from the matrix's shape
// All other weights take a step of Adam with its defaults and the same lr.
#include <cmath>

#include "moments.hpp"
#include "tiles.hpp"

using namespace trellis;

struct Muon {
  static constexpr auto help =
      "Muon: updates each weight matrix by its orthogonalised momentum, and biases by Adam";
  static inline const std::tuple parameters{
      moments::lr(0.001),
      Real{"weight_decay", 0.1, "Decoupled weight decay of the matrices", non_negative},
      Real{"momentum", 0.95, "Decay rate of the gradient's running mean", below_one},
      Flag{"nesterov", true, "Use Nesterov momentum"},
      Integer{"ns_steps", 5, "Newton-Schulz iterations", Range{.low = 0, .high = 99}},
      Real{"eps", 1e-7, "A lower bound on the norm by which a matrix is divided", positive},
      Choice{"adjust_lr_fn",
             {"original", "match_rms_adamw"},
             "Multiplies a matrix's rate by √max(1, outputs / inputs), or by 0.2 √max(outputs, "
             "inputs)"}};
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 2;

  static std::size_t scratch(std::span<const Layer> layers) {
    std::size_t most = 0;
    for (const Layer& layer : layers) {
      const auto [columns, rows] = std::minmax(layer.inputs, layer.outputs);
      most = std::max(most, columns <= 1
                                ? 0
                                : 2 * (tiles::room(rows, columns) + tiles::room(columns, columns)));
    }
    return most;
  }

  template <class V>
  void operator()(auto& step, V lr, V decay, V momentum, bool nesterov, std::int64_t ns_steps,
                  V eps, const std::string& adjustment) const {
    const moments::AdamStep<V> adam(step.state, lr, 0.9, 0.999, 1e-8);
    const V ahead = nesterov ? momentum : 1;
    const V kept = 1 - lr * decay;
    for (const Layer& layer : step.layers) {
      step.update({layer.bias_offset(), layer.end() - layer.bias_offset()},
                  [=](V& w, V g, V& m, V& v) {
                    adam.observe(g, m, v);
                    w = adam.moved(w, m, v);
                  });
      if (layer.inputs == 0) {
        continue;
      }
      // A matrix has no mean square, so X takes its place.
      const WeightRange matrix{layer.offset, layer.inputs * layer.outputs};
      step.update(matrix, [=](V& /*w*/, V g, V& m, V& x) {
        moments::average(m, momentum, g);
        x = fma(ahead, m, (1 - ahead) * g);
      });
      const V norm = sqrt(step.sum(matrix, [](V /*w*/, V /*g*/, V /*m*/, V x) { return x * x; }));
      V scale = select(norm > 0, 1 / at_least(norm, eps), 0);
      if (layer.inputs == 1 || layer.outputs == 1) {
        scale = stretch(norm, scale, ns_steps);
      } else {
        orthogonalise(step.group, layer, step.state_array(1), std::exchange(scale, 1), ns_steps,
                      step.scratch);
      }
      const V rate = lr * scale * shape_factor(layer, adjustment == "original");
      step.update(matrix, [=](V& w, V /*g*/, V& /*m*/, V& x) { w = fma(-rate, x, kept * w); });
    }
  }

 private:
  static constexpr double a = 3.4445;
  static constexpr double b = -4.775;
  static constexpr double c = 2.0315;

  static double shape_factor(const Layer& layer, bool is_original) {
    const auto longer = static_cast<double>(std::max(layer.inputs, layer.outputs));
    return is_original ? std::sqrt(longer / layer.inputs) : 0.2 * std::sqrt(longer);
  }

  /// For a single row or column, XᵀX is a number, and the iteration only changes the `scale`.
  template <class V>
  static V stretch(const V& norm, V scale, std::int64_t iterations) {
    for (; iterations > 0; --iterations) {
      const V gram = square(scale * norm);
      scale *= fma(fma(gram, c, b), gram, a);
    }
    return scale;
  }

  template <class T>
  [[gnu::noinline]] TRELLIS_KERNEL static void orthogonalise(LaneGroup<T> group, const Layer& layer,
                                                             T* all, const Vec<T>& scale,
                                                             std::int64_t iterations, T* scratch) {
    using V = Vec<T>;
    const std::size_t width = group.width();
    const std::size_t rows = std::max(layer.inputs, layer.outputs);
    const std::size_t columns = std::min(layer.inputs, layer.outputs);
    const std::size_t stride = tiles::stride<T>(columns, width);
    T* const matrix = all + layer.offset * width;
    const std::array<std::size_t, 2> tall = layer.inputs == rows
                                                ? std::array<std::size_t, 2>{columns, 1}
                                                : std::array<std::size_t, 2>{1, rows};
    T* x = scratch;
    T* next = x + (rows + tiles::height) * stride * width;
    T* const gram = next + (rows + tiles::height) * stride * width;
    T* const factor = gram + (columns + tiles::height) * stride * width;

    group.for_each(
        rows * columns, [&](V& element) { element *= scale; }, matrix);
    tiles::copy(group, rows, columns, matrix, tall, x, {stride, 1});
    for (; iterations > 0; --iterations, std::swap(x, next)) {
      tiles::multiply(tiles::gram(x, rows, columns, stride, gram, stride), group);
      tiles::multiply(tiles::gram(gram, columns, columns, stride, factor, stride), group);
      group.for_each(
          columns * stride,
          [](V& squared, const V& plain) { squared = fma(squared, c, b * plain); }, factor,
          static_cast<const T*>(gram));
      for (std::size_t column = 0; column < columns; ++column) {
        T* diagonal = factor + column * (stride + 1) * width;
        group.store(group.load(diagonal) + a, diagonal);
      }
      tiles::multiply<T>({.rows = rows,
                          .columns = columns,
                          .depth = columns,
                          .left = x,
                          .left_row = stride,
                          .left_step = 1,
                          .right = factor,
                          .right_step = stride,
                          .result = next,
                          .result_row = stride},
                         group);
    }
    tiles::copy(group, rows, columns, x, {stride, 1}, matrix, tall);
  }
};
TRELLIS_RULE(Muon, "muon")
