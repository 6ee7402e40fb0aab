#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "store/inventory.hpp"

namespace trellis::store {

/// Writes some `rows` of the inventory's manifest as a results file, and returns its digest. It
/// reads each row's record, in order, once `wait_for` that row has returned. Nothing is synced, and
/// a failure leaves a broken file: `path` must be a scratch name.
std::string assemble(
    const Inventory& inventory, std::vector<std::size_t> rows, const std::filesystem::path& path,
    const std::function<void(std::size_t)>& wait_for = [](std::size_t) {});

}  // namespace trellis::store
