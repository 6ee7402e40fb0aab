// An element-wise formula's loops. The plugin's own code takes the two innermost.
#include <algorithm>

#include "kernels/instruction.hpp"

namespace trellis {
namespace {

template <class T>
class Map final : public Instruction<T> {
 public:
  Map(const Operation& operation, const Binding<T>& binding)
      : operation_(operation), width_(binding.width()) {
    const LoopNest nest = binding.nest(operation);
    addresses_ = nest.operands;
    firsts_.resize(count());
    find_sums(binding);
    Loops loops = merged(nest.loops);
    Loops none;
    const auto is_along_rows = [](std::int64_t stride) { return stride == 0 || stride == 1; };
    const bool has_columns =
        !loops.empty() && std::ranges::all_of(loops.back().strides, is_along_rows);
    Loop columns = take_innermost(has_columns ? loops : none, count());
    const Loop rows = take_innermost(loops, count());
    outer_ = offsets_of(loops, count(), width_);
    if (!has_columns) {
      std::ranges::fill(columns.strides, 1);
    } else if (nest.padded_row != 0) {
      columns.size = nest.padded_row;
    }
    cut_into_pairs_of_rows(rows, columns);
  }

  void run(Context<T>& context) override {
    for (std::size_t index = 0; index < count(); ++index) {
      firsts_[index] = addresses_[index].in(context);
    }
    for (const Sum& sum : sums_) {
      if (!context.adds(sum.write)) {
        std::fill_n(sum.array.in(context), sum.numbers, sum.start);
      }
    }
    // A sum takes its terms in the order of the loops, so a turn's pieces stay together.
    for (std::size_t turn = 0; turn < outer_.size(); turn += count()) {
      for (Piece& piece : pieces_) {
        MapOperand<T>* const operands = piece.operands.data();
        for (std::size_t index = 0; index < count(); ++index) {
          operands[index].data = firsts_[index] + piece.offsets[index] + outer_[turn + index];
        }
        const MapBlock<T> block{piece.rows, piece.columns, width_, operands};
        operation_.kind == Operation::Kind::map ? operation_.formula->apply(block)
                                                : operation_.formula->differentiate(block);
      }
    }
  }

 private:
  /// A `MapBlock`, but for where it lies.
  struct Piece {
    std::size_t rows;
    std::size_t columns;
    std::vector<MapOperand<T>> operands;
    std::vector<std::ptrdiff_t> offsets;
  };

  /// A gradient that gathers terms from several places, or from several blocks. It is a whole
  /// array.
  struct Sum {
    std::size_t operand;
    Address array;
    Write write;
    std::size_t numbers;
    /// A single term is added to -0, which changes no bit of it.
    T start;
  };

  [[nodiscard]] std::size_t count() const { return addresses_.size(); }

  void find_sums(const Binding<T>& binding) {
    std::size_t operand = operation_.inputs.size();
    for (const Result& result : operation_.results) {
      const bool is_summed = result.array != no_array && binding.sums_into(result, operation_);
      if (is_summed || result.write == Write::add_after_first_block) {
        sums_.push_back({operand, binding.address({result.array}), result.write,
                         binding.elements_of(result) * width_, is_summed ? T{0} : -T{0}});
      }
      ++operand;
    }
  }

  [[nodiscard]] MapWrite write_of(std::size_t operand, const Loop& rows,
                                  const Loop& columns) const {
    const Result& result = operation_.results[operand - operation_.inputs.size()];
    if (std::ranges::count(sums_, operand, &Sum::operand) > 0) {
      return columns.strides[operand] == 0 ? MapWrite::add_row
             : rows.strides[operand] == 0  ? MapWrite::add_rows
                                           : MapWrite::add;
    }
    return result.array == no_array          ? MapWrite::drop
           : result.write == Write::replace  ? MapWrite::replace
           : result.write == Write::multiply ? MapWrite::multiply
                                             : MapWrite::add;
  }

  /// A row that is left over is cut in halves, unless it is summed, and the rest is paired with
  /// itself.
  void cut_into_pairs_of_rows(const Loop& rows, const Loop& columns) {
    const std::int64_t paired = rows.size - rows.size % 2;
    const std::int64_t vector = width_ == 1 ? vector_width<T> : 1;
    const std::int64_t half = sums_.empty() ? columns.size / (2 * vector) * vector : 0;
    const auto add = [&](std::int64_t row, std::int64_t column, std::int64_t height,
                         std::int64_t length, std::int64_t rows_apart, std::int64_t columns_apart) {
      if (height == 0 || length == 0 || row == rows.size) {
        return;
      }
      Piece& piece = pieces_.emplace_back(Piece{std::size_t(height), std::size_t(length)});
      for (std::size_t index = 0; index < count(); ++index) {
        const auto distance = [&](std::int64_t down, std::int64_t along) {
          return (down * rows.strides[index] + along * columns.strides[index]) *
                 std::int64_t(width_);
        };
        piece.offsets.push_back(distance(row, column));
        piece.operands.push_back({.row_stride = distance(rows_apart, columns_apart),
                                  .repeats = columns.strides[index] == 0});
        if (index >= operation_.inputs.size()) {
          piece.operands.back().write = write_of(index, rows, columns);
        }
      }
    };
    add(0, 0, paired, columns.size, 1, 0);
    add(paired, 0, 2, half, 0, half);
    add(paired, 2 * half, 1, columns.size - 2 * half, 0, 0);
  }

  const Operation& operation_;
  std::vector<Address> addresses_;
  std::size_t width_;
  std::vector<T*> firsts_;
  std::vector<std::ptrdiff_t> outer_;
  std::vector<Sum> sums_;
  std::vector<Piece> pieces_;
};

}  // namespace

template <class T>
std::unique_ptr<Instruction<T>> bind_map(const Operation& operation, const Binding<T>& binding) {
  return std::make_unique<Map<T>>(operation, binding);
}
template std::unique_ptr<Instruction<float>> bind_map(const Operation&, const Binding<float>&);
template std::unique_ptr<Instruction<double>> bind_map(const Operation&, const Binding<double>&);

}  // namespace trellis
