#pragma once

#include <filesystem>
#include <string>

#include "store/inventory.hpp"

namespace trellis::store {

/// Writes the rows that have a record as a results file, and returns its digest. Nothing is
/// synced, and a failure leaves a broken file: `path` must be a scratch name.
std::string assemble(const Inventory& inventory, const std::filesystem::path& path);

}  // namespace trellis::store
