#include "registry/linked_hdf5.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

#include <hdf5.h>

#include "sdk/wide_loops.hpp"

namespace trellis {
namespace {

/// An HDF5 identifier, which is negative after a failure.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(id) {}
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;
  ~Hdf5Id() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Has the library write the chosen rows to `into`, as numbers of `type`.
using Fetch = std::function<bool(hid_t type, void* into)>;
using Appender = bool (*)(const Fetch& fetch, hid_t type, std::size_t count,
                          std::vector<double>& values);

bool append_doubles(const Fetch& fetch, hid_t type, std::size_t count,
                    std::vector<double>& values) {
  values.resize(values.size() + count);
  return fetch(type, values.data() + values.size() - count);
}

template <class Stored>
bool append_widened(const Fetch& fetch, hid_t type, std::size_t count,
                    std::vector<double>& values) {
  const auto stored = std::make_unique_for_overwrite<Stored[]>(count);  // NOLINT(*-c-arrays)
  if (!fetch(type, stored.get())) {
    return false;
  }
  with_wide_vectors([&] { values.insert(values.end(), stored.get(), stored.get() + count); });
  return true;
}

/// The type that the library is asked for, and what makes doubles of it.
struct Conversion {
  hid_t type;
  Appender append;
};

/// The library's own conversions take several times as long, so it gets only the rare types.
Conversion conversion_from(hid_t stored) {
  const Hdf5Id native(H5Tget_native_type(stored, H5T_DIR_ASCEND));
  for (const Conversion known : {Conversion{H5T_NATIVE_FLOAT, append_widened<float>},
                                 {H5T_NATIVE_UINT8, append_widened<std::uint8_t>},
                                 {H5T_NATIVE_INT8, append_widened<std::int8_t>},
                                 {H5T_NATIVE_UINT16, append_widened<std::uint16_t>},
                                 {H5T_NATIVE_INT16, append_widened<std::int16_t>},
                                 {H5T_NATIVE_INT32, append_widened<std::int32_t>},
                                 {H5T_NATIVE_INT64, append_widened<std::int64_t>}}) {
    if (H5Tequal(native, known.type) > 0) {
      return known;
    }
  }
  return {H5T_NATIVE_DOUBLE, append_doubles};
}

class LinkedArray final : public StoredArray {
 public:
  explicit LinkedArray(hid_t id) : array_(id), space_(H5Dget_space(id)) {
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int rank = std::max(H5Sget_simple_extent_dims(space_, sizes.data(), nullptr), 0);
    shape.assign(sizes.begin(), sizes.begin() + rank);
    if (const Hdf5Id creation(H5Dget_create_plist(id));
        H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, rank, sizes.data()) > 0) {
      chunk_rows = std::max<std::size_t>(sizes[0], 1);
      has_unknown_filter = H5Pall_filters_avail(creation) <= 0;
    }
    const Hdf5Id type(H5Dget_type(id));
    is_float32 = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    conversion_ = conversion_from(type);
  }

  bool append(std::size_t first, std::size_t count, std::vector<double>& values) const override {
    const std::array<hsize_t, H5S_MAX_RANK> corner{first};
    std::vector<hsize_t> sizes(shape.begin(), shape.end());
    sizes.at(0) = count;
    const Hdf5Id memory(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
    const std::size_t numbers =
        std::accumulate(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies<>());
    const auto fetch = [&](hid_t type, void* into) {
      return H5Sselect_hyperslab(space_, H5S_SELECT_SET, corner.data(), nullptr, sizes.data(),
                                 nullptr) >= 0 &&
             H5Dread(array_, type, memory, space_, H5P_DEFAULT, into) >= 0;
    };
    return conversion_.append(fetch, conversion_.type, numbers, values);
  }

  std::optional<std::vector<double>> attribute(const char* name) const override {
    if (H5Aexists(array_, name) <= 0) {
      return std::vector<double>{};
    }
    const Hdf5Id found(H5Aopen(array_, name, H5P_DEFAULT));
    std::vector<double> numbers(
        std::max<hssize_t>(H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(found))), 0));
    if (!numbers.empty() && H5Aread(found, H5T_NATIVE_DOUBLE, numbers.data()) < 0) {
      return std::nullopt;
    }
    return numbers;
  }

 private:
  Hdf5Id array_;
  Hdf5Id space_;
  Conversion conversion_{};
};

class LinkedFile final : public Hdf5File {
 public:
  explicit LinkedFile(hid_t id) : file_(id) {}

  [[nodiscard]] std::unique_ptr<StoredArray> array(const std::string& path) const override {
    const hid_t id = H5Dopen2(file_, path.c_str(), H5P_DEFAULT);
    return id < 0 ? nullptr : std::make_unique<LinkedArray>(id);
  }

 private:
  Hdf5Id file_;
};

class LinkedReader final : public Hdf5Reader {
 public:
  [[nodiscard]] bool recognises(const std::string& path) const override {
    start_library();
    return H5Fis_hdf5(path.c_str()) > 0;
  }

  [[nodiscard]] std::unique_ptr<Hdf5File> open(const std::string& path) const override {
    start_library();
    const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true);  // a notebook may still have it open
    const hid_t id = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
    return id < 0 ? nullptr : std::make_unique<LinkedFile>(id);
  }

 private:
  /// As the store starts it, since only the first start counts.
  static void start_library() {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
};

}  // namespace

const Hdf5Reader& linked_hdf5_reader() {
  static const LinkedReader reader;
  return reader;
}

}  // namespace trellis
