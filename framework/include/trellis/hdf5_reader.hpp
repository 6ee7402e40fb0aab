// The program's own HDF5, for datasets. A second copy of the library would take longer to load than
// most files take to read.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace trellis {

/// An array of an HDF5 file, whose rows lie along its first axis.
class StoredArray {
 public:
  virtual ~StoredArray() = default;

  /// Adds `count` rows from `first` on. False if they cannot be read as numbers.
  [[nodiscard]] virtual bool append(std::size_t first, std::size_t count,
                                    std::vector<double>& values) const = 0;
  /// Empty if the array has no such attribute, and nothing if it does not hold numbers.
  [[nodiscard]] virtual std::optional<std::vector<double>> attribute(const char* name) const = 0;

  std::vector<std::size_t> shape;
  /// So many rows are stored together, and are best read together.
  std::size_t chunk_rows = 1;
  bool is_float32 = false;
  /// Whether it is compressed in a way that the library does not know.
  bool has_unknown_filter = false;
};

class Hdf5File {
 public:
  virtual ~Hdf5File() = default;

  /// Null if there is none.
  [[nodiscard]] virtual std::unique_ptr<StoredArray> array(const std::string& path) const = 0;
};

class Hdf5Reader {
 public:
  virtual ~Hdf5Reader() = default;

  /// Whether the file starts as HDF5 does.
  [[nodiscard]] virtual bool recognises(const std::string& path) const = 0;
  /// Null if the file is missing, damaged or not HDF5.
  [[nodiscard]] virtual std::unique_ptr<Hdf5File> open(const std::string& path) const = 0;
};

const Hdf5Reader& hdf5_reader();
/// The framework's: it calls this before it loads a plugin.
void set_hdf5_reader(const Hdf5Reader& reader);

}  // namespace trellis
