#include "data/encoded_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trellis {
namespace {

template <class T>
const std::array<T, 256>& byte_values() {
  static const auto values = [] {
    std::array<T, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = static_cast<T>(byte) / 255;
    }
    return table;
  }();
  return values;
}

}  // namespace

EncodedRows::EncodedRows(const std::vector<Column>& columns, const Rows& rows)
    : EncodedRows(columns, rows.features.data()) {
  bytes_ = rows.bytes.get();
  shared_ = rows.shared_features ? &rows : nullptr;
  is_plain_ &= bytes_ == nullptr && shared_ == nullptr;
}

EncodedRows::EncodedRows(const std::vector<Column>& columns, const double* cells, bool are_encoded)
    : columns_(columns),
      cells_(cells),
      has_categories_(!are_encoded &&
                      std::ranges::any_of(
                          columns, [](const Column& each) { return !each.categories.empty(); })),
      is_plain_(!has_categories_),
      scratch_(std::transform_reduce(columns.begin(), columns.end(), std::size_t{0}, std::plus(),
                                     std::mem_fn(&Column::width))),
      room_(are_encoded ? scratch_.size() : columns.size()) {}

const double* EncodedRows::converted_row(std::size_t number, std::span<const double> fill) {
  const double* values = scratch_.data();
  if (bytes_ != nullptr) {
    convert_bytes(number, scratch_.data());
  } else {
    const double* cells =
        shared_ != nullptr ? shared_->features_of(number, room_) : cells_ + number * room_.size();
    if (has_categories_) {
      encode_row(columns_, cells, scratch_.data());
    } else {
      values = cells;
    }
  }
  if (fill.empty()) {
    return values;
  }
  std::transform(values, values + width(), fill.begin(), scratch_.begin(),
                 [](double value, double mean) { return std::isnan(value) ? mean : value; });
  return scratch_.data();
}

template <class T>
void EncodedRows::convert_bytes(std::size_t number, T* into) const {
  const std::uint8_t* first = bytes_ + number * width();
  std::transform(first, first + width(), into,
                 [&values = byte_values<T>()](std::uint8_t byte) { return values[byte]; });
}

template <class T>
Buffer<T> EncodedRows::gather(RowNumbers rows, std::span<const double> fill, const Scaling& scaling,
                              std::size_t steps) {
  const std::size_t inputs = width();
  Buffer<T> gathered(rows.size() * steps * inputs);
  T* next = gathered.data();
  // A lone target, which every seed gathers for itself.
  if (columns_.size() == 1 && steps == 1 && fill.empty() && bytes_ == nullptr &&
      shared_ == nullptr) {
    if (has_categories_ && scaling.offset.empty()) {
      for (const std::uint32_t row : rows) {
        if (std::isnan(cells_[row])) {
          std::fill_n(next, inputs, cells_[row]);
        } else {
          next[static_cast<std::size_t>(cells_[row])] = 1;
        }
        next += inputs;
      }
      return gathered;
    }
    if (inputs == 1 && is_plain_) {
      std::ranges::transform(rows, next, [&](std::uint32_t row) {
        return static_cast<T>(scaling.apply(0, cells_[row]));
      });
      return gathered;
    }
  }
  for (const std::uint32_t first : rows) {
    for (std::size_t step = 0; step < steps; ++step, next += inputs) {
      const auto own_fill = fill.empty() ? fill : fill.subspan(step * inputs);
      if (!scaling.offset.empty()) {
        const double* values = row(first + step, own_fill);
        const double* offset = &scaling.offset[step * inputs];
        const double* scale = &scaling.scale[step * inputs];
        for (std::size_t index = 0; index < inputs; ++index) {
          next[index] = static_cast<T>((values[index] - offset[index]) / scale[index]);
        }
      } else if (bytes_ != nullptr) {
        convert_bytes(first + step, next);
      } else {
        std::copy_n(row(first + step, own_fill), inputs, next);
      }
    }
  }
  return gathered;
}

template Buffer<float> EncodedRows::gather(RowNumbers, std::span<const double>, const Scaling&,
                                           std::size_t);
template Buffer<double> EncodedRows::gather(RowNumbers, std::span<const double>, const Scaling&,
                                            std::size_t);

std::shared_ptr<const Buffer<double>> EncodedTables::of(const Dataset& data, const Rows& rows) {
  const std::lock_guard lock(mutex_);
  auto& table = tables_[&rows == &data.rows ? 0 : 1];
  if (!table) {
    std::vector<std::uint32_t> all(rows.count);
    std::iota(all.begin(), all.end(), 0);
    table = std::make_shared<const Buffer<double>>(
        EncodedRows(data.schema.features, rows).gather<double>(all, {}, {}));
  }
  return table;
}

}  // namespace trellis
