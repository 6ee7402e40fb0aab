#include "store/results_file.hpp"

#include <fcntl.h>

#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "store/checksum.hpp"
#include "store/digest.hpp"
#include "store/file.hpp"
#include "store/format_1.hpp"
#include "store/lookup_tables.hpp"
#include "store/trajectories.hpp"

namespace trellis::store {
namespace {

std::string stored_number_text(double value) { return std::isnan(value) ? "" : number_text(value); }

bool is_hdf5(const std::filesystem::path& path) try {
  const File file(path, O_RDONLY | O_NONBLOCK);
  std::string start(hdf5::signature.size(), '\0');
  return is_regular_file(path) && file.read(0, start) && start == hdf5::signature;
} catch (const std::system_error& error) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), error.code().message()));
}

}  // namespace

struct ResultsFile::Readers {
  hid_t file;
  Lazy<TextReader> ids{file, "id"};
  Lazy<TextReader> statuses{file, "status"};
  Lazy<TextReader> messages{file, "message"};
  Lazy<Reader<std::uint64_t>> seeds{file, "parameters/seed"};
  Lazy<Reader<std::uint64_t>> places{file, "run"};
  Lazy<Reader<std::uint64_t>> stored_checksums{file, "provenance/checksum"};
  Lazy<Reader<std::uint64_t>> codes{file, "provenance/code"};
  Lazy<Reader<std::uint64_t>> layouts{file, "provenance/layout"};
  Lazy<Reader<std::uint64_t>> datasets{file, "provenance/dataset"};
  Lazy<RaggedReader<double>> weights{file, "weights"};
  LazyGroup<Reader<double>> metrics{file, "metrics"};
  LazyGroup<TrajectoryReader> trajectories{file, "trajectories"};
  LazyGroup<RaggedReader<double>> outputs{file, "outputs"};
  LazyGroup<Reader<double>> numeric_parameters{file, "parameters"};
  LazyGroup<TextReader> text_parameters{file, "parameters"};
  std::map<std::string, bool> parameter_is_text{};
  /// Per layout, where its epochs lie among the file's.
  std::map<std::size_t, std::vector<std::size_t>> epoch_columns{};
  std::vector<std::int64_t> epochs{};
  std::optional<Checksums> checksums{};
  std::optional<std::string> damage_of_format_1{};
};

ResultsFile::ResultsFile(std::filesystem::path path) : path_(std::move(path)) {
  guarded([&] {
    check_format();
    rows_ = hdf5::Table(file_, "run").rows();
    const auto count = [&](const std::string& name) {
      const double number = parse_number(attributes_[name]).value_or(0);
      if (number < 1) {
        throw hdf5::Error("it lacks the attribute " + name);
      }
      return static_cast<std::size_t>(number);
    };
    planned_runs_ = count("planned_runs");
    planned_seeds_ = count("planned_seeds");
    layouts_ = read_layouts(file_);
    const hdf5::Handle parameters(H5Gopen2(file_, "parameters", H5P_DEFAULT));
    constant_keys_ = split_items(hdf5::read_attributes(parameters)["constant"]);
  });
  readers_ = std::make_unique<Readers>(Readers{file_});
}

ResultsFile::~ResultsFile() = default;

void ResultsFile::check_format() {
  if (is_hdf5(path_)) {
    file_ = hdf5::open_file(path_);
    attributes_ = hdf5::read_attributes(file_);
  }
  if (attributes_["format"] != "trellis") {
    throw InputError(fmt::format("{} is not a Trellis results file", path_.string()));
  }
  if (attributes_["format_version"] != std::to_string(format_version) &&
      !format_1::is_format_of(attributes_)) {
    throw InputError(
        fmt::format("{} has format {}, and this Trellis reads up to format {}; use a newer one",
                    path_.string(), attributes_["format_version"], format_version));
  }
}

InputError ResultsFile::damaged(const std::exception& error) const {
  return InputError(fmt::format("{} is damaged: {}", path_.string(), error.what()));
}

const std::vector<StoredDataset>& ResultsFile::datasets() {
  if (datasets_.empty()) {
    datasets_ = read_datasets(file_);
  }
  return datasets_;
}

std::vector<std::uint64_t> ResultsFile::runs() const {
  auto places = hdf5::Table(file_, "run").read_all<std::uint64_t>();
  if (std::ranges::any_of(places, [&](std::uint64_t run) { return run >= planned_runs_; })) {
    throw hdf5::Error("it numbers a run past the end of its grid");
  }
  return places;
}

std::vector<std::string> ResultsFile::parameter_keys() const {
  auto keys = hdf5::members(file_, "parameters");
  std::erase(keys, "seed");
  return keys;
}

KeyColumn ResultsFile::column(const std::string& path) const {
  KeyColumn column{.key = path.substr(path.rfind('/') + 1),
                   .is_numeric = !hdf5::Table(file_, path).is_text(),
                   .codes = std::vector<std::uint32_t>(rows_)};
  const bool is_constant = std::ranges::count(constant_keys_, column.key) > 0;
  const std::size_t telling_rows = is_constant ? std::min<std::size_t>(rows_, 1) : rows_;
  if (!column.is_numeric) {
    TextReader texts(file_, path);
    Dictionary dictionary;
    for (std::size_t row = 0; row < telling_rows; ++row) {
      column.codes[row] = dictionary.code(texts[row], column);
    }
    return column;
  }
  Reader<double> numbers(file_, path);
  std::unordered_map<std::uint64_t, std::uint32_t> codes;
  auto known = codes.end();
  for (std::size_t row = 0; row < telling_rows; ++row) {
    const double number = numbers[row];
    if (const auto bits = std::bit_cast<std::uint64_t>(number); row == 0 || known->first != bits) {
      known = codes.try_emplace(bits, codes.size()).first;
      if (codes.size() > column.values.size()) {
        column.values.push_back(stored_number_text(number));
      }
    }
    column.codes[row] = known->second;
  }
  return column;
}

KeyColumn ResultsFile::seeds() const {
  // There may be a million seeds; a run's place in the grid tells which it has, with no search.
  constexpr auto unseen = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> codes(planned_seeds_, unseen);
  KeyColumn column{.key = "seed", .is_numeric = true};
  column.values.reserve(std::min(rows_, planned_seeds_));
  column.codes.reserve(rows_);
  for (const std::uint64_t run : runs()) {
    std::uint32_t& code = codes[run % planned_seeds_];
    if (code == unseen) {
      code = static_cast<std::uint32_t>(column.values.size());
      column.values.push_back(std::to_string(readers_->seeds[column.codes.size()]));
    }
    column.codes.push_back(code);
  }
  return column;
}

std::size_t ResultsFile::find(std::string_view prefix) {
  std::size_t found = rows_;
  std::string found_id;
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::string_view id = id_text(row);
    if (!id.starts_with(prefix) || id == found_id) {
      continue;
    }
    if (found < rows_) {
      throw InputError(fmt::format("'{}' starts several ids, such as {} and {}; give more of it",
                                   prefix, found_id, id));
    }
    found = row;
    found_id = id;
  }
  if (found == rows_) {
    throw InputError(fmt::format("no run has an id that starts with '{}'", prefix));
  }
  return found;
}

std::string_view ResultsFile::id_text(std::size_t row) { return readers_->ids[row]; }

const std::vector<std::int64_t>& ResultsFile::epochs() {
  if (readers_->epochs.empty()) {
    readers_->epochs = hdf5::Table(file_, "trajectories/epoch").read_all<std::int64_t>();
  }
  return readers_->epochs;
}

const std::vector<std::size_t>& ResultsFile::epoch_columns_of(std::size_t layout) {
  auto& columns = readers_->epoch_columns[layout];
  if (columns.empty()) {
    columns = epoch_columns(layouts_.at(layout)->epochs, epochs());
  }
  return columns;
}

void ResultsFile::read_trajectory(const std::string& name, std::size_t row,
                                  std::span<double> values) {
  const auto& columns = epoch_columns_of(readers_->layouts[row]);
  std::vector<double> recorded(columns.size());
  readers_->trajectories[name].read(row, columns, recorded.data(), 1);
  for (std::size_t point = 0; point < columns.size(); ++point) {
    values[columns[point]] = recorded[point];
  }
}

RunId ResultsFile::run_id(std::size_t row) {
  if (const auto id = parse_id(id_text(row))) {
    return *id;
  }
  throw hdf5::Error("it holds a malformed id");
}

Status ResultsFile::status(std::size_t row) {
  return static_cast<Status>(place_of_word(status_names, readers_->statuses[row]));
}

Manifest::Cell ResultsFile::cell(std::size_t row) {
  if (readers_->layouts[row] >= layouts_.size() || readers_->datasets[row] >= datasets().size()) {
    throw hdf5::Error("a run refers to a layout or dataset that the file lacks");
  }
  return {readers_->codes[row], static_cast<std::uint32_t>(readers_->layouts[row]),
          static_cast<std::uint32_t>(readers_->datasets[row])};
}

std::uint64_t ResultsFile::seed(std::size_t row) { return readers_->seeds[row]; }

Settings ResultsFile::settings(std::size_t row) {
  auto& kinds = readers_->parameter_is_text;
  if (kinds.empty()) {
    for (const std::string& key : parameter_keys()) {
      kinds[key] = hdf5::Table(file_, "parameters/" + key).is_text();
    }
  }
  Settings::Values values;
  for (const auto& [key, is_text] : kinds) {
    const std::size_t at =
        std::ranges::count(constant_keys_, key) > 0 ? 0 : row;  // as `column` does
    std::string value = is_text ? std::string(readers_->text_parameters[key][at])
                                : stored_number_text(readers_->numeric_parameters[key][at]);
    if (!value.empty()) {
      values.emplace(key, std::move(value));
    }
  }
  return Settings(std::move(values));
}

std::vector<double> ResultsFile::weights(std::size_t row) {
  std::vector<double> values;
  (*readers_->weights).read(row, values);
  return values;
}

void ResultsFile::list(const Visitor& visit) {
  guarded([&] {
    for (std::size_t row = 0; row < rows_; ++row) {
      visit({run_id(row), readers_->codes[row], status(row),
             layouts_.at(readers_->layouts[row]).get(), row});
    }
  });
}

void ResultsFile::read_unchecked(std::size_t row, Record& record) {
  const std::size_t layout = readers_->layouts[row];
  record.id = run_id(row);
  record.code = readers_->codes[row];
  record.status = status(row);
  record.message = readers_->messages[row];
  record.layout = layouts_.at(layout);
  record.metrics.clear();
  for (const Metric& metric : record.layout->metrics) {
    record.metrics.push_back(readers_->metrics[metric.name][row]);
  }
  const auto& names = record.layout->trajectories;
  const auto& columns = epoch_columns_of(layout);
  record.trajectories.resize(columns.size() * names.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    readers_->trajectories[names[index]].read(row, columns, record.trajectories.data() + index,
                                              names.size());
  }
  (*readers_->weights).read(row, record.weights);
  const auto& outputs = readers_->outputs.names();
  record.outputs.resize(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    record.outputs[index].name = outputs[index];
    readers_->outputs[outputs[index]].read(row, record.outputs[index].values);
  }
  std::erase_if(record.outputs, [](const Output& output) { return output.values.empty(); });
}

std::string ResultsFile::damage(std::size_t row, const Record& record) {
  if (format_1::is_format_of(attributes_)) {
    auto& known = readers_->damage_of_format_1;
    return known ? *known : known.emplace(format_1::damage(*this));
  }
  if (!readers_->checksums) {
    Checksums checksums(layouts_, datasets());
    for (const std::string& key : parameter_keys()) {
      checksums.add_parameter(column("parameters/" + key));
    }
    readers_->checksums = std::move(checksums);
  }
  if (readers_->checksums->of(record, {readers_->places[row], seed(row), row, cell(row)}) ==
      readers_->stored_checksums[row]) {
    return "";
  }
  const hdf5::Handle outputs(H5Gopen2(file_, "outputs", H5P_DEFAULT));
  for (const std::string& name : split_items(hdf5::read_attributes(outputs)["names"])) {
    if (std::ranges::count(readers_->outputs.names(), name) == 0) {
      return "the file has lost outputs/" + name;
    }
  }
  return "its numbers do not give its checksum";
}

void ResultsFile::read(std::uint64_t row, std::uint64_t /*size*/, Record& record) {
  std::string cause;
  try {
    read_unchecked(row, record);
    cause = damage(row, record);
  } catch (const hdf5::Error& error) {
    cause = error.what();
  } catch (const std::out_of_range&) {
    cause = "it refers to something that the file lacks";
  }
  if (!cause.empty()) {
    throw DamagedRun(fmt::format("run {} of {} was altered or damaged: {}",
                                 guarded([&] { return id_text(row); }), path_.string(), cause));
  }
}

}  // namespace trellis::store
