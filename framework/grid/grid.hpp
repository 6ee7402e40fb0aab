#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <trellis/settings.hpp>

#include "data/data_cache.hpp"
#include "grid/call_hashes.hpp"
#include "records/experiment.hpp"
#include "registry/registry.hpp"

namespace trellis {

Experiment read_experiment(const std::filesystem::path& file, std::vector<std::string> overrides);

/// Where each value was written, for messages.
class Origins;

/// The checked list of runs: every cell with every seed. Run r is cell r / seeds, seed r % seeds.
struct Grid {
  /// A row a cell, sorted by key: every resolved parameter, the labels and the variables.
  std::vector<KeyColumn> columns;
  std::size_t cells = 0;
  /// For each cell; empty if no cell has a list of calls.
  std::vector<CallHashes> call_hashes;
  std::vector<std::uint64_t> seeds;
  std::shared_ptr<const Origins> origins;

  [[nodiscard]] std::size_t runs() const { return cells * seeds.size(); }
  [[nodiscard]] std::size_t cell_of(std::size_t run) const { return run / seeds.size(); }
  [[nodiscard]] std::uint64_t seed_of(std::size_t run) const { return seeds[run % seeds.size()]; }
  [[nodiscard]] Settings settings(std::size_t cell,
                                  std::weak_ptr<Settings::ReadLog> log = {}) const;
  /// Of a key that some cell has.
  [[nodiscard]] const KeyColumn& column(const std::string& key) const {
    return *std::ranges::lower_bound(columns, key, {}, &KeyColumn::key);
  }

  /// The axes and the number of seeds, as `run` prints them.
  [[nodiscard]] std::string describe() const;
  /// `error` with the file, line, key and value that it concerns in `cell` put before it.
  [[nodiscard]] InputError locate(std::size_t cell, const InputError& error) const;
};

/// The most runs that a grid may have, counted before `exclude`.
inline constexpr std::size_t run_limit = 20'000'000;

/// Throws an InputError that names the file, line, key and value at fault.
Grid expand(const Experiment& experiment, const Registry& registry, const DataCache& data,
            std::size_t most_runs = run_limit, std::size_t threads = 1);

}  // namespace trellis
