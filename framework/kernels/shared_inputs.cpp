#include <algorithm>
#include <cstring>

#include <trellis/maths.hpp>
#include <trellis/shared_inputs.hpp>
#include <trellis/simd/transpose.hpp>

namespace trellis {
namespace {

using WideVec = Vec<double>;

Buffer<double> padded_copy(const std::vector<double>& values, std::size_t size, double otherwise) {
  Buffer<double> copy(size + WideVec::size);
  std::fill(std::ranges::copy(values, copy.begin()).out, copy.end(), otherwise);
  return copy;
}

TRELLIS_INLINE void store_narrowed(const WideVec& values, double* to) { values.store(to); }
TRELLIS_INLINE void store_narrowed(const WideVec& values, float* to) {
  using Narrow [[gnu::vector_size(WideVec::size * sizeof(float))]] = float;
  const Narrow narrow = __builtin_convertvector(native(values.registers[0]), Narrow);
  std::memcpy(to, &narrow, sizeof narrow);
}

/// Where one lane's samples of one split lie.
struct SampleFinder {
  const double* table = nullptr;
  std::size_t row_size = 0;
  const std::uint32_t* first_rows = nullptr;
  /// The lane's part of `Batch::order`, or null.
  const std::uint32_t* order = nullptr;

  [[nodiscard]] std::size_t sample(std::size_t place) const {
    return order == nullptr ? place : order[place];
  }
  [[nodiscard]] const double* inputs(std::size_t place) const {
    return table + first_rows[sample(place)] * row_size;
  }
};

/// Each lane scales this many rows at a time, which then are interleaved as one long row.
std::size_t tile_rows(std::size_t inputs, std::size_t width) {
  constexpr std::size_t most_numbers = 2048;
  return std::max<std::size_t>(1, std::min(64 / width, most_numbers / (inputs * width)));
}

/// The room for a lane's tile, and for a vector that runs past its end.
std::size_t tile_size(std::size_t inputs, std::size_t width) {
  return padded(tile_rows(inputs, width) * inputs + WideVec::size);
}

}  // namespace

template <class T>
SharedInputReader<T>::SharedInputReader(const Pack<T>& pack) : inputs_(pack.schema->inputs) {
  if (std::ranges::none_of(
          pack.lanes, [](const Lane<T>& lane) { return lane.data && lane.data->copy_inputs; })) {
    return;
  }
  for (const Lane<T>& lane : pack.lanes) {
    const Data<T>& data = *lane.data;
    lanes_.push_back(
        {&data,
         data.input_fill.empty() ? Buffer<double>() : padded_copy(data.input_fill, inputs_, 0),
         padded_copy(data.input_scaling.offset, inputs_, 0),
         padded_copy(data.input_scaling.scale, inputs_, 1)});
  }
  scaled_.reserve(lanes_.size() * tile_size(inputs_, lanes_.size()));
}

template <class T>
TRELLIS_KERNEL void SharedInputReader<T>::read(Split split, Batch rows, T* to) {
  const auto index = static_cast<std::size_t>(split);
  const std::size_t width = lanes_.size();
  const std::size_t inputs = inputs_;
  const std::size_t all_rows = lanes_[0].data->samples[index].rows;
  std::array<SampleFinder, most_lanes> finders;
  for (std::size_t lane = 0; lane < width; ++lane) {
    const SharedInputs& shared = lanes_[lane].data->shared_inputs[index];
    finders[lane] = {shared.table ? shared.table->data() : nullptr, shared.row_size,
                     shared.first_rows.data(),
                     rows.order == nullptr ? nullptr : rows.order + lane * all_rows};
  }
  const std::size_t tile = tile_rows(inputs, width);
  const std::size_t room = tile_size(inputs, width);
  // The rows come from main memory, and so do their numbers, so both are asked for early.
  const std::size_t ahead = width == 1 ? 32 : std::max<std::size_t>(2, tile);
  constexpr std::size_t line = buffer_alignment / sizeof(double);
  constexpr std::size_t most_prefetched = 32 * line;

  for (std::size_t first = rows.first; first < rows.first + rows.count; first += tile) {
    const std::size_t count = std::min(tile, rows.first + rows.count - first);
    for (std::size_t lane = 0; lane < width; ++lane) {
      const SampleFinder finder = finders[lane];
      const LaneScaling& own = lanes_[lane];
      const double* const fill = own.fill.data();
      const double* const offset = own.offset.data();
      const double* const scale = own.scale.data();
      T* scaled = width == 1 ? to : scaled_.data() + lane * room;
      for (std::size_t place = first; place < first + count; ++place, scaled += inputs) {
        if (finder.table == nullptr) {
          std::copy_n(&own.data->samples[index].inputs[finder.sample(place) * inputs], inputs,
                      scaled);
          continue;
        }
        const double* const from = finder.inputs(place);
        const double* const coming = finder.inputs(std::min(place + ahead, all_rows - 1));
        __builtin_prefetch(finder.first_rows +
                           finder.sample(std::min(place + 2 * ahead, all_rows - 1)));
        __builtin_prefetch(coming + std::min(inputs, most_prefetched) - 1);
        for (std::size_t input = 0; input < inputs; input += WideVec::size) {
          if (input % line == 0 && input < most_prefetched) {
            __builtin_prefetch(coming + input);
          }
          WideVec values = WideVec::load(from + input);
          if (fill != nullptr) {
            values = select(is_nan(values), WideVec::load(fill + input), values);
          }
          store_narrowed((values - WideVec::load(offset + input)) / WideVec::load(scale + input),
                         scaled + input);
        }
      }
    }
    if (width > 1) {
      transpose(
          width, count * inputs, [&](std::size_t lane) { return scaled_.data() + lane * room; }, to,
          width);
    }
    to += count * inputs * width;
  }
}

template class SharedInputReader<float>;
template class SharedInputReader<double>;

}  // namespace trellis
