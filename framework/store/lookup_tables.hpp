#pragma once

#include <vector>

#include "store/manifest.hpp"
#include "store/netcdf.hpp"

/// The two small tables that runs refer to by number: `/layouts` and `/datasets`.
namespace trellis::store {

void write_layouts(hid_t file, netcdf::TextWriter& text, const Layouts& layouts);
Layouts read_layouts(hid_t file);

void write_datasets(hid_t file, netcdf::TextWriter& text,
                    const std::vector<StoredDataset>& datasets);
std::vector<StoredDataset> read_datasets(hid_t file);

}  // namespace trellis::store
