#pragma once

#include <string>
#include <vector>

#include <trellis/dataset.hpp>

namespace trellis {

/// For each window of a run's dataset, the first day on which all that it trains on is known; empty
/// if its rows have no days. It reads the data, and refuses it unless it still has `content_hash`.
std::vector<double> read_window_days(const Settings& settings, const Catalog& catalog, Task task,
                                     const std::string& content_hash);

/// The attribute of a results file that holds them.
inline std::string window_days_attribute(const std::string& content_hash) {
  return "window_days_" + content_hash;
}

}  // namespace trellis
