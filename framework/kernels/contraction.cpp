// Any product of strided tensors as calls of `multiply`: dense layers, convolutions, attention,
// sums, and all their gradients. Only the loops that the result does not follow have an order that
// matters.
#include <algorithm>

#include <trellis/product.hpp>
#include <trellis/simd/transpose.hpp>

#include "kernels/instruction.hpp"

namespace trellis {
namespace {

/// The places of the operands in a contraction's loops.
enum Factor : std::size_t { left, right, result, start, factor_count };

/// A nest's loops by the part that they play in a matrix product.
struct MatrixLoops {
  Loops outer;
  Loops rows;
  Loop columns;
  Loops depth;
};

/// Whether the loops take evenly spaced rows of `matrix`, each times the other factor's one column.
bool is_matrix_times_column(const Loops& nest, Factor matrix) {
  const Loops loops = merged(nest);
  return loops.size() == 2 && loops[0].strides[result] == 1 && loops[1].strides[result] == 0 &&
         loops[1].strides[matrix] == 1 && loops[1].size > 3 &&
         std::ranges::min(loops[0].strides) >= 0 && std::ranges::min(loops[1].strides) >= 0;
}

/// Vectors run along the result's neighbouring elements, so the factor that varies there must be
/// the right one. Multiplication commutes, so a swap changes no bit. If neither varies there, as in
/// the gradient of a mean, a lone run repeats the right one.
MatrixLoops sort_loops(LoopNest& nest, bool is_lone) {
  Loops& loops = nest.loops;
  const auto gives_columns = [&](const Loop& loop) {
    return loop.strides[result] == 1 && !loop.overlaps &&
           (loop.strides[left] == 0 || loop.strides[right] == 0) &&
           loop.strides[left] + loop.strides[right] >= (is_lone ? 0 : 1);
  };
  const auto turns_of = [&](Factor factor, Factor other) {
    double turns = 1;
    for (const Loop& loop : loops) {
      turns *= loop.strides[result] != 0 && loop.strides[factor] != 0 && loop.strides[other] == 0
                   ? loop.size
                   : 1;
    }
    return turns;
  };
  auto column = std::ranges::find_if(loops, gives_columns);
  if (column != loops.end() && !is_lone && nest.operands.size() > start &&
      column->strides[start] != 1) {
    column = loops.end();  // lanes fill the vectors anyway, and one bias serves all rows
  }
  if (column != loops.end() && is_lone &&
      is_matrix_times_column(loops, column->strides[left] != 0 ? left : right)) {
    column = loops.end();  // which needs no transposed copy
  }
  if (column != loops.end() ? column->strides[left] != 0
                            : turns_of(right, left) > turns_of(left, right)) {
    std::swap(nest.operands[left], nest.operands[right]);
    for (Loop& loop : loops) {
      std::swap(loop.strides[left], loop.strides[right]);
    }
  }
  MatrixLoops sorted;
  Loops of_right;
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    const Shape& strides = loop->strides;
    if (loop != column) {
      (strides[result] == 0  ? sorted.depth
       : loop->overlaps      ? sorted.outer
       : strides[right] == 0 ? sorted.rows
                             : of_right)
          .push_back(*loop);
    }
  }
  if (column != loops.end()) {
    of_right.push_back(*column);
  }
  of_right = merged(std::move(of_right));
  Loops none;
  sorted.columns = take_innermost(column != loops.end() ? of_right : none, factor_count);
  sorted.outer.insert(sorted.outer.end(), of_right.begin(), of_right.end());
  sorted.rows = merged(std::move(sorted.rows));
  sorted.depth = merged(std::move(sorted.depth));
  return sorted;
}

std::vector<Offsets> offset_table(const Loops& loops, Factor other, std::size_t width) {
  const std::vector<std::ptrdiff_t> all = offsets_of(loops, factor_count, width);
  std::vector<Offsets> table(all.size() / factor_count);
  for (std::size_t turn = 0; turn < table.size(); ++turn) {
    table[turn] = {all[turn * factor_count + left], all[turn * factor_count + other]};
  }
  return table;
}

/// Whether the loops are one plain stride for every operand.
bool is_even(const Loops& loops) {
  return loops.empty() || (loops.size() == 1 && std::ranges::min(loops[0].strides) >= 0);
}

template <class T>
class Contraction final : public Instruction<T> {
 public:
  /// How the chains start.
  enum class From { zero, bias, start_like_result, result };

  Contraction(const LoopNest& nest, MatrixLoops loops, From from, const Operation& operation,
              const Binding<T>& binding)
      : operands_(nest.operands),
        from_(from),
        write_(operation.results[0].write),
        width_(binding.width()),
        host_(binding.pack.host),
        outer_(offsets_of(loops.outer, factor_count, width_)),
        product_{.columns = static_cast<std::size_t>(loops.columns.size)} {
    if (nest.padded_row != 0 && loops.columns.size > 1) {
      product_.columns = nest.padded_row;
    }
    product_.is_sum = operands_[left].place == static_cast<std::size_t>(Array::Place::ones);
    product_.right.column_stride = loops.columns.strides[right];
    lay_out_rows(loops.rows);
    lay_out_depth(loops.depth, loops.columns);
  }

  void run(Context<T>& context) override {
    const T* const first_left = operands_[left].in(context);
    const T* const first_right = operands_[right].in(context);
    T* const first_result = operands_[result].in(context);
    const From from = context.adds(write_) ? From::result : from_;
    Product<T>& product = product_;
    product.start_stride = from == From::bias ? 0 : product.result_stride;
    for (const std::ptrdiff_t *at = outer_.data(), *end = at + outer_.size(); at != end;
         at += factor_count) {
      product.left.data = first_left + at[left];
      product.right.data =
          turned_.empty() ? first_right + at[right] : turn(first_right + at[right]);
      product.result = first_result + at[result];
      product.start = from == From::zero     ? nullptr
                      : from == From::result ? product.result
                                             : operands_[start].in(context) + at[start];
      product.factors = write_ == Write::multiply ? product.result : nullptr;
      multiply(product, width_, host_);
    }
  }

 private:
  void lay_out_rows(Loops loops) {
    if (is_even(loops)) {
      const Loop rows = take_innermost(loops, factor_count);
      product_.rows = rows.size;
      product_.left.row_stride = rows.strides[left];
      product_.result_stride = rows.size > 1 ? rows.strides[result] : product_.columns;
      return;
    }
    rows_ = offset_table(loops, result, width_);
    product_.rows = rows_.size();
    product_.row_offsets = rows_.data();
    product_.result_stride = product_.columns;
  }

  /// A lone run's vectors need the right factor's columns side by side, or else a copy that has
  /// them so.
  void lay_out_depth(Loops loops, const Loop& columns) {
    const bool turns = width_ == 1 && columns.size > 1 && columns.strides[right] != 1;
    if (turns) {
      unturned_ = {offset_table(loops, right, 1), columns.size, columns.strides[right],
                   is_even(loops) && (loops.empty() || loops[0].strides[right] == 1)};
      std::int64_t stride = turned_row_ = round_up(columns.size, vector_width<T>);
      for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
        loop->strides[right] = std::exchange(stride, stride * loop->size);
      }
      turned_ = Buffer<T>(stride);
      product_.right.column_stride = 1;
      loops = merged(std::move(loops));
    }
    if (is_even(loops)) {
      const Loop depth = take_innermost(loops, factor_count);
      product_.depth = depth.size;
      product_.left.column_stride = depth.strides[left];
      product_.right.row_stride = depth.strides[right];
      return;
    }
    depth_ = offset_table(loops, right, width_);
    product_.depth = depth_.size();
    product_.depth_offsets = depth_.data();
  }

  const T* turn(const T* from) {
    const auto& [steps, columns, stride, is_contiguous] = unturned_;
    const auto column_at = [&, apart = stride](std::size_t column) {
      return from + column * apart;
    };
    if (is_contiguous) {
      transpose(columns, steps.size(), column_at, turned_.data(), turned_row_);
      return turned_.data();
    }
    for (std::size_t step = 0; step < steps.size(); ++step) {
      for (std::int64_t column = 0; column < columns; ++column) {
        turned_[step * turned_row_ + column] = column_at(column)[steps[step].other];
      }
    }
    return turned_.data();
  }

  /// Where the elements of a right factor that must be turned lie.
  struct Unturned {
    std::vector<Offsets> steps;
    std::int64_t columns = 0;
    std::int64_t column_stride = 0;
    bool is_contiguous = false;
  };

  std::vector<Address> operands_;
  From from_;
  Write write_;
  std::size_t width_;
  const Host* host_;
  std::vector<std::ptrdiff_t> outer_;
  std::vector<Offsets> rows_;
  std::vector<Offsets> depth_;
  Unturned unturned_;
  Buffer<T> turned_;
  std::size_t turned_row_ = 0;
  Product<T> product_;
};

}  // namespace

template <class T>
void bind_contraction(const Operation& operation, const Binding<T>& binding,
                      Instructions<T>& bound) {
  using From = typename Contraction<T>::From;
  LoopNest nest = binding.nest(operation);
  const bool is_sum = operation.kind == Operation::Kind::sum;
  const bool has_start = operation.inputs.size() == 3;
  const auto arrange = [&](auto& items, auto ones) {  // as `Factor` has them
    if (is_sum) {
      items.insert(items.begin(), ones);
    } else if (has_start) {
      std::swap(items[2], items[3]);
    }
  };
  arrange(nest.operands, Address{static_cast<std::size_t>(Array::Place::ones)});
  for (Loop& loop : nest.loops) {
    arrange(loop.strides, 0);
    loop.strides.resize(factor_count);
  }
  MatrixLoops loops = sort_loops(nest, binding.width() == 1);

  From from = From::zero;
  if (has_start) {
    const auto follows_result = [](const Loop& loop) {
      return loop.strides[start] == loop.strides[result];
    };
    const auto repeats = [](const Loop& loop) { return loop.strides[start] == 0; };
    from = !follows_result(loops.columns)                    ? From::result
           : std::ranges::all_of(loops.rows, repeats)        ? From::bias
           : std::ranges::all_of(loops.rows, follows_result) ? From::start_like_result
                                                             : From::result;
  }
  if (from == From::result) {
    LoopNest spread = nest;
    std::erase_if(spread.loops, [](const Loop& loop) { return loop.strides[result] == 0; });
    bound.push_back(bind_copy<T>(spread, start, result, Write::replace, binding.width()));
  }
  bound.push_back(
      std::make_unique<Contraction<T>>(nest, std::move(loops), from, operation, binding));
}
template void bind_contraction(const Operation&, const Binding<float>&, Instructions<float>&);
template void bind_contraction(const Operation&, const Binding<double>&, Instructions<double>&);

}  // namespace trellis
