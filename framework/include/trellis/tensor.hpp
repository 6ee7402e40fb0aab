#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <trellis/interface/formula.hpp>

/// The operations of which layers are made. They compute nothing: they note a step in the network's
/// graph, from which Trellis derives the gradient. A shape is that of one sample, and a negative
/// axis counts from the last. Shapes that do not fit throw an InputError.
namespace trellis {

using Shape = std::vector<std::int64_t>;

/// `[8, 8, 1]`
std::string shape_text(const Shape& shape);
std::int64_t elements(const Shape& shape);

struct Graph;

/// Elements of one of a graph's arrays, at an offset plus a stride along each axis.
struct View {
  std::size_t array = 0;
  std::int64_t offset = 0;
  Shape strides;
  /// Whether the gradient stops here.
  bool is_detached = false;
};

struct Tensor {
  Shape shape;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] std::int64_t size(int axis) const;
  /// All but the last.
  [[nodiscard]] std::vector<int> leading_axes() const;

  Graph* graph = nullptr;
  View view;
  /// From one step of a `scan` to the next, for a tensor inside it.
  std::int64_t time_stride = 0;
};

Tensor reshape(const Tensor& x, const Shape& shape);
Tensor transpose(Tensor x, int first = -2, int second = -1);
Tensor flip(Tensor x, int axis);
Tensor slice(Tensor x, int axis, std::int64_t first, std::int64_t count);
/// Equal parts of the last axis.
template <std::size_t Parts>
std::array<Tensor, Parts> split(const Tensor& x) {
  std::array<Tensor, Parts> parts;
  const std::int64_t size = x.size(-1) / std::int64_t{Parts};
  for (std::size_t part = 0; part < Parts; ++part) {
    parts[part] = slice(x, -1, static_cast<std::int64_t>(part) * size, size);
  }
  return parts;
}
Tensor join(const std::vector<Tensor>& parts, int axis);
/// With `zeros[k]` zeros at both ends of axis k.
Tensor pad(const Tensor& x, const Shape& zeros);
/// As `torch.Tensor.unfold`: `axis` counts the windows, and a new last axis runs along each.
Tensor windows(Tensor x, int axis, std::int64_t size, std::int64_t stride = 1,
               std::int64_t dilation = 1);
/// The same numbers, through which no gradient flows.
Tensor detach(Tensor x);

/// As `torch.nn.functional.linear`. `weight` is [output, input...], and its input axes are the last
/// axes of `x`, so that on `windows` it is a convolution.
Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {});
/// [..., m, k] times [..., k, n]; the leading axes broadcast.
Tensor matmul(const Tensor& left, const Tensor& right);

/// These keep the `axes`, with size 1. Of equal maxima, the first gets the gradient.
Tensor sum(const Tensor& x, const std::vector<int>& axes = {-1});
Tensor mean(const Tensor& x, const std::vector<int>& axes = {-1});
Tensor maximum(const Tensor& x, const std::vector<int>& axes = {-1});
/// Sums over all the samples of the batch too.
Tensor batch_sum(const Tensor& x, const std::vector<int>& axes);

/// The rows of `table` that the whole numbers in `indices` name, along a new last axis.
Tensor gather(const Tensor& table, const Tensor& indices);

/// Runs `step(now, state)` along the first axis of `x`, from a state of zeros with the given
/// shapes. It returns the new state, and `scan` returns that of every step.
using ScanStep = std::function<std::vector<Tensor>(const Tensor&, const std::vector<Tensor>&)>;
std::vector<Tensor> scan(const Tensor& x, const std::vector<Shape>& state, const ScanStep& step);

/// What `map` in <trellis/layer.hpp> notes.
Tensor map_formula(std::shared_ptr<const MapFormula> formula, std::vector<Tensor> arguments);

}  // namespace trellis
