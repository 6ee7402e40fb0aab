// An array of an HDF5 file as netCDF's CF conventions mean it, and as xarray reads it.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <trellis/dataset.hpp>
#include <trellis/hdf5_reader.hpp>
#include <trellis/large_arrays.hpp>
#include <trellis/text_file.hpp>

namespace trellis {

class Hdf5Array {
 public:
  /// The array that the key `name` names.
  Hdf5Array(const Hdf5File& file, const Settings& settings, std::string_view name)
      : path_(settings.text(name)), key_(settings.key(name)) {
    const auto array = file.array(path_);
    if (!array) {
      throw InputError(key_,
                       fmt::format("the file has no array '{}'; `h5ls -r` lists them", path_));
    }
    const auto& shape = array->shape;
    const double size = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
    if (shape.empty() || size == 0) {
      throw error("has no rows of numbers");
    }
    rows = shape[0];
    check_dataset_size(settings, name, rows, size / rows);
    columns = static_cast<std::size_t>(size) / rows;
    read(*array);
  }

  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return std::span(values).subspan(index * columns, columns);
  }

  /// Why the row cannot be used, if it holds an infinity, or a missing value that it may not.
  [[nodiscard]] std::optional<std::string> fault(std::size_t index, bool may_miss) const {
    for (const double value : row(index)) {
      if (std::isinf(value) || (std::isnan(value) && !may_miss)) {
        return fmt::format(
            "row {} of '{}' holds {}", index + 1, path_,
            std::isinf(value) ? "an infinity" : "nan, or its _FillValue or missing_value");
      }
    }
    return std::nullopt;
  }

  void require_usable(bool may_miss) const {
    if (is_all_finite_) {
      return;
    }
    for (std::size_t index = 0; index < rows; ++index) {
      if (const auto found = fault(index, may_miss)) {
        throw InputError(
            key_,
            *found + (fault(index, true) ? "" : "; set `missing = drop` or `missing = mean`"));
      }
    }
  }

  std::size_t rows = 0;
  std::size_t columns = 0;
  /// [row][column]; NaN where a value is missing.
  std::vector<double> values;

 private:
  [[nodiscard]] InputError error(const std::string& message) const {
    return {key_, fmt::format("the array '{}' {}", path_, message)};
  }

  /// Empty if the array has no such attribute.
  [[nodiscard]] std::vector<double> attribute(const StoredArray& array, const char* name) const {
    auto numbers = array.attribute(name);
    if (!numbers) {
      throw error(fmt::format("has a {} that is not a number", name));
    }
    return *std::move(numbers);
  }

  /// Piece by piece, so that all is done to a number while it is in the cache.
  void read(const StoredArray& array) {
    constexpr std::size_t piece_numbers = 1U << 15U;
    std::vector<double> marks = attribute(array, "_FillValue");
    std::ranges::copy(attribute(array, "missing_value"), std::back_inserter(marks));
    const auto scale = attribute(array, "scale_factor");
    const auto offset = attribute(array, "add_offset");
    if (scale.size() > 1 || offset.size() > 1) {
      throw error("has more than one scale_factor or add_offset");
    }
    reserve_large(values, rows * columns);
    const std::size_t height = round_up(divide_up(piece_numbers, columns), array.chunk_rows);
    for (std::size_t first = 0; first < rows; first += height) {
      const std::size_t count = std::min(height, rows - first);
      if (!array.append(first, count, values)) {
        throw error(
            array.has_unknown_filter
                ? "has a compression that Trellis cannot read, such as lzf; save it with gzip"
                : "cannot be read as numbers");
      }
      const std::span piece = std::span(values).last(count * columns);
      // The marks are compared with the values as they are stored, before unpacking.
      for (const double mark : marks) {
        std::ranges::replace(piece, array.is_float32 ? static_cast<float>(mark) : mark,
                             std::nan(""));
      }
      if (!scale.empty() || !offset.empty()) {
        for (double& value : piece) {
          value = value * (scale.empty() ? 1 : scale[0]) + (offset.empty() ? 0 : offset[0]);
        }
      }
      is_all_finite_ = is_all_finite_ && are_all_finite(piece);
    }
  }

  std::string path_;
  std::string key_;
  bool is_all_finite_ = true;
};

}  // namespace trellis
