// Most outputs and gradients of a relu are zero, and so are one-hot inputs and a picture's
// background. Adding 0 × w leaves a sum as it is, unless w is not finite or the sum is -0. In those
// two cases nothing is skipped, so the bits are always those of the full product.
#include "kernels/sparse_product.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <trellis/buffer.hpp>
#include <trellis/lanes.hpp>

#include "kernels/mask_bits.hpp"

namespace trellis {
namespace {

/// Bit k stands for step k of a slab of the depth.
using Steps = std::uint64_t;
constexpr std::size_t most_steps = 64;
constexpr std::size_t most_band_rows = 128;
/// The registers of a row, with which a slab of the right matrix still fits in the first cache.
constexpr std::size_t most_row_registers = sizeof(Register<float>) == 64 ? 8 : 12;

/// Some rows of the left matrix, over a slab of the depth.
template <class T>
struct Slab {
  MatrixView<T> left;
  std::size_t rows;
  std::size_t steps;

  [[nodiscard]] Steps all() const { return ~Steps{0} >> (most_steps - steps); }
};

/// Writes up to a vector's worth past the slab's rows.
template <class T>
TRELLIS_KERNEL void find_nonzero(const Slab<T> slab, Steps* nonzero) {
  constexpr std::size_t vector = vector_width<T>;
  if (slab.left.column_stride == 1) {
    for (std::size_t row = 0; row < slab.rows; ++row) {
      Steps found = 0;
      for (std::size_t step = 0; step < slab.steps; step += vector) {
        found |= nonzero_bits(Vec<T>::load(slab.left.data + row * slab.left.row_stride + step))
                 << step;
      }
      nonzero[row] = found & slab.all();
    }
    return;
  }
  using Words = Native<BitsOf<T>>;
  constexpr std::size_t word_bits = 8 * sizeof(T);
  for (std::size_t row = 0; row < slab.rows; row += vector) {
    std::array<Steps, vector> found{};
    for (std::size_t first = 0; first < slab.steps; first += word_bits) {
      Words words{};
      for (std::size_t step = std::min(slab.steps, first + word_bits); step-- > first;) {
        const auto numbers = Vec<T>::load(slab.left.data + step * slab.left.column_stride + row);
        words = words + words - std::bit_cast<Words>((numbers != 0).registers[0].holds);
      }
      for (std::size_t index = 0; index < vector; ++index) {
        found[index] |= Steps{words[index]} << first;
      }
    }
    std::ranges::copy(found, nonzero + row);
  }
}

/// The word that holds the sign of -0 is the least of all integers.
template <class T, std::size_t Registers>
bool has_negative_zero(const Vec<T, Registers>& row) {
  using Words = Native<std::int32_t>;
  auto least = std::bit_cast<Words>(native(row.registers[0]));
  TRELLIS_UNROLL
  for (const Register<T>& part : row.registers) {
    const auto words = std::bit_cast<Words>(native(part));
    least = words < least ? words : least;
  }
  const Words found = least == std::numeric_limits<std::int32_t>::min();
  return nonzero_bits(from_native<T>(std::bit_cast<Native<T>>(found)).data) != 0;
}

/// Returns whether all of it is finite.
template <class Row, class T>
bool copy_panel(const T* right, std::size_t stride, std::size_t steps, T* panel) {
  Vec<T> faults = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    const Row row = Row::load(right + step * stride);
    row.store(panel + step * Row::size);
    Vec<T> total = 0;
    TRELLIS_UNROLL
    for (const Register<T>& part : row.registers) {
      total.registers[0] += part;
    }
    faults = faults | LaneGroup<T>::fault(total);
  }
  return !any(is_nan(faults));
}

/// The `Registers` from `column` on, of a band of at most `most_band_rows` rows.
template <class T, std::size_t Registers>
TRELLIS_KERNEL void multiply_band(const Product<T> product, std::size_t column) {
  using Row = Vec<T, Registers>;
  alignas(buffer_alignment) std::array<T, most_steps * Row::size> panel;
  alignas(buffer_alignment) std::array<T, most_band_rows * Row::size> so_far;
  std::array<Steps, most_band_rows> nonzero;
  const std::size_t each = divide_up(product.depth, divide_up(product.depth, most_steps));
  const std::size_t last_size = product.columns - column - (Registers - 1) * vector_width<T>;
  for (std::size_t done = 0; done < product.depth; done += each) {
    Slab<T> slab{product.left, product.rows, std::min(each, product.depth - done)};
    slab.left.data += done * slab.left.column_stride;
    const std::size_t stride = product.right.row_stride;
    if (copy_panel<Row>(product.right.data + done * stride + column, stride, slab.steps,
                        panel.data())) {
      find_nonzero(slab, nonzero.data());
    } else {
      nonzero.fill(slab.all());
    }
    for (std::size_t row = 0; row < product.rows; ++row) {
      const T* const left = slab.left.data + row * slab.left.row_stride;
      const auto start = [&] {
        return product.start != nullptr
                   ? Row::load(product.start + row * product.start_stride + column)
                   : Row(0);
      };
      Row sums = done > 0 ? Row::load(&so_far[row * Row::size]) : start();
      for (Steps rest = nonzero[row]; rest != 0; rest &= rest - 1) {
        const auto step = static_cast<unsigned>(std::countr_zero(rest));
        sums = fma(Row(left[step * slab.left.column_stride]), Row::load(&panel[step * Row::size]),
                   sums);
      }
      if (done + slab.steps < product.depth) {
        sums.store(&so_far[row * Row::size]);
        continue;
      }
      if (has_negative_zero(sums)) [[unlikely]] {
        sums = start();
        const T* const whole_row = product.left.data + row * product.left.row_stride;
        for (std::size_t step = 0; step < product.depth; ++step) {
          sums = fma(Row(whole_row[step * product.left.column_stride]),
                     Row::load(product.right.data + step * stride + column), sums);
        }
      }
      const std::size_t place = row * product.result_row() + column;
      if (product.factors != nullptr) {
        sums *= Row::load(product.factors + place);
      }
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < Registers; ++index) {
        Vec<T> one;
        one.registers[0] = sums.registers[index];
        T* const to = product.result + place + index * vector_width<T>;
        index + 1 < Registers ? one.store(to) : one.store_up_to(to, last_size);
      }
    }
  }
}

/// The share of the left matrix that is not zero, judged by a few vectors along its diagonal.
template <class T>
double sampled_density(const Product<T>& product) {
  constexpr std::size_t samples = 256 / vector_width<T>;
  const bool is_by_row = product.left.column_stride == 1;
  const std::size_t lines = is_by_row ? product.rows : product.depth;
  const std::size_t places = (is_by_row ? product.depth : product.rows) - vector_width<T> + 1;
  const std::size_t stride = is_by_row ? product.left.row_stride : product.left.column_stride;
  int count = 0;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    count += std::popcount(nonzero_bits(Vec<T>::load(
        product.left.data + sample * lines / samples * stride + sample * places / samples)));
  }
  return count / 256.0;
}

/// The estimated cycles of a register's multiply-add in a tile.
constexpr double tile_cycles = 0.57;

/// The registers that a row has in each band.
template <class T>
std::size_t band_registers(const Product<T>& product) {
  const std::size_t registers = divide_up(product.columns, vector_width<T>);
  return divide_up(registers, divide_up(registers, most_row_registers));
}

/// The estimated time with skipping, over that of the tiles, or else 1. Skipping loads a register
/// for each multiply-add, and has one chain for each register, where the tiles have twelve.
template <class T>
double share_with_skipping(const Product<T>& product) {
  if (std::min(product.rows, product.depth) < 16 || product.columns == 1 ||
      product.row_offsets != nullptr || product.depth_offsets != nullptr ||
      (product.left.row_stride != 1 && product.left.column_stride != 1)) {
    return 1;
  }
  const double registers = band_registers(product);
  const double full = tile_cycles * registers;
  const double overhead = (25 + 2 * registers) / std::min(product.depth, most_steps) +
                          2 * registers / std::min(product.rows, most_band_rows);
  return overhead >= full
             ? 1
             : std::min(
                   1.0,
                   (overhead + sampled_density(product) * std::max(4.0, 0.72 * registers)) / full);
}

}  // namespace

template <class T>
double lone_cycles(const Product<T>& product) {
  return share_with_skipping(product) * tile_cycles * product.rows * product.depth *
         divide_up(product.columns, vector_width<T>);
}
template double lone_cycles(const Product<float>&);
template double lone_cycles(const Product<double>&);

template <class T>
bool multiply_sparse(const Product<T>& product) {
  if (share_with_skipping(product) == 1) {
    return false;
  }
  const std::size_t registers = divide_up(product.columns, vector_width<T>);
  const std::size_t each = band_registers(product);
  static constexpr auto kernels = []<std::size_t... Fewer>(std::index_sequence<Fewer...>) {
    return std::array{multiply_band<T, Fewer + 1>...};
  }(std::make_index_sequence<most_row_registers>{});
  const std::size_t rows =
      round_up(divide_up(product.rows, divide_up(product.rows, most_band_rows)), vector_width<T>);
  for (std::size_t row = 0; row < product.rows; row += rows) {
    const Product<T> band = product.part(row, std::min(rows, product.rows - row), 1);
    for (std::size_t first = 0; first < registers; first += each) {
      kernels[std::min(each, registers - first) - 1](band, first * vector_width<T>);
    }
  }
  return true;
}
template bool multiply_sparse(const Product<float>&);
template bool multiply_sparse(const Product<double>&);

}  // namespace trellis
