#pragma once

#include "records/experiment.hpp"
#include "store/hdf5.hpp"
#include "text/binary_table.hpp"

// The group `/data`, in which a results file keeps the tables that were given from memory.
namespace trellis::store {

/// By name.
using KeptTables = std::map<std::string, SharedBytes>;

/// Copies the held tables that these parameters name.
void write_kept_tables(hid_t file, const std::vector<KeyColumn>& parameters);
/// Holds the tables of a file, without reading them.
KeptTables hold_kept_tables(hid_t file);

}  // namespace trellis::store
