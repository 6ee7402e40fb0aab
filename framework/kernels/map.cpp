// An element-wise formula's loops. The plugin's own code takes the two innermost.
#include <algorithm>

#include "kernels/instruction.hpp"

namespace trellis {
namespace {

template <class T>
class Map final : public Instruction<T> {
 public:
  Map(const Operation& operation, const LoopNest& nest, std::size_t width)
      : operation_(operation), addresses_(nest.operands), width_(width), firsts_(count()) {
    Loops loops = merged(nest.loops);
    Loops none;
    const auto is_along_rows = [](std::int64_t stride) { return stride == 0 || stride == 1; };
    const bool has_columns =
        !loops.empty() && std::ranges::all_of(loops.back().strides, is_along_rows);
    Loop columns = take_innermost(has_columns ? loops : none, count());
    const Loop rows = take_innermost(loops, count());
    outer_ = offsets_of(loops, count(), width);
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
    for (Piece& piece : pieces_) {
      MapOperand<T>* const operands = piece.operands.data();
      for (std::size_t index = 0, at = operation_.inputs.size(); at < count(); ++index, ++at) {
        const Result& result = operation_.results[index];
        operands[at].adds = context.adds(result.write);
        firsts_[at] = result.array == no_array ? nullptr : firsts_[at];
      }
      const MapBlock<T> block{piece.rows, piece.columns, width_, operands};
      for (std::size_t turn = 0; turn < outer_.size(); turn += count()) {
        for (std::size_t index = 0; index < count(); ++index) {
          operands[index].data = firsts_[index] + piece.offsets[index] + outer_[turn + index];
        }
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

  [[nodiscard]] std::size_t count() const { return addresses_.size(); }

  /// A row that is left over is cut in halves, and what is left of those is paired with itself.
  void cut_into_pairs_of_rows(const Loop& rows, const Loop& columns) {
    const std::int64_t paired = rows.size - rows.size % 2;
    const std::int64_t vector = width_ == 1 ? vector_width<T> : 1;
    const std::int64_t half = columns.size / (2 * vector) * vector;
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
      }
    };
    add(0, 0, paired, columns.size, 1, 0);
    add(paired, 0, 2, half, 0, half);
    add(paired, 2 * half, 2, columns.size - 2 * half, 0, 0);
  }

  const Operation& operation_;
  std::vector<Address> addresses_;
  std::size_t width_;
  std::vector<T*> firsts_;
  std::vector<std::ptrdiff_t> outer_;
  std::vector<Piece> pieces_;
};

}  // namespace

template <class T>
std::unique_ptr<Instruction<T>> bind_map(const Operation& operation, const Binding<T>& binding) {
  return std::make_unique<Map<T>>(operation, binding.nest(operation), binding.width());
}
template std::unique_ptr<Instruction<float>> bind_map(const Operation&, const Binding<float>&);
template std::unique_ptr<Instruction<double>> bind_map(const Operation&, const Binding<double>&);

}  // namespace trellis
