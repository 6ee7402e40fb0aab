#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <hdf5.h>

#include <trellis/error.hpp>

namespace trellis::hdf5 {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file of `object` cannot be read as it should be.
struct Damage : InputError {
  Damage(hid_t object, const std::string& what_is_wrong);

  std::string cause;
};

/// Returns `result`, or throws what the library says went wrong if it is negative.
std::int64_t check(std::int64_t result);

/// Where several threads use the library, each holds this while it does.
[[nodiscard]] std::unique_lock<std::mutex> lock();

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

template <class T>
hid_t type_of() {
  if constexpr (std::is_same_v<T, char>) {
    return H5T_C_S1;
  } else if constexpr (std::is_same_v<T, float>) {
    return H5T_NATIVE_FLOAT;
  } else if constexpr (std::is_same_v<T, double>) {
    return H5T_NATIVE_DOUBLE;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return H5T_NATIVE_INT64;
  } else {
    static_assert(std::is_same_v<T, std::uint64_t>);
    return H5T_NATIVE_UINT64;
  }
}

/// Neither takes a lock: a results file is written once, under another name, and never changed.
/// A file that is not HDF5 gives an empty handle, and one that cannot be read an InputError.
Handle open_file(const std::filesystem::path& path);
Handle create_file(const std::filesystem::path& path);
Handle create_group(hid_t parent, const std::string& name);
/// The names in a group, sorted.
std::vector<std::string> members(hid_t file, const std::string& group);

void write_attribute(hid_t object, const std::string& name, const std::string& text);
void write_attribute(hid_t object, const std::string& name, std::int64_t number);
/// The attributes that hold one text or one whole number, as text.
std::map<std::string, std::string> read_attributes(hid_t file, const std::string& path);

/// A dataset of one or two dimensions, open for reading.
class Dataset {
 public:
  Dataset(hid_t file, const std::string& path);

  [[nodiscard]] hid_t id() const { return dataset_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// Values a row: 1 for a plain column.
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] bool is_text() const;
  /// Rows and columns; one whole row if it is not stored in chunks.
  [[nodiscard]] std::array<hsize_t, 2> chunk_shape() const;

  template <class T>
  void read(std::array<hsize_t, 2> corner, std::array<hsize_t, 2> shape,
            std::vector<T>& values) const {
    if (corner[0] > rows_ || shape[0] > rows_ - corner[0]) {
      throw Damage(dataset_, "a column is shorter than the others say");
    }
    values.resize(shape[0] * shape[1]);
    read_into(values.data(), type_of<T>(), corner, shape);
  }
  template <class T>
  [[nodiscard]] std::vector<T> read_all() const {
    std::vector<T> values;
    read({0, 0}, {rows_, width_}, values);
    return values;
  }

 private:
  void read_into(void* values, hid_t type, std::array<hsize_t, 2> start,
                 std::array<hsize_t, 2> sizes) const;

  Handle dataset_;
  std::size_t rows_ = 0;
  std::size_t width_ = 1;
};

}  // namespace trellis::hdf5
