#include "store/assemble.hpp"

#include <limits>

#include <fmt/format.h>

#include "store/checksum.hpp"
#include "store/columns.hpp"
#include "store/coverage.hpp"
#include "store/digest.hpp"
#include "store/lookup_tables.hpp"
#include "store/trajectories.hpp"

namespace trellis::store {
namespace {

using netcdf::Packing;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class MetricWriter {
 public:
  MetricWriter(hid_t file, const netcdf::Dimension& runs, const Layouts& layouts) {
    const auto group = hdf5::create_group(file, "metrics");
    const auto metrics = all_metrics(layouts);
    for (const Metric& metric : metrics) {
      auto& column = columns_.emplace_back(group, metric.name, runs, Packing::plain);
      hdf5::write_attribute(column.variable().id(), "better",
                            metric.better == Better::higher ? "higher" : "lower");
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
      columns_[column].push(place < record.metrics.size() ? record.metrics[place] : not_a_number);
    }
  }

 private:
  std::vector<netcdf::Column<double>> columns_;
  /// [layout][column]: the place in a record, or one past its end.
  std::vector<std::vector<std::size_t>> places_;
};

/// Which outputs there are is known only once every record has been seen.
template <class T>
class OutputWriter {
 public:
  OutputWriter(hid_t file, const netcdf::Dimension& runs)
      : group_(hdf5::create_group(file, "outputs")), runs_(&runs) {}

  void push(const Record& record, std::size_t row) {
    for (const Output& output : record.outputs) {
      if (output.name == weight_history) {
        push_to(histories_, output, row);
      } else {
        push_to(others_, output, row);
      }
    }
  }

  void finish() {
    finish_all(histories_);
    finish_all(others_);
    hdf5::write_attribute(group_, "names", join_items(hdf5::members(group_, ".")));
  }

 private:
  static void skip_to(auto& array, std::size_t row) {
    while (array.rows() < row) {
      array.push(std::span<const double>{});
    }
  }

  void push_to(auto& arrays, const Output& output, std::size_t row) {
    auto& array = arrays.try_emplace(output.name, group_, output.name, *runs_).first->second;
    skip_to(array, row);
    array.push(std::span(output.values));
  }

  void finish_all(auto& arrays) {
    for (auto& entry : arrays) {
      skip_to(entry.second, runs_->size);
      entry.second.finish();
    }
  }

  hdf5::Handle group_;
  const netcdf::Dimension* runs_;
  std::map<std::string, netcdf::Ragged<T>> histories_;
  std::map<std::string, netcdf::Ragged<double>> others_;
};

class Assembly {
 public:
  Assembly(const Inventory& inventory, std::vector<std::size_t> rows, hid_t file,
           std::function<void(std::size_t)> wait_for)
      : inventory_(&inventory),
        manifest_(&inventory.manifest()),
        file_(file),
        text_(file),
        wait_for_(std::move(wait_for)),
        rows_(std::move(rows)) {}

  std::string write() {
    write_runs();
    write_parameters();
    write_provenance();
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
                {.of_row = id, .longest = digits.size(), .packing = Packing::framed});
  }

  void write_parameters() {
    const auto group = hdf5::create_group(file_, "parameters");
    netcdf::write_column<std::int64_t>(group, "seed", runs_, Packing::plain,
                                       [&](std::size_t row) { return seed(row); });
    std::vector<std::string> constant_keys;
    for (const KeyColumn& column : manifest_->columns) {
      if (column.values.size() == 1) {
        constant_keys.push_back(column.key);
      }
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
      netcdf::write_column<double>(group, column.key, runs_, Packing::deflated,
                                   [&](std::size_t row) { return numbers[code(row)]; });
    }
    hdf5::write_attribute(group, "constant", join_items(constant_keys));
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
    netcdf::write_column<std::uint64_t>(group, "code", runs_, Packing::deflated,
                                        [&](std::size_t row) { return cell(row).code; });
    netcdf::write_column<std::int64_t>(group, "layout", runs_, Packing::deflated, layout);
    netcdf::write_column<std::int64_t>(group, "dataset", runs_, Packing::deflated,
                                       [&](std::size_t row) { return cell(row).dataset; });
    write_layouts(file_, text_, manifest_->layouts);
    write_datasets(file_, text_, manifest_->datasets);
  }

  template <class T>
  std::string write_records() {
    std::vector<std::uint32_t> layouts;
    layouts.reserve(rows_.size());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      layouts.push_back(cell(row).layout);
    }
    Checksums checksums(manifest_->layouts, manifest_->datasets);
    for (const KeyColumn& column : manifest_->columns) {
      checksums.add_parameter(column);
    }
    netcdf::Column<std::uint64_t> checksum(file_, "provenance/checksum", runs_, Packing::plain);
    MetricWriter metrics(file_, runs_, manifest_->layouts);
    TrajectoryWriter<T> trajectories(file_, runs_, manifest_->layouts, layouts);
    netcdf::Ragged<T> weights(file_, "weights", runs_);
    OutputWriter<T> outputs(file_, runs_);
    std::vector<Status> statuses;
    KeyColumn messages;
    Dictionary dictionary;
    Digest digest;
    Record record;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      wait_for_(rows_[row]);
      inventory_->read(rows_[row], record);
      keep_storable(record.outputs);
      checksum.push(
          checksums.of(record, {manifest_->runs[rows_[row]], seed(row), cells_[row], cell(row)}));
      statuses.push_back(record.status);
      messages.codes.push_back(dictionary.code(record.message, messages));
      metrics.push(record, cell(row).layout);
      trajectories.push(record, cell(row).layout);
      weights.push(std::span<const double>(record.weights));
      outputs.push(record, row);
      digest.add(record);
    }
    weights.finish();
    outputs.finish();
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

  const Inventory* inventory_;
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

std::string assemble(const Inventory& inventory, std::vector<std::size_t> rows,
                     const std::filesystem::path& path,
                     const std::function<void(std::size_t)>& wait_for) {
  try {
    hdf5::Handle file = hdf5::create_file(path);
    std::string digest = Assembly(inventory, std::move(rows), file, wait_for).write();
    hdf5::check(H5Fclose(file.release()));
    return digest;
  } catch (const hdf5::Error& error) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), error.what()));
  }
}

}  // namespace trellis::store
