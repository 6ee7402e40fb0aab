#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "store/run_index.hpp"

namespace trellis::store {

/// Writes some `rows` of the index's manifest as a results file, and returns its digest. It
/// reads each row's record, in order, once `wait_for` that row has returned. Nothing is synced, and
/// a failure leaves a broken file: `path` must be a scratch name.
std::string assemble(
    const RunIndex& index, std::vector<std::size_t> rows, const std::filesystem::path& path,
    const std::function<void(std::size_t)>& wait_for = [](std::size_t) {});

/// The size of the finished file, if every run goes on to its last epoch.
double expected_bytes(const Manifest& manifest,
                      const std::function<std::size_t(std::size_t cell)>& weights_of);

}  // namespace trellis::store
