#pragma once

#include <trellis/hdf5_reader.hpp>

namespace trellis {

/// Reads with the HDF5 library that the program is linked to.
const Hdf5Reader& linked_hdf5_reader();

}  // namespace trellis
