#pragma once

#include <cstdint>
#include <functional>

#include <trellis/error.hpp>

#include "records/manifest.hpp"

namespace trellis::store {

/// A stored run is not as it was written. The message names it and its file.
struct DamagedRun : InputError {
  using InputError::InputError;
};

/// A file that holds records: a results file or a part.
class RecordSource {
 public:
  /// What tells whether a record is still of use, and where it lies.
  struct Entry {
    RunId id;
    std::uint64_t code = 0;
    Status status = Status::finished;
    const RecordLayout* layout = nullptr;
    std::uint64_t position = 0;
    /// Whether it is known to be undamaged without being read.
    bool is_checked = false;
  };
  using Visitor = std::function<void(const Entry&)>;

  virtual ~RecordSource() = default;

  [[nodiscard]] virtual const Attributes& attributes() const = 0;
  virtual void list(const Visitor& visit) const = 0;
  /// Reuses the memory of `record`. Throws DamagedRun.
  virtual void read(std::uint64_t position, Record& record) const = 0;
  /// If not, several threads may `read` at once.
  [[nodiscard]] virtual bool uses_hdf5() const = 0;
};

}  // namespace trellis::store
