#pragma once

#include <functional>

#include "records/tensor_table.hpp"
#include "store/netcdf.hpp"

/// The group `/tensors`: the table, and each run's rows of it.
namespace trellis::store {

void write_tensors(hid_t file, netcdf::TextWriter& text, const TensorTable& table,
                   const netcdf::Dimension& runs,
                   const std::function<TensorRows(std::size_t run)>& rows_of);

TensorTable read_tensors(hid_t file);

}  // namespace trellis::store
