#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "store/netcdf.hpp"
#include "store/run_index.hpp"

namespace trellis::store {

/// The tables of a results file that hold the runs' records. They are written a band of rows at a
/// time, and several threads may make bands ready while one writes.
class RecordTables {
 public:
  struct Band {
    std::size_t first_row = 0;
    std::size_t rows = 0;
    /// Roughly what its records hold.
    std::size_t numbers = 0;
  };

  /// Row r of the file is the index's `rows[r]`. It refers to all its arguments.
  static std::unique_ptr<RecordTables> create(hid_t file, netcdf::TextWriter& text,
                                              const netcdf::Dimension& runs, const RunIndex& index,
                                              std::span<const std::size_t> rows);
  virtual ~RecordTables() = default;

  [[nodiscard]] virtual std::span<const Band> bands() const = 0;
  /// Reads, hashes and arranges a band's records, and returns the function that writes them. Those
  /// functions must be called in the bands' order. Only this method needs no `hdf5::lock`.
  [[nodiscard]] virtual std::function<void()> prepare(const Band& band) = 0;
  /// Returns the digest.
  virtual std::string finish() = 0;
};

}  // namespace trellis::store
