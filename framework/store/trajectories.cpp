#include "store/trajectories.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

namespace trellis::store {

std::vector<std::size_t> epoch_columns(std::span<const std::int64_t> recorded,
                                       std::span<const std::int64_t> epochs) {
  std::vector<std::size_t> columns;
  columns.reserve(recorded.size());
  auto next = epochs.begin();
  for (const std::int64_t epoch : recorded) {
    if (next == epochs.end() || *next != epoch) {
      next = std::lower_bound(next, epochs.end(), epoch);
    }
    if (next == epochs.end() || *next != epoch) {
      break;
    }
    columns.push_back(next++ - epochs.begin());
  }
  return columns;
}

TrajectoryChunks::TrajectoryChunks(const Layouts& layouts,
                                   std::span<const std::uint32_t> layout_of_row) {
  for (const auto& layout : layouts) {
    epochs.insert(epochs.end(), layout->epochs.begin(), layout->epochs.end());
  }
  if (layouts.size() > 1) {
    std::ranges::stable_sort(epochs);  // merging is quick on sorted segments
  }
  epochs.erase(std::unique(epochs.begin(), epochs.end()), epochs.end());

  double points = 0;
  for (const std::uint32_t layout : layout_of_row) {
    points += static_cast<double>(layouts[layout]->epochs.size());
  }
  const auto rows = static_cast<double>(layout_of_row.size());
  const double columns = std::max(static_cast<double>(epochs.size()), 1.0);
  is_sparse = rows * columns > 2 * points;
  // A sparse table's chunks take its proportions, so that a full row and a full column cost alike.
  constexpr std::size_t most_values = 4096;
  const double tallest =
      is_sparse ? std::min({64.0, std::sqrt(most_values * rows / columns), (1 << 21) / columns})
                : (1 << 16) / columns;
  height = netcdf::chunk_length(layout_of_row.size(), std::max(tallest, 1.0));
  width = netcdf::chunk_length(epochs.size(), is_sparse ? most_values / height : most_values);

  for (const auto& layout : layouts) {
    auto& segments = segments_of_layout.emplace_back();
    const auto at = epoch_columns(layout->epochs, epochs);
    for (std::size_t point = 0; point < at.size(); ++point) {
      if (point == 0 || at[point] != at[point - 1] + 1 || at[point] % width == 0) {
        segments.push_back({point, 0, at[point] / width, at[point] % width});
      }
      ++segments.back().points;
    }
  }
}

double trajectory_bytes(const Layouts& layouts, std::span<const std::uint32_t> layout_of_row) {
  const TrajectoryChunks chunks(layouts, layout_of_row);
  const double real_bytes = std::ranges::all_of(layouts, &RecordLayout::is_float32) ? 4 : 8;
  const double chunk_bytes = real_bytes * chunks.height * chunks.width;
  // A deflated chunk takes a little for its NaNs and its index entry, besides what was recorded in
  // it. Of that, losses hardly shrink, and counts and times, which runs share, nearly vanish.
  const auto deflated_share = [](double sum, const Metric& metric) {
    const bool is_shared = metric.role == Metric::Role::cost || metric.role == Metric::Role::time;
    return sum + (!metric.has_trajectory ? 0 : is_shared ? 0.1 : 0.7);
  };
  const double bytes_each = chunks.is_sparse ? chunk_bytes / 200 + 80 : chunk_bytes;
  double bytes = 8.0 * chunks.epochs.size();
  for (const auto& layout : layouts) {
    bytes += 8.0 * layout->epochs.size();
  }
  std::set<std::uint32_t> last_band;
  std::set<std::pair<std::string_view, std::size_t>> written;
  for (auto rest = layout_of_row; !rest.empty();) {
    const auto rows = rest.first(std::min(rest.size(), chunks.height));
    rest = rest.subspan(rows.size());
    if (std::set band(rows.begin(), rows.end()); band != last_band) {
      last_band = std::move(band);
      written.clear();
      for (const std::uint32_t layout : last_band) {
        for (const auto& segment : chunks.segments_of_layout[layout]) {
          for (const std::string& name : layouts[layout]->trajectories) {
            written.emplace(name, segment.chunk);
          }
        }
      }
    }
    bytes += bytes_each * written.size();
    for (const std::uint32_t layout : rows.first(chunks.is_sparse ? rows.size() : 0)) {
      const std::vector<Metric>& metrics = layouts[layout]->metrics;
      bytes += real_bytes * layouts[layout]->epochs.size() *
               std::accumulate(metrics.begin(), metrics.end(), 0.0, deflated_share);
    }
  }
  return bytes;
}

template <class T>
TrajectoryWriter<T>::TrajectoryWriter(hid_t file, const netcdf::Dimension& runs,
                                      const Layouts& layouts,
                                      std::span<const std::uint32_t> layout_of_row)
    : chunks_(layouts, layout_of_row),
      rows_(runs.size),
      blank_chunk_(chunks_.height * chunks_.width, std::numeric_limits<T>::quiet_NaN()) {
  const auto group = hdf5::create_group(file, "trajectories");
  const auto epoch = netcdf::write_coordinate(group, "epoch", chunks_.epochs);
  hdf5::write_attribute(epoch.scale, "unit", layouts.front()->unit);
  const auto names = all_trajectories(layouts);
  for (const std::string& name : names) {
    tables_.push_back(
        {group,
         name,
         hdf5::type_of<T>(),
         {rows_, epoch.size},
         {chunks_.height, chunks_.width},
         chunks_.is_sparse ? netcdf::Compression::deflated : netcdf::Compression::none});
    tables_.back().attach(0, runs);
    tables_.back().attach(1, epoch);
  }
  for (const auto& layout : layouts) {
    auto& tables = table_of_trajectory_.emplace_back();
    for (const std::string& name : layout->trajectories) {
      tables.push_back(std::ranges::find(names, name) - names.begin());
    }
  }
}

template <class T>
bool TrajectoryWriter<T>::has_whole_chunks(const Band& band) const {
  return band.first_row % chunks_.height == 0 &&
         band.rows == std::min(chunks_.height, rows_ - band.first_row);
}

template <class T>
T* TrajectoryWriter<T>::values_of(Band& band, std::vector<typename Band::Slice>& slices,
                                  std::size_t table) const {
  slices.resize(tables_.size());
  std::vector<T>& values = slices[table].values;
  if (values.empty()) {
    const std::size_t rows = has_whole_chunks(band) ? chunks_.height : band.rows;
    values.assign(blank_chunk_.data(), blank_chunk_.data() + rows * chunks_.width);
  }
  return values.data();
}

template <class T>
void TrajectoryWriter<T>::put(std::size_t row, const Record& record, std::size_t layout,
                              Band& band) const {
  const auto& tables = table_of_trajectory_[layout];
  const std::size_t count = tables.size();
  const std::size_t points = count == 0 ? 0 : record.trajectories.size() / count;
  for (const auto& segment : chunks_.segments_of_layout[layout]) {
    if (segment.first_point >= points) {
      break;
    }
    auto& slices = band.slices[segment.chunk];
    const std::size_t place = (row - band.first_row) * chunks_.width + segment.column;
    const std::size_t length = std::min(segment.points, points - segment.first_point);
    for (std::size_t index = 0; index < count; ++index) {
      T* const to = values_of(band, slices, tables[index]) + place;
      const double* const from = &record.trajectories[segment.first_point * count + index];
      for (std::size_t point = 0; point < length; ++point) {
        to[point] = static_cast<T>(from[point * count]);
      }
    }
  }
}

template <class T>
void TrajectoryWriter<T>::compress(Band& band) const {
  if (!chunks_.is_sparse || !has_whole_chunks(band)) {
    return;
  }
  for (auto& [chunk, slices] : band.slices) {
    for (auto& [values, deflated] : slices) {
      if (!values.empty()) {
        deflated = netcdf::deflate(std::as_bytes(std::span(values)), netcdf::Compression::deflated);
        deflated.shrink_to_fit();
        values = std::vector<T>();
      }
    }
  }
}

template <class T>
void TrajectoryWriter<T>::write(const Band& band) {
  if (has_whole_chunks(band)) {
    return write_chunks(band);
  }
  if (band.first_row % chunks_.height == 0) {
    joined_ = {band.first_row, std::min(chunks_.height, rows_ - band.first_row)};
  }
  const std::size_t place = (band.first_row - joined_.first_row) * chunks_.width;
  for (const auto& [chunk, slices] : band.slices) {
    for (std::size_t table = 0; table < slices.size(); ++table) {
      if (const std::vector<T>& values = slices[table].values; !values.empty()) {
        std::ranges::copy(values, values_of(joined_, joined_.slices[chunk], table) + place);
      }
    }
  }
  if (band.first_row + band.rows == joined_.first_row + joined_.rows) {
    compress(joined_);
    write_chunks(joined_);
  }
}

template <class T>
void TrajectoryWriter<T>::write_chunks(const Band& band) {
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    for (const auto& [chunk, slices] : band.slices) {
      const auto& [values, deflated] = slices[table];
      const auto bytes = values.empty() ? std::span(deflated) : std::as_bytes(std::span(values));
      if (!bytes.empty()) {
        tables_[table].write_encoded_chunk({band.first_row, chunk * chunks_.width}, bytes);
      }
    }
  }
}

template class TrajectoryWriter<float>;
template class TrajectoryWriter<double>;

TrajectoryReader::TrajectoryReader(hid_t file, const std::string& path)
    : table_(file, path), shape_(table_.chunk_shape()) {}

void TrajectoryReader::read(std::size_t row, std::span<const std::size_t> columns, double* to,
                            std::size_t stride) {
  if (row >= table_.rows() || (!columns.empty() && columns.back() >= table_.width())) {
    throw hdf5::Damage(table_.id(), "a table of trajectories is smaller than the others say");
  }
  const std::size_t first_row = row - row % shape_[0];
  for (std::size_t point = 0; point < columns.size();) {
    const std::size_t first = columns[point] - columns[point] % shape_[1];
    const std::size_t width = std::min<std::size_t>(shape_[1], table_.width() - first);
    Chunk& chunk = chunk_at_column_[first];
    if (chunk.values.empty() || chunk.first_row != first_row) {
      const std::size_t height = std::min<std::size_t>(shape_[0], table_.rows() - first_row);
      chunk.first_row = table_.rows();  // in case the reading fails
      table_.read({first_row, first}, {height, width}, chunk.values);
      chunk.first_row = first_row;
    }
    const double* values = &chunk.values[(row - first_row) * width];
    for (; point < columns.size() && columns[point] < first + width; ++point) {
      to[point * stride] = values[columns[point] - first];
    }
  }
}

}  // namespace trellis::store
