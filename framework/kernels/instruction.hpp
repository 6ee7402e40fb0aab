#pragma once

#include <array>
#include <map>
#include <memory>

#include <trellis/interface/activation.hpp>
#include <trellis/model.hpp>

#include "graph/program.hpp"

namespace trellis {

/// All that changes from one run of an instruction to the next.
template <class T>
struct Context {
  /// Where each `Array::Place` lies.
  std::array<T*, Array::places> places{};
  const Pass* pass = nullptr;
  bool for_backward = false;
  /// The step of a scan.
  std::ptrdiff_t time = 0;

  void set(Array::Place place, const T* numbers) {
    places[static_cast<std::size_t>(place)] = const_cast<T*>(numbers);
  }
  [[nodiscard]] bool adds(Write write) const {
    return write == Write::add || (write == Write::add_after_first_block && pass->first > 0);
  }
};

/// An operation with all its addresses and loops worked out, for one pack and size of block.
template <class T>
class Instruction {
 public:
  virtual ~Instruction() = default;
  virtual void run(Context<T>& context) = 0;
};
template <class T>
using Instructions = std::vector<std::unique_ptr<Instruction<T>>>;

/// The first number of a view.
struct Address {
  std::size_t place = 0;
  std::ptrdiff_t offset = 0;
  std::ptrdiff_t time_stride = 0;

  template <class T>
  [[nodiscard]] T* in(const Context<T>& context) const {
    return outside_scan(context) + context.time * time_stride;
  }
  template <class T>
  [[nodiscard]] T* outside_scan(const Context<T>& context) const {
    return context.places[place] + offset;
  }
};

/// One loop of an operation, with each operand's stride in elements.
struct Loop {
  std::int64_t size = 1;
  Shape strides;
  /// Whether the first result repeats elements along it, which other loops reach too.
  bool overlaps = false;
};
using Loops = std::vector<Loop>;

/// Joins neighbouring loops that are as good as one.
Loops merged(Loops loops);
/// Takes the innermost loop away; with none left, one of a single turn.
Loop take_innermost(Loops& loops, std::size_t operands);
/// For each turn of `loops`, the offset of each of the `operands` in numbers.
std::vector<std::ptrdiff_t> offsets_of(const Loops& loops, std::size_t operands, std::size_t width);

/// An operation as loops over its operands: its inputs, and then its results.
struct LoopNest {
  std::vector<Address> operands;
  /// Outermost first, and without those of a single turn.
  Loops loops;
  /// The length of the first result's rows with their padding, if the operation writes whole rows
  /// of every result and the padding is there; else 0.
  std::int64_t padded_row = 0;
};

/// What an operation is bound to.
template <class T>
struct Binding {
  const Program& program;
  const MemoryPlan& memory;
  const Pack<T>& pack;
  /// By their keys.
  const std::map<std::string, std::unique_ptr<Activation<T>>>& activations;
  std::int64_t samples;

  [[nodiscard]] std::size_t width() const { return pack.width(); }
  [[nodiscard]] Address address(const View& view, bool in_scan = false) const;
  /// The elements of an array for this block, padding included.
  [[nodiscard]] std::size_t elements_of(const View& view) const;
  /// Whether an element of `result` has several terms. It does not ask how many samples this block
  /// has, so that a block of one gives the same bits.
  [[nodiscard]] bool sums_into(const Result& result, const Operation& operation) const {
    return (operation.over_samples && program.arrays[result.array].scope != Array::Scope::sample) ||
           own_shape(result, operation.shape) != operation.shape;
  }
  [[nodiscard]] LoopNest nest(const Operation& operation) const;
};

/// Products, and sums that have something to sum over.
template <class T>
void bind_contraction(const Operation& operation, const Binding<T>& binding,
                      Instructions<T>& bound);
/// Copies the operand `from` of a nest to the operand `to`.
template <class T>
std::unique_ptr<Instruction<T>> bind_copy(const LoopNest& nest, std::size_t from, std::size_t to,
                                          Write write, std::size_t width);
/// Formulas, and their gradients.
template <class T>
std::unique_ptr<Instruction<T>> bind_map(const Operation& operation, const Binding<T>& binding);
/// Activations, and whatever else treats each element alike.
template <class T>
std::unique_ptr<Instruction<T>> bind_elementwise(const Operation& operation,
                                                 const Binding<T>& binding);
/// Maxima, and the rows of tables.
template <class T>
std::unique_ptr<Instruction<T>> bind_selection(const Operation& operation,
                                               const Binding<T>& binding);
/// The three operations from `first` on as one, or null if they are faster apart.
template <class T>
std::unique_ptr<Instruction<T>> bind_funnel(const Operation* first, const Binding<T>& binding);
template <class T>
std::unique_ptr<Instruction<T>> bind_funnel_gradient(const Operation& operation,
                                                     const Binding<T>& binding);

/// All of `operations`, in order.
template <class T>
Instructions<T> bind_all(const std::vector<Operation>& operations, const Binding<T>& binding);

/// An instruction that calls `work(context)`.
template <class T, class Work>
std::unique_ptr<Instruction<T>> instruction(Work work) {
  class Bound final : public Instruction<T> {
   public:
    explicit Bound(Work&& given) : work_(std::move(given)) {}
    TRELLIS_KERNEL void run(Context<T>& context) override { work_(context); }

   private:
    Work work_;
  };
  return std::make_unique<Bound>(std::move(work));
}

}  // namespace trellis
