#pragma once

#include <vector>

#include "records/manifest.hpp"
#include "store/netcdf.hpp"

/// The two small tables that runs refer to by number: `/layouts` and `/datasets`.
namespace trellis::store {

void write_lookup_tables(hid_t file, netcdf::TextWriter& text, const Manifest& manifest);
Layouts read_layouts(hid_t file);
std::vector<StoredDataset> read_datasets(hid_t file, bool is_format_2);

}  // namespace trellis::store
