#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "store/record_tables.hpp"

namespace trellis::store {

/// Writes some `rows` of the index's manifest as a results file. Nothing is synced, and a failure
/// leaves a broken file: `path` must be a scratch name.
class Assembly {
 public:
  using Band = RecordTables::Band;

  /// Writes all that needs no record. The index and the rows must outlive it.
  Assembly(const RunIndex& index, std::span<const std::size_t> rows, std::filesystem::path path);
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;
  ~Assembly();

  [[nodiscard]] std::span<const Band> bands() const;
  /// Reads a band's records, and returns the function that writes them. Several threads may call
  /// this at once, but must call those functions in the bands' order.
  [[nodiscard]] std::function<void()> prepare(const Band& band);
  /// Closes the file, and returns its digest.
  std::string finish();

 private:
  class OpenFile;

  std::filesystem::path path_;
  hdf5::Handle file_;
  std::unique_ptr<OpenFile> open_;
};

/// All of an `Assembly` on this thread.
std::string assemble(const RunIndex& index, std::span<const std::size_t> rows,
                     const std::filesystem::path& path);

/// The size of the finished file, if every run goes on to its last epoch.
double expected_bytes(const Manifest& manifest,
                      const std::function<std::size_t(std::size_t cell)>& weights_of);

}  // namespace trellis::store
