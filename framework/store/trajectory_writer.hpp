#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "store/coverage.hpp"
#include "store/manifest.hpp"
#include "store/netcdf.hpp"

namespace trellis::store {

/// Writes `/trajectories` a band of rows at a time, leaving out chunks that no run recorded in.
template <class T>
class TrajectoryWriter {
 public:
  /// `points` is the number of epochs that all rows together plan to record.
  TrajectoryWriter(hid_t file, const netcdf::Dimension& runs, const Layouts& layouts, double points)
      : rows_(runs.size) {
    const auto epochs = all_epochs(layouts);
    const auto packing = choose_chunks(epochs.size(), points);
    const std::size_t chunks = (epochs.size() + width_ - 1) / width_;
    blank_chunk_.assign(height_ * width_, missing);
    const auto group = hdf5::create_group(file, "trajectories");
    const auto epoch = netcdf::write_coordinate(group, "epoch", epochs);
    const auto names = all_trajectories(layouts);
    for (const std::string& name : names) {
      netcdf::Variable variable(group, name, hdf5::type_of<T>(), {rows_, epochs.size()},
                                {height_, width_}, packing);
      variable.attach(0, runs);
      variable.attach(1, epoch);
      bands_.push_back({std::move(variable), std::vector<T>(chunks * height_ * width_, missing),
                        std::vector<bool>(chunks)});
    }
    for (const auto& layout : layouts) {
      placements_.push_back(place(*layout, names, epochs));
    }
  }

  void push(const Record& record, std::size_t layout) {
    const Placement& placement = placements_[layout];
    const std::size_t points = recorded_points(record);
    const std::size_t stride = placement.bands.size();
    for (std::size_t index = 0; index < stride; ++index) {
      Band& band = bands_[placement.bands[index]];
      for (const Stretch& stretch : placement.stretches) {
        if (stretch.first_point >= points) {
          break;
        }
        band.is_touched[stretch.chunk] = true;
        T* to = &band.values[(stretch.chunk * height_ + row_ % height_) * width_ + stretch.column];
        const double* from = &record.trajectories[stretch.first_point * stride + index];
        const std::size_t count = std::min(stretch.points, points - stretch.first_point);
        for (std::size_t point = 0; point < count; ++point) {
          to[point] = static_cast<T>(from[point * stride]);
        }
      }
    }
    if (++row_ % height_ == 0 || row_ == rows_) {
      flush((row_ - 1) / height_ * height_);
    }
  }

 private:
  static constexpr T missing = std::numeric_limits<T>::quiet_NaN();

  struct Band {
    netcdf::Variable variable;
    /// [chunk][row][column]
    std::vector<T> values;
    std::vector<bool> is_touched;
  };
  /// Recorded points that lie side by side in one chunk.
  struct Stretch {
    std::size_t first_point;
    std::size_t points;
    std::size_t chunk;
    std::size_t column;
  };
  struct Placement {
    std::vector<std::size_t> bands;
    std::vector<Stretch> stretches;
  };

  static std::vector<std::int64_t> all_epochs(const Layouts& layouts) {
    std::vector<std::int64_t> epochs;
    for (const auto& layout : layouts) {
      epochs.insert(epochs.end(), layout->epochs.begin(), layout->epochs.end());
    }
    std::ranges::sort(epochs);
    epochs.erase(std::unique(epochs.begin(), epochs.end()), epochs.end());
    return epochs;
  }

  /// Runs that record very different epochs leave the table mostly NaN. Small deflated chunks
  /// then keep it near the size of what was recorded; otherwise deflating only costs time.
  netcdf::Packing choose_chunks(std::size_t epochs, double points) {
    const bool is_sparse = static_cast<double>(rows_) * static_cast<double>(epochs) > 2 * points;
    const std::size_t band_values = is_sparse ? 1 << 21 : 1 << 16;
    const std::size_t rows_that_fit = band_values / std::max<std::size_t>(epochs, 1);
    width_ = netcdf::chunk_length(epochs, is_sparse ? 64 : 4096);
    height_ = netcdf::chunk_length(
        rows_, std::clamp<std::size_t>(rows_that_fit, 1, is_sparse ? 64 : band_values));
    return is_sparse ? netcdf::Packing::deflated : netcdf::Packing::plain;
  }

  [[nodiscard]] Placement place(const RecordLayout& layout, const std::vector<std::string>& names,
                                const std::vector<std::int64_t>& epochs) const {
    Placement placement;
    for (const std::string& name : layout.trajectories) {
      placement.bands.push_back(std::ranges::find(names, name) - names.begin());
    }
    std::size_t previous = 0;
    for (std::size_t point = 0; point < layout.epochs.size(); ++point) {
      const std::size_t at =
          std::ranges::lower_bound(epochs, layout.epochs[point]) - epochs.begin();
      if (point == 0 || at != previous + 1 || at % width_ == 0) {
        placement.stretches.push_back({point, 0, at / width_, at % width_});
      }
      ++placement.stretches.back().points;
      previous = at;
    }
    return placement;
  }

  void flush(std::size_t first_row) {
    for (Band& band : bands_) {
      for (std::size_t chunk = 0; chunk < band.is_touched.size(); ++chunk) {
        if (band.is_touched[chunk]) {
          const std::span values(&band.values[chunk * height_ * width_], height_ * width_);
          band.variable.write_chunk({first_row, chunk * width_}, std::as_bytes(values));
          std::ranges::copy(blank_chunk_, values.begin());
          band.is_touched[chunk] = false;
        }
      }
    }
  }

  std::size_t rows_;
  std::size_t row_ = 0;
  std::size_t height_ = 1;
  std::size_t width_ = 1;
  /// Copying it is several times faster than filling.
  std::vector<T> blank_chunk_;
  std::vector<Band> bands_;
  std::vector<Placement> placements_;
};

}  // namespace trellis::store
