// An array of an HDF5 file as netCDF's CF conventions mean it, and as xarray reads it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <fmt/format.h>
#include <hdf5.h>

#include <trellis/dataset.hpp>
#include <trellis/large_arrays.hpp>
#include <trellis/text_file.hpp>

namespace trellis {

/// An HDF5 identifier, which is negative after a failure.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(id) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

inline Hdf5Handle open_hdf5(const std::string& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);  // a notebook may still have it open
  return Hdf5Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

class Hdf5Array {
 public:
  /// The array that the key `name` names.
  Hdf5Array(hid_t file, const Settings& settings, std::string_view name)
      : path_(settings.text(name)), key_(settings.key(name)) {
    const Hdf5Handle array(H5Dopen2(file, path_.c_str(), H5P_DEFAULT));
    if (array < 0) {
      throw InputError(key_,
                       fmt::format("the file has no array '{}'; `h5ls -r` lists them", path_));
    }
    const Hdf5Handle space(H5Dget_space(array));
    std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
    H5Sget_simple_extent_dims(space, shape.data(), nullptr);
    const double size = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
    if (shape.empty() || size == 0) {
      throw error("has no rows of numbers");
    }
    rows = shape[0];
    check_dataset_size(settings, name, rows, size / rows);
    reserve_large(values, static_cast<std::size_t>(size));
    values.resize(static_cast<std::size_t>(size));
    columns = values.size() / rows;
    const Hdf5Handle type(H5Dget_type(array));
    const bool is_float32 = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    if (H5Dread(array, is_float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL,
                H5P_DEFAULT, values.data()) < 0) {
      throw error("cannot be read as numbers");
    }
    if (is_float32) {
      widen();
    }
    mask_missing(array, is_float32);
    unpack(array);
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
    if (are_all_finite(values)) {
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
  [[nodiscard]] std::vector<double> attribute(hid_t array, const char* name) const {
    if (H5Aexists(array, name) <= 0) {
      return {};
    }
    const Hdf5Handle found(H5Aopen(array, name, H5P_DEFAULT));
    std::vector<double> numbers(
        std::max<hssize_t>(H5Sget_simple_extent_npoints(Hdf5Handle(H5Aget_space(found))), 0));
    if (!numbers.empty() && H5Aread(found, H5T_NATIVE_DOUBLE, numbers.data()) < 0) {
      throw error(fmt::format("has a {} that is not a number", name));
    }
    return numbers;
  }

  /// Turns the floats at the start of `values` into doubles, faster than the library does.
  void widen() {
    const auto* const bytes = reinterpret_cast<const char*>(values.data());
    std::array<float, 64> piece{};
    std::size_t end = values.size();
    for (; end >= piece.size(); end -= piece.size()) {
      std::memcpy(piece.data(), bytes + (end - piece.size()) * sizeof(float), sizeof piece);
      std::copy_n(piece.begin(), piece.size(), &values[end - piece.size()]);
    }
    std::memcpy(piece.data(), bytes, end * sizeof(float));
    std::copy_n(piece.begin(), end, values.begin());
  }

  /// The marks are compared with the values as they are stored, before unpacking.
  void mask_missing(hid_t array, bool is_float32) {
    for (const char* name : {"_FillValue", "missing_value"}) {
      for (const double mark : attribute(array, name)) {
        std::ranges::replace(values, is_float32 ? static_cast<float>(mark) : mark, std::nan(""));
      }
    }
  }

  void unpack(hid_t array) {
    const auto scale = attribute(array, "scale_factor");
    const auto offset = attribute(array, "add_offset");
    if (scale.size() > 1 || offset.size() > 1) {
      throw error("has more than one scale_factor or add_offset");
    }
    if (!scale.empty() || !offset.empty()) {
      for (double& value : values) {
        value = value * (scale.empty() ? 1 : scale[0]) + (offset.empty() ? 0 : offset[0]);
      }
    }
  }

  std::string path_;
  std::string key_;
};

}  // namespace trellis
