#include "store/assemble.hpp"

#include <limits>

#include <fmt/format.h>

#include <trellis/text.hpp>

#include "records/checksum.hpp"
#include "records/coverage.hpp"
#include "records/digest.hpp"
#include "store/columns.hpp"
#include "store/kept_tables.hpp"
#include "store/lookup_tables.hpp"
#include "store/tensors.hpp"
#include "store/trajectories.hpp"

namespace trellis::store {
namespace {

using netcdf::Compression;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class MetricWriter {
 public:
  MetricWriter(hid_t file, const netcdf::Dimension& runs, const Layouts& layouts) {
    const auto group = hdf5::create_group(file, "metrics");
    const auto metrics = stored_metrics(layouts);
    count_column_ = std::ranges::find(metrics, weight_count, &Metric::name) - metrics.begin();
    for (const Metric& metric : metrics) {
      auto& column = columns_.emplace_back(
          group, metric.name, runs,
          metric.name == weight_count ? Compression::deflated : Compression::none);
      const hid_t id = column.variable().id();
      hdf5::write_attribute(id, "better", metric.better == Better::higher ? "higher" : "lower");
      hdf5::write_attribute(id, "quantity", metric.quantity);
      hdf5::write_attribute(id, "role",
                            std::string(metric_role_names[static_cast<std::size_t>(metric.role)]));
      if (metric.split) {
        hdf5::write_attribute(id, "split",
                              std::string(split_names[static_cast<std::size_t>(*metric.split)]));
      }
    }
    for (const auto& layout : layouts) {
      auto& places = places_.emplace_back();
      for (const Metric& metric : metrics) {
        places.push_back(std::ranges::find(layout->metrics, metric.name, &Metric::name) -
                         layout->metrics.begin());
      }
    }
  }

  void push(const Record& record, std::size_t layout) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const std::size_t place = places_[layout][column];
      columns_[column].push(place < record.metrics.size() ? record.metrics[place]
                            : column == count_column_
                                ? weight_count_of(record.status, record.weights.size())
                                : not_a_number);
    }
  }

 private:
  std::vector<netcdf::Column<double>> columns_;
  std::size_t count_column_ = 0;
  /// [layout][column]: the place in a record, or one past its end.
  std::vector<std::vector<std::size_t>> places_;
};

class Assembly {
 public:
  Assembly(const RunIndex& index, std::vector<std::size_t> rows, hid_t file,
           std::function<void(std::size_t)> wait_for)
      : index_(&index),
        manifest_(&index.manifest()),
        file_(file),
        text_(file),
        wait_for_(std::move(wait_for)),
        rows_(std::move(rows)) {}

  std::string write() {
    write_runs();
    write_parameters();
    write_provenance();
    write_kept_tables(file_, manifest_->columns);
    const bool is_float32 = std::ranges::all_of(manifest_->layouts, &RecordLayout::is_float32);
    std::string digest = is_float32 ? write_records<float>() : write_records<double>();
    write_attributes(digest);
    return digest;
  }

 private:
  [[nodiscard]] const Manifest::Cell& cell(std::size_t row) const {
    return manifest_->cells[cells_[row]];
  }

  [[nodiscard]] std::uint64_t seed(std::size_t row) const {
    return manifest_->seeds[manifest_->runs[rows_[row]] % manifest_->seeds.size()];
  }

  void write_runs() {
    std::vector<std::size_t> places;
    for (const std::size_t row : rows_) {
      places.push_back(manifest_->runs[row]);
      cells_.push_back(static_cast<std::uint32_t>(manifest_->cell_of(row)));
    }
    runs_ = netcdf::write_coordinate(file_, "run", places);
    IdDigits digits;
    const auto id = [&](std::size_t row) {
      digits = id_digits(manifest_->ids[rows_[row]]);
      return std::string_view(digits.data(), digits.size());
    };
    text_.write(file_, "id", runs_,
                {.of_row = id, .longest = digits.size(), .compression = Compression::framed});
  }

  void write_parameters() {
    const auto group = hdf5::create_group(file_, "parameters");
    netcdf::write_column<std::int64_t>(group, "seed", runs_, Compression::none,
                                       [&](std::size_t row) { return seed(row); });
    KeyLists lists{{"constant", {}}, {"replicate", {"seed"}}};
    for (const KeyColumn& column : manifest_->columns) {
      if (column.values.size() == 1) {
        lists["constant"].push_back(column.key);
      }
      if (column.is_choice) {
        lists["choice"].push_back(column.key);
      }
      lists[std::string(role_names[static_cast<std::size_t>(column.role)])].push_back(column.key);
      const auto code = [&](std::size_t row) { return column.codes[cells_[row]]; };
      if (!column.is_numeric) {
        text_.write_coded(group, column.key, runs_, column.values, code);
        continue;
      }
      std::vector<double> numbers;
      numbers.reserve(column.values.size());
      for (const std::string& value : column.values) {
        numbers.push_back(parse_number(value).value_or(not_a_number));
      }
      netcdf::write_column<double>(group, column.key, runs_, Compression::deflated,
                                   [&](std::size_t row) { return numbers[code(row)]; });
    }
    for (const auto& [name, keys] : lists) {
      hdf5::write_attribute(group, name, join_items(keys));
    }
  }

  void write_provenance() {
    std::vector<std::string> rankings;
    rankings.reserve(manifest_->layouts.size());
    for (const auto& layout : manifest_->layouts) {
      rankings.push_back(layout->ranking);
    }
    const auto layout = [&](std::size_t row) { return cell(row).layout; };
    text_.write_coded(file_, "ranking", runs_, rankings, layout);
    const auto group = hdf5::create_group(file_, "provenance");
    netcdf::write_column<std::uint64_t>(group, "code", runs_, Compression::deflated,
                                        [&](std::size_t row) { return cell(row).code; });
    netcdf::write_column<std::int64_t>(group, "layout", runs_, Compression::deflated, layout);
    netcdf::write_column<std::int64_t>(group, "dataset", runs_, Compression::deflated,
                                       [&](std::size_t row) { return cell(row).dataset; });
    write_lookup_tables(file_, text_, *manifest_);
    write_tensors(file_, text_, manifest_->tensors, runs_,
                  [&](std::size_t row) { return cell(row).tensors; });
  }

  template <class T>
  std::string write_records() {
    std::vector<std::uint32_t> layouts;
    layouts.reserve(rows_.size());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      layouts.push_back(cell(row).layout);
    }
    Checksums checksums(manifest_->layouts, manifest_->datasets, manifest_->tensors);
    for (const KeyColumn& column : manifest_->columns) {
      checksums.add_parameter(column);
    }
    netcdf::Column<std::uint64_t> checksum(file_, "provenance/checksum", runs_, Compression::none);
    MetricWriter metrics(file_, runs_, manifest_->layouts);
    TrajectoryWriter<T> trajectories(file_, runs_, manifest_->layouts, layouts);
    netcdf::Ragged<T> weights(file_, "weights", runs_);
    // Which outputs there are is known only once every record has been seen.
    const auto outputs = hdf5::create_group(file_, "outputs");
    std::map<std::string, netcdf::Ragged<T>> histories;
    std::map<std::string, netcdf::Ragged<double>> others;
    std::vector<Status> statuses;
    KeyColumn messages;
    DictionaryEncoder dictionary;
    Digest digest;
    Record record;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      wait_for_(rows_[row]);
      index_->read(rows_[row], record);
      keep_storable(record.outputs);
      checksum.push(
          checksums.of(record, {manifest_->runs[rows_[row]], seed(row), cells_[row], cell(row)}));
      statuses.push_back(record.status);
      messages.codes.push_back(dictionary.code(record.message, messages));
      metrics.push(record, cell(row).layout);
      trajectories.push(record, cell(row).layout);
      weights.put(row, record.weights);
      for (const Output& output : record.outputs) {
        const auto put = [&](auto& arrays) {
          arrays.try_emplace(output.name, outputs, output.name, runs_)
              .first->second.put(row, output.values);
        };
        output.name == weight_history ? put(histories) : put(others);
      }
      digest.add(record);
    }
    weights.finish();
    const auto finish = [](auto& named) { named.second.finish(); };
    std::ranges::for_each(histories, finish);
    std::ranges::for_each(others, finish);
    hdf5::write_attribute(outputs, "names", join_items(hdf5::members(file_, "outputs")));
    text_.write_coded(file_, "status", runs_, status_names,
                      [&](std::size_t row) { return static_cast<std::size_t>(statuses[row]); });
    text_.write_coded(file_, "message", runs_, messages.values,
                      [&](std::size_t row) { return messages.codes[row]; });
    return digest.text();
  }

  void write_attributes(const std::string& digest) {
    const auto seeds = static_cast<std::int64_t>(manifest_->seeds.size());
    const auto cells = static_cast<std::int64_t>(manifest_->cells.size());
    hdf5::write_attribute(file_, "format", "trellis");
    hdf5::write_attribute(file_, "format_version", format_version);
    hdf5::write_attribute(file_, "digest", digest);
    hdf5::write_attribute(file_, "planned_runs", cells * seeds);
    hdf5::write_attribute(file_, "planned_seeds", seeds);
    for (const auto& [name, text] : manifest_->attributes) {
      if (H5Aexists(file_, name.c_str()) <= 0) {  // a manifest read from a file has those above
        hdf5::write_attribute(file_, name, text);
      }
    }
  }

  const RunIndex* index_;
  const Manifest* manifest_;
  hid_t file_;
  netcdf::TextWriter text_;
  std::function<void(std::size_t)> wait_for_;
  /// Per row of the file, its row in the manifest and its cell.
  std::vector<std::size_t> rows_;
  std::vector<std::uint32_t> cells_;
  netcdf::Dimension runs_;
};

}  // namespace

std::string assemble(const RunIndex& index, std::vector<std::size_t> rows,
                     const std::filesystem::path& path,
                     const std::function<void(std::size_t)>& wait_for) {
  try {
    hdf5::Handle file = hdf5::create_file(path);
    std::string digest = Assembly(index, std::move(rows), file, wait_for).write();
    hdf5::check(H5Fclose(file.release()));
    return digest;
  } catch (const hdf5::Error& error) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), error.what()));
  }
}

double expected_bytes(const Manifest& manifest,
                      const std::function<std::size_t(std::size_t cell)>& weights_of) {
  constexpr double structure = 150e3;
  constexpr double deflated_tensor = 4;
  constexpr double id_and_indices = 64;
  const double real_bytes =
      std::ranges::all_of(manifest.layouts, &RecordLayout::is_float32) ? 4 : 8;
  const double row_bytes = id_and_indices + 8.0 * all_metrics(manifest.layouts).size();
  const auto scale = std::ranges::find(manifest.columns, "dataset.scale", &KeyColumn::key);
  double bytes =
      structure + deflated_tensor * manifest.tensors.size() + row_bytes * manifest.runs.size();
  std::vector<std::uint32_t> layouts;
  for (std::size_t row = 0; row < manifest.runs.size(); ++row) {
    const std::size_t index = manifest.cell_of(row);
    const Manifest::Cell& cell = manifest.cells[index];
    const RecordLayout& layout = *manifest.layouts[cell.layout];
    layouts.push_back(cell.layout);
    const std::size_t history = layout.has_weight_history ? layout.epochs.size() : 0;
    bytes += real_bytes * weights_of(index) * (1.0 + history);
    if (scale != manifest.columns.end() && (*scale)[index] != "none") {
      const Schema& schema = manifest.datasets[cell.dataset].schema;
      bytes += 16.0 * (schema.inputs + schema.outputs + 2);
    }
  }
  return bytes + trajectory_bytes(manifest.layouts, layouts);
}

}  // namespace trellis::store
