#include "store/kept_tables.hpp"

#include <sys/stat.h>

#include <hdf5_hl.h>

#include "store/netcdf.hpp"

namespace trellis::store {
namespace {

constexpr auto kept_group = "data";

SharedBytes bytes_of(hid_t file, const hdf5::Dataset& table) {
  const haddr_t offset = H5Dget_offset(table.id());
  if (offset == HADDR_UNDEF) {  // another tool has compressed the file
    const auto copy = std::make_shared<std::pair<std::string, std::string_view>>();
    copy->second = copy->first.assign(table.rows() * table.width(), '\0');
    hdf5::check(
        H5Dread(table.id(), H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, copy->first.data()));
    return {copy, &copy->second};
  }
  void* handle = nullptr;
  hdf5::check(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle));
  const int descriptor = *static_cast<int*>(handle);
  if (struct stat facts{}; ::fstat(descriptor, &facts) != 0 ||
                           std::cmp_greater(offset, facts.st_size) ||
                           table.rows() > facts.st_size - offset) {
    throw hdf5::Damage(file, "its data is cut short");
  }
  return map_bytes(descriptor, offset, table.rows());
}

}  // namespace

void write_kept_tables(hid_t file, const std::vector<KeyColumn>& parameters) {
  KeptTables tables;
  for (const KeyColumn& column : parameters) {
    for (const std::string& value : column.values) {
      if (SharedBytes bytes = value.starts_with('/') ? held_table(value) : nullptr) {
        tables[std::filesystem::path(value).filename()] = std::move(bytes);
      }
    }
  }
  if (tables.empty()) {
    return;
  }
  const hdf5::Handle group = hdf5::create_group(file, kept_group);
  for (const auto& [name, bytes] : tables) {
    // In one piece, so that a reader can map it.
    const hsize_t size = bytes->size();
    const hdf5::Handle space(H5Screate_simple(1, &size, nullptr));
    const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    hdf5::check(H5Pset_obj_track_times(creation, false));
    hdf5::check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED));
    const hdf5::Handle table(
        H5Dcreate2(group, name.c_str(), H5T_STD_U8LE, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    hdf5::check(H5Dwrite(table, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes->data()));
    hdf5::check(
        H5DSattach_scale(table, netcdf::make_dimension(group, name + ".bytes", size).scale, 0));
  }
}

KeptTables hold_kept_tables(hid_t file) {
  KeptTables tables;
  if (H5Lexists(file, kept_group, H5P_DEFAULT) > 0) {
    for (const std::string& name : hdf5::members(file, kept_group)) {
      if (name.ends_with(".table")) {
        tables[name] = hold_table(name, bytes_of(file, {file, kept_group + ('/' + name)}));
      }
    }
  }
  return tables;
}

}  // namespace trellis::store
