#pragma once

#include <algorithm>
#include <array>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/pack.hpp>
#include <trellis/random.hpp>
#include <trellis/shared_inputs.hpp>
#include <trellis/simd/transpose.hpp>

namespace trellis {

/// Some rows of every lane's data, as [row][column][lane].
template <class T>
struct Block {
  const T* inputs = nullptr;
  const T* targets = nullptr;
};

/// Serves a pack's data in blocks. A block is valid until the next is asked for.
template <class T>
class BatchLoader {
 public:
  explicit BatchLoader(const Pack<T>& pack)
      : pack_(pack),
        input_row_(pack.schema->inputs * pack.width()),
        target_row_(pack.schema->outputs * pack.width()),
        shared_(pack) {}

  Block<T> block(Split split, Batch rows) {
    const Block<T>& whole = in_order_[static_cast<std::size_t>(split)];
    if (rows.order != nullptr || (whole.inputs == nullptr && !put_in_order(split, rows))) {
      return gather(split, rows, gathered_);
    }
    return {whole.inputs + rows.first * input_row_, whole.targets + rows.first * target_row_};
  }

 private:
  using Line = Vec<T, buffer_alignment / sizeof(Vec<T>)>;

  /// Larger splits are interleaved block by block, not held a second time.
  static constexpr std::size_t most_bytes_kept = std::size_t{32} << 20U;

  /// A split that is measured only at the start and at the end is not worth keeping.
  static constexpr std::size_t passes_before_keeping = 2;

  /// Shuffled rows of a large table come from main memory, so they are asked for this early.
  static constexpr std::size_t ahead = 2;

  /// Whole cache lines, so it runs past the ends of both rows.
  static void copy_row(const T* row, const T* coming, std::size_t columns, T* to) {
    for (std::size_t column = 0; column < columns; column += Line::size) {
      __builtin_prefetch(coming + column);
      Line::load(row + column).store(to + column);
    }
  }

  static void pick(const T* table, std::size_t columns, std::span<const std::uint32_t> rows, T* to,
                   std::size_t width) {
    for (std::size_t column = 0; column < columns; ++column) {
      T* next = to + column * width;
      _Pragma("GCC unroll 4") for (const std::uint32_t row : rows) {
        *next = table[row * columns + column];
        next += columns * width;
      }
    }
  }

  [[gnu::noinline]] bool put_in_order(Split split, Batch wanted) {
    const auto index = static_cast<std::size_t>(split);
    const std::size_t rows = pack_.sizes[split];
    if (pack_.width() == 1 && !shared_.is_needed()) {
      const Samples<T>& own = (*pack_.lanes[0].data)[split];
      in_order_[index] = {own.inputs.data(), own.targets.data()};
    } else if (wanted.first == 0 && ++passes_[index] > passes_before_keeping &&
               rows * (input_row_ + target_row_) * sizeof(T) <= most_bytes_kept) {
      in_order_[index] = gather(split, {.count = rows}, kept_[index]);
    }
    return in_order_[index].inputs != nullptr;
  }

  [[gnu::noinline]] Block<T> gather(Split split, Batch rows, Samples<T>& into) {
    if (shared_.is_needed()) {
      shared_.read(split, rows, into.inputs.reserve(rows.count * input_row_));
    } else {
      gather(split, rows, &Samples<T>::inputs, pack_.schema->inputs, into.inputs);
    }
    gather(split, rows, &Samples<T>::targets, pack_.schema->outputs, into.targets);
    return {into.inputs.data(), into.targets.data()};
  }

  void gather(Split split, Batch rows, Buffer<T> Samples<T>::*part, std::size_t columns,
              Buffer<T>& into) const {
    const std::size_t width = pack_.width();
    const std::size_t all_rows = pack_.sizes[split];
    std::array<const T*, most_lanes> tables;
    for (std::size_t lane = 0; lane < width; ++lane) {
      tables[lane] =
          (pack_.lanes[lane].data->samples[static_cast<std::size_t>(split)].*part).data();
    }
    T* to = into.reserve(rows.count * columns * width);
    if (rows.order == nullptr && width > 1) {  // each lane's rows lie side by side, as one long row
      transpose(
          width, rows.count * columns,
          [&](std::size_t lane) { return tables[lane] + rows.first * columns; }, to, width);
      return;
    }
    if (rows.order != nullptr && columns < vector_width<T>) {  // too narrow for vectors to pay
      for (std::size_t lane = 0; lane < width; ++lane) {
        pick(tables[lane], columns, {rows.order + lane * all_rows + rows.first, rows.count},
             to + lane, width);
      }
      return;
    }
    const auto row_of = [&](std::size_t lane, std::size_t row) {
      return tables[lane] +
             columns * (rows.order == nullptr ? row : rows.order[lane * all_rows + row]);
    };
    for (std::size_t row = rows.first; row < rows.first + rows.count;
         ++row, to += columns * width) {
      if (width == 1) {
        copy_row(row_of(0, row), row_of(0, std::min(row + ahead, all_rows - 1)), columns, to);
      } else {
        transpose(
            width, columns, [&](std::size_t lane) { return row_of(lane, row); }, to, width);
      }
    }
  }

  Pack<T> pack_;
  std::size_t input_row_;
  std::size_t target_row_;
  SharedInputReader<T> shared_;
  std::array<Block<T>, splits.size()> in_order_;
  std::array<Samples<T>, splits.size()> kept_;
  std::array<std::size_t, splits.size()> passes_{};
  Samples<T> gathered_;
};

/// The order in which each lane takes its training rows: by its seed and the epoch alone.
template <class T>
class RowOrder {
 public:
  RowOrder(const Pack<T>& pack, bool shuffles)
      : lanes_(pack.lanes),
        rows_(pack.train_rows()),
        order_(shuffles ? rows_ * lanes_.size() : 0) {}

  /// For `Batch::order`: null if it does not shuffle.
  const std::uint32_t* of_epoch(std::int64_t epoch) {
    if (order_.empty() || std::exchange(epoch_, epoch) == epoch) {
      return order_.empty() ? nullptr : order_.data();
    }
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      Random(lanes_[lane].seed, Stream::shuffle, epoch).permute({&order_[lane * rows_], rows_});
    }
    return order_.data();
  }

 private:
  std::span<const Lane<T>> lanes_;
  std::size_t rows_;
  std::vector<std::uint32_t> order_;
  std::int64_t epoch_ = -1;
};

}  // namespace trellis
