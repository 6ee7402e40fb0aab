#pragma once

#include <cstdint>
#include <vector>

#include "records/manifest.hpp"

namespace trellis {

/// Gives a run the checksum of all that a results file holds of it: its record, its place and seed,
/// its parameters, its layout, its tensors and the description of its data. Stored files depend on
/// every detail.
class Checksums {
 public:
  struct Run {
    std::uint64_t place = 0;
    std::uint64_t seed = 0;
    /// Its row in the parameters' columns.
    std::size_t parameters = 0;
    Manifest::Cell cell;
  };

  Checksums(const Layouts& layouts, const std::vector<StoredDataset>& datasets,
            const TensorTable& tensors);

  void add_parameter(const KeyColumn& column);
  [[nodiscard]] std::uint64_t of(const Record& record, const Run& run) const;

 private:
  std::vector<std::uint64_t> layouts_;
  std::vector<std::uint64_t> datasets_;
  /// For each row of the table and its end, the sum of the hashes of the rows before it.
  std::vector<std::uint64_t> tensor_sums_{0};
  /// Sums of hashes, so that the order of the columns plays no part.
  std::uint64_t constant_parameters_ = 0;
  std::vector<std::uint64_t> varying_parameters_;
};

}  // namespace trellis
