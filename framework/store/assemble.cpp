#include "store/assemble.hpp"

#include <limits>

#include <fmt/format.h>

#include <trellis/text.hpp>

#include "records/digest.hpp"
#include "store/kept_tables.hpp"
#include "store/lookup_tables.hpp"
#include "store/tensors.hpp"
#include "store/trajectories.hpp"

namespace trellis::store {
namespace {

using netcdf::Compression;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Does `work` with the library to itself, and names the file if the library fails.
auto writing(const std::filesystem::path& path, const auto& work) {
  const auto lock = hdf5::lock();
  try {
    return work();
  } catch (const hdf5::Error& error) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path.string(), error.what()));
  }
}

}  // namespace

class Assembly::OpenFile {
 public:
  OpenFile(const RunIndex& index, std::span<const std::size_t> rows, hid_t file)
      : manifest_(&index.manifest()), file_(file), text_(file), rows_(rows) {
    write_runs();
    write_parameters();
    write_provenance();
    write_kept_tables(file_, manifest_->columns);
    records_ = RecordTables::create(file_, text_, runs_, index, rows_);
  }

  RecordTables& records() { return *records_; }

  std::string finish() {
    std::string digest = records_->finish();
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

  const Manifest* manifest_;
  hid_t file_;
  netcdf::TextWriter text_;
  /// Per row of the file, its row in the manifest and its cell.
  std::span<const std::size_t> rows_;
  std::vector<std::uint32_t> cells_;
  netcdf::Dimension runs_;
  std::unique_ptr<RecordTables> records_;
};

Assembly::Assembly(const RunIndex& index, std::span<const std::size_t> rows,
                   std::filesystem::path path)
    : path_(std::move(path)) {
  writing(path_, [&] {
    hdf5::Handle file = hdf5::create_file(path_);
    open_ = std::make_unique<OpenFile>(index, rows, file);
    file_ = std::move(file);
  });
}

Assembly::~Assembly() {
  const auto lock = hdf5::lock();
  open_.reset();
  file_ = {};
}

std::span<const Assembly::Band> Assembly::bands() const { return open_->records().bands(); }

std::function<void()> Assembly::prepare(const Band& band) {
  return [this, write = open_->records().prepare(band)] { writing(path_, write); };
}

std::string Assembly::finish() {
  return writing(path_, [&] {
    std::string digest = open_->finish();
    open_.reset();
    hdf5::check(H5Fclose(file_.release()));
    return digest;
  });
}

std::string assemble(const RunIndex& index, std::span<const std::size_t> rows,
                     const std::filesystem::path& path) {
  Assembly assembly(index, rows, path);
  for (const Assembly::Band& band : assembly.bands()) {
    assembly.prepare(band)();
  }
  return assembly.finish();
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
