#include "store/hdf5.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/format.h>

#include "store/file.hpp"

namespace trellis::hdf5 {
namespace {

/// A thread-safe build of the library has a handler of errors for each thread.
void prepare_thread() {
  // The library's own clean-up crashes on a file whose closing failed, as on a full disk.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Handle file_access() {
  prepare_thread();
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

/// netCDF-4 asks that the order of creation be kept.
Handle ordered_group_creation(hid_t kind) {
  Handle creation(H5Pcreate(kind));
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_obj_track_times(creation, false));
  return creation;
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void write_scalar(hid_t object, const std::string& name, hid_t type, const void* value) {
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, value));
}

herr_t collect_name(hid_t /*parent*/, const char* name, const auto* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

std::string last_error() {
  const int system_error = errno;
  std::string cause = "HDF5 failed";
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) {
      *static_cast<std::string*>(text) = error->desc;
    }
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
  // A failed system call is reported as several lines of buffer addresses and offsets.
  return cause.find("errno = ") == std::string::npos ? cause : std::strerror(system_error);
}

std::int64_t check_read(std::int64_t result, hid_t object) {
  return result >= 0 ? result : throw Damage(object, last_error());
}

std::string file_name(hid_t object) {
  std::string name(check(H5Fget_name(object, nullptr, 0)), '\0');
  check(H5Fget_name(object, name.data(), name.size() + 1));
  return name;
}

}  // namespace

Damage::Damage(hid_t object, const std::string& what_is_wrong)
    : InputError(file_name(object) + " is damaged: " + what_is_wrong), cause(what_is_wrong) {}

std::int64_t check(std::int64_t result) { return result >= 0 ? result : throw Error(last_error()); }

std::unique_lock<std::mutex> lock() {
  static std::mutex mutex;
  std::unique_lock held(mutex);
  prepare_thread();
  return held;
}

Handle::~Handle() {
  if (id_ >= 0) {
    H5Idec_ref(id_);
  }
}

Handle open_file(const std::filesystem::path& path) try {
  constexpr std::string_view signature = "\211HDF\r\n\032\n";
  const store::File file(path, O_RDONLY | O_NONBLOCK);
  std::string start(signature.size(), '\0');
  if (!is_regular_file(path) || !file.read(0, start) || start != signature) {
    return {};
  }
  const Handle access = file_access();
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
} catch (const std::system_error& error) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), error.code().message()));
} catch (const Error& error) {
  throw InputError(fmt::format("{} is damaged: {}", path.string(), error.what()));
}

Handle create_file(const std::filesystem::path& path) {
  const Handle access = file_access();
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  const Handle creation = ordered_group_creation(H5P_FILE_CREATE);
  check(H5Pset_istore_k(creation, 8));  // smaller chunk indexes, as most columns have one chunk
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access));
}

Handle create_group(hid_t parent, const std::string& name) {
  return Handle(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT,
                           ordered_group_creation(H5P_GROUP_CREATE), H5P_DEFAULT));
}

std::vector<std::string> members(hid_t file, const std::string& group) {
  std::vector<std::string> names;
  check_read(H5Literate_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr,
                                collect_name<H5L_info_t>, &names, H5P_DEFAULT),
             file);
  return names;
}

void write_attribute(hid_t object, const std::string& name, const std::string& text) {
  const char* const characters = text.c_str();
  write_scalar(object, name, text_type(), static_cast<const void*>(&characters));
}

void write_attribute(hid_t object, const std::string& name, std::int64_t number) {
  write_scalar(object, name, H5T_NATIVE_INT64, &number);
}

std::map<std::string, std::string> read_attributes(hid_t file, const std::string& path) {
  const Handle object(check_read(H5Oopen(file, path.c_str(), H5P_DEFAULT), file));
  std::vector<std::string> names;
  check_read(
      H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5A_info_t>, &names),
      file);
  std::map<std::string, std::string> attributes;
  for (const std::string& name : names) {
    const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
      continue;
    }
    if (H5Tget_class(type) == H5T_INTEGER) {
      std::int64_t number = 0;
      check(H5Aread(attribute, H5T_NATIVE_INT64, &number));
      attributes[name] = std::to_string(number);
    } else if (H5Tis_variable_str(type) > 0) {
      char* text = nullptr;
      check_read(H5Aread(attribute, type, static_cast<void*>(&text)), file);
      attributes[name] = text == nullptr ? "" : text;
      H5free_memory(text);
    }
  }
  return attributes;
}

Dataset::Dataset(hid_t file, const std::string& path)
    : dataset_(check_read(H5Dopen2(file, path.c_str(), H5P_DEFAULT), file)) {
  const Handle space(H5Dget_space(dataset_));
  std::array<hsize_t, H5S_MAX_RANK> sizes{0, 1};
  if (check(H5Sget_simple_extent_dims(space, sizes.data(), nullptr)) > 2) {
    throw Damage(file, path + " has more than two dimensions");
  }
  rows_ = sizes[0];
  width_ = sizes[1];
}

bool Dataset::is_text() const { return H5Tget_class(Handle(H5Dget_type(dataset_))) == H5T_STRING; }

std::array<hsize_t, 2> Dataset::chunk_shape() const {
  std::array<hsize_t, 2> shape{1, width_};
  if (const Handle creation(H5Dget_create_plist(dataset_));
      H5Pget_layout(creation) == H5D_CHUNKED) {
    check(H5Pget_chunk(creation, shape.size(), shape.data()));
  }
  return shape;
}

void Dataset::read_into(void* values, hid_t type, std::array<hsize_t, 2> start,
                        std::array<hsize_t, 2> sizes) const {
  if (sizes[0] * sizes[1] == 0) {
    return;
  }
  const Handle stored(H5Dget_space(dataset_));
  check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
  const Handle memory(H5Screate_simple(H5Sget_simple_extent_ndims(stored), sizes.data(), nullptr));
  // To convert even one number, the library would clear a megabyte.
  const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
  check(H5Pset_buffer(transfer, 8 * std::clamp<hsize_t>(sizes[0] * sizes[1], 1 << 9, 1 << 17),
                      nullptr, nullptr));
  check_read(H5Dread(dataset_, type, memory, stored, transfer, values), dataset_);
}

}  // namespace trellis::hdf5
