#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <trellis/tensor.hpp>

namespace trellis {

class ActivationPlugin;

/// Numbers that operations read and write through `View`s. Sizes count elements of one sample; a
/// pack holds them as [sample][element][lane].
struct Array {
  /// The first three lie in memory of the program's own.
  enum class Place {
    work,
    constant,
    argument,
    inputs,
    weights,
    gradient,
    state,
    output_gradient,
    ones
  };
  static constexpr std::size_t places = 9;
  /// What its numbers depend on: the weights alone, the whole batch, or one sample each.
  enum class Scope { weights, batch, sample };

  Place place = Place::work;
  Scope scope = Scope::sample;
  std::int64_t size = 0;
  /// The length of its rows if they may be padded to whole vectors, else 0.
  std::int64_t row = 0;
  /// Among the weights, their gradient or the model's state.
  std::int64_t offset = 0;
  bool needs_gradient = false;
  /// Whether the elements that no operation writes must stay zero.
  bool keeps_zeros = false;
  /// An earlier array whose memory it takes over.
  std::optional<std::size_t> replaces;
  /// Of a constant.
  std::vector<double> values;
  /// Of an argument: the key that holds each run's value.
  std::string key;
};

/// In place of the array of a gradient that is not wanted.
inline constexpr std::size_t no_array = -1;

/// What becomes of the numbers that a result is written over.
enum class Write { replace, add, add_after_first_block, multiply };

struct Result : View {
  Write write = Write::replace;
};

/// One loop nest. Every view has a stride for each axis of `shape`, and 0 where it does not vary:
/// so an input is broadcast, and a result is summed over. The samples are one more, outermost axis.
struct Operation {
  enum class Kind {
    product,   ///< left × right, starting from a third input if there is one
    sum,       ///< with nothing to sum over, a copy
    map,       ///< `formula`
    activate,  ///< `activation`, in place; the second result is its slopes
    maximum,   ///< the second result says which element it was
    gather,    ///< of a table's rows; the shape is [index, row, column]
    random,    ///< uniform in [0, 1), from the stream `stream`
    // Only in a `Program`:
    clear,
    map_gradient,      ///< arguments and the result's gradient, to the arguments' gradients
    maximum_gradient,  ///< the result's gradient and which element it was
    scatter,           ///< the gradient of `gather`
    times_slopes,      ///< multiplies its result by its input
    funnel_gradient,   ///< see `Funnel`
  };

  Kind kind{};
  Shape shape;
  std::vector<View> inputs;
  std::vector<Result> results;
  bool over_samples = true;
  /// Operations of one scan share a number above 0. They take their first axis a step at a time.
  std::size_t scan = 0;
  std::shared_ptr<const MapFormula> formula;
  const ActivationPlugin* activation = nullptr;
  /// What the keys of the activation's parameters start with.
  std::string key;
  std::size_t stream = 0;
  /// For a product: whether it, an activation and another product make a funnel.
  bool starts_funnel = false;
};

/// A network's forward pass, in order.
struct Graph {
  std::vector<Array> arrays;
  std::vector<Operation> operations;
  std::size_t output = 0;
  /// An activation that was left out because it changes nothing, if there was one.
  const ActivationPlugin* identity = nullptr;
  /// While a scan is being written, its number and length.
  std::size_t open_scan = 0;
  std::int64_t scan_length = 0;

  /// All of a new array. Inside a scan, an array of work has a place for each step.
  Tensor add(Array array, const Shape& shape);
  /// Notes `operation` on tensors that have its shape.
  void note(Operation operation, const std::vector<Tensor>& inputs, const Tensor& result);
  /// Notes it with a new result, which has size 1 along the axes that are `summed`.
  Tensor note(Operation operation, const std::vector<Tensor>& inputs,
              const std::vector<int>& summed = {});
};

/// Row by row, the last axis fastest.
Shape dense_strides(const Shape& shape);
/// Whether `view` is every element of an array of `size` once, in order.
bool is_whole(const View& view, const Shape& shape, std::int64_t size);
/// `x` with a stride of 0 along the axes that it lacks, or on which it has size 1.
Tensor broadcast(const Tensor& x, const Shape& shape);
/// `x` in an array of its own.
Tensor copy(const Tensor& x);
/// `x` itself if it is all of an array, in order; else a copy.
Tensor whole(const Tensor& x);
/// The place of `axis`, which may count from the end.
std::size_t axis_of(const Tensor& x, int axis);

/// The axes to take one at a time, so that no two places of the rest are one element of `view`, as
/// they are in windows that overlap. Axes of stride 0 are not among them.
std::vector<bool> overlapping_axes(const View& view, const Shape& shape);
bool overlaps(const View& view, const Shape& shape);
/// `shape` with size 1 along the axes on which `view` does not vary.
Shape own_shape(const View& view, Shape shape);

}  // namespace trellis
