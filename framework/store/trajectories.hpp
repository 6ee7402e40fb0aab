#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "records/manifest.hpp"
#include "store/netcdf.hpp"

/// The tables of `/trajectories`. Runs may record very different epochs, so all work on them
/// follows the chunks that some run recorded in, and never the size of the whole table.
namespace trellis::store {

/// The column of each of the `recorded` epochs among the table's `epochs`, as far as it has them.
std::vector<std::size_t> epoch_columns(std::span<const std::int64_t> recorded,
                                       std::span<const std::int64_t> epochs);

/// How the tables of some rows of a manifest are cut into chunks.
struct TrajectoryChunks {
  /// Points of a layout that lie side by side in one chunk.
  struct Segment {
    std::size_t first_point;
    std::size_t points;
    std::size_t chunk;
    std::size_t column;
  };

  TrajectoryChunks(const Layouts& layouts, std::span<const std::uint32_t> layout_of_row);

  std::vector<std::int64_t> epochs;
  /// Whether the table is mostly NaN. Small deflated chunks then keep it near the size of what was
  /// recorded; otherwise deflating only costs time.
  bool is_sparse = false;
  std::size_t height = 1;
  std::size_t width = 1;
  std::vector<std::vector<Segment>> segments_of_layout;
};

/// What the tables and their epochs take on the disk, if every run goes on to its last epoch.
double trajectory_bytes(const Layouts& layouts, std::span<const std::uint32_t> layout_of_row);

/// Writes the tables a band of rows at a time. `T` is the type in the file.
///
/// A band lies within one row of chunks. Several threads may each fill one, with the const methods.
template <class T>
class TrajectoryWriter {
 public:
  struct Band {
    struct Slice {
      /// [row][column]; empty if nothing was recorded there.
      std::vector<T> values;
      std::vector<std::byte> deflated;
    };

    std::size_t first_row = 0;
    std::size_t rows = 0;
    /// The band's rows of each chunk that has any, as [chunk][table].
    std::map<std::size_t, std::vector<Slice>> slices{};
  };

  TrajectoryWriter(hid_t file, const netcdf::Dimension& runs, const Layouts& layouts,
                   std::span<const std::uint32_t> layout_of_row);

  [[nodiscard]] std::size_t chunk_height() const { return chunks_.height; }

  void put(std::size_t row, const Record& record, std::size_t layout, Band& band) const;
  /// Ends the filling.
  void compress(Band& band) const;
  /// Bands come in order.
  void write(const Band& band);

 private:
  [[nodiscard]] bool has_whole_chunks(const Band& band) const;
  [[nodiscard]] T* values_of(Band& band, std::vector<typename Band::Slice>& slices,
                             std::size_t table) const;
  void write_chunks(const Band& band);

  TrajectoryChunks chunks_;
  std::size_t rows_;
  std::vector<netcdf::Variable> tables_;
  /// [layout][trajectory]
  std::vector<std::vector<std::size_t>> table_of_trajectory_;
  /// Gathers the bands that are lower than a chunk.
  Band joined_;
  /// Copying it is several times faster than filling.
  std::vector<T> blank_chunk_;
};

/// Reads one table, keeping the last chunk that it read of each range of epochs.
class TrajectoryReader {
 public:
  TrajectoryReader(hid_t file, const std::string& path);

  /// Puts the row's value in `columns[i]`, which ascend, at `to[i * stride]`.
  void read(std::size_t row, std::span<const std::size_t> columns, double* to, std::size_t stride);

 private:
  struct Chunk {
    std::size_t first_row = 0;
    std::vector<double> values;
  };

  hdf5::Dataset table_;
  std::array<hsize_t, 2> shape_;
  std::map<std::size_t, Chunk> chunk_at_column_;
};

}  // namespace trellis::store
