#pragma once

#include <cstdint>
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
template <class T>
class TrajectoryWriter {
 public:
  TrajectoryWriter(hid_t file, const netcdf::Dimension& runs, const Layouts& layouts,
                   std::span<const std::uint32_t> layout_of_row);

  void push(const Record& record, std::size_t layout);

 private:
  /// Values of the band that belong side by side in one chunk.
  struct Piece {
    std::size_t chunk;
    std::size_t to;
    std::size_t from;
    std::size_t count;
  };

  void flush(netcdf::Variable& table, std::vector<Piece>& pieces, std::size_t first_row);

  TrajectoryChunks chunks_;
  std::size_t rows_;
  std::size_t row_ = 0;
  std::vector<netcdf::Variable> tables_;
  /// [layout][trajectory]
  std::vector<std::vector<std::size_t>> table_of_trajectory_;
  /// Its first `band_size_` values are [row][trajectory][point].
  std::vector<T> band_;
  std::size_t band_size_ = 0;
  std::vector<std::vector<Piece>> pieces_of_table_;
  std::vector<T> chunk_;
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
