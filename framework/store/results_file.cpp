#include "store/results_file.hpp"

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cmath>

#include <fmt/format.h>

#include "store/digest.hpp"
#include "store/lookup_tables.hpp"

namespace trellis::store {
namespace {

std::string stored_number_text(double value) { return std::isnan(value) ? "" : number_text(value); }

}  // namespace

struct ResultsFile::Readers {
  hid_t file;
  Lazy<TextReader> ids{file, "id"};
  Lazy<TextReader> statuses{file, "status"};
  Lazy<TextReader> messages{file, "message"};
  Lazy<Reader<std::uint64_t>> seeds{file, "parameters/seed"};
  Lazy<Reader<std::uint64_t>> codes{file, "provenance/code"};
  Lazy<Reader<std::uint64_t>> layouts{file, "provenance/layout"};
  Lazy<Reader<std::uint64_t>> datasets{file, "provenance/dataset"};
  Lazy<RaggedReader<double>> weights{file, "weights"};
  LazyGroup<Reader<double>> metrics{file, "metrics"};
  LazyGroup<Reader<double>> trajectories{file, "trajectories"};
  LazyGroup<RaggedReader<double>> outputs{file, "outputs"};
  LazyGroup<Reader<double>> numeric_parameters{file, "parameters"};
  LazyGroup<TextReader> text_parameters{file, "parameters"};
  std::map<std::string, bool> parameter_is_text{};
  /// Per layout, where its epochs lie among the file's.
  std::map<std::size_t, std::vector<std::size_t>> epoch_places{};
};

ResultsFile::ResultsFile(std::filesystem::path path) : path_(std::move(path)) {
  if (::access(path_.c_str(), R_OK) != 0) {
    throw InputError(fmt::format("cannot read {}: {}", path_.string(), std::strerror(errno)));
  }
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
  if (is_regular_file(path_) && hdf5::is_hdf5(path_)) {
    file_ = hdf5::open_file(path_);
    attributes_ = hdf5::read_attributes(file_);
  }
  if (attributes_["format"] != "trellis") {
    throw InputError(fmt::format("{} is not a Trellis results file", path_.string()));
  }
  if (attributes_["format_version"] != std::to_string(format_version)) {
    throw InputError(
        fmt::format("{} has format {}, and this Trellis reads format {}; use a newer one",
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

std::span<const double> ResultsFile::trajectory(const std::string& name, std::size_t row) {
  return readers_->trajectories[name].slice(row);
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
    std::string value = is_text ? std::string(readers_->text_parameters[key][row])
                                : stored_number_text(readers_->numeric_parameters[key][row]);
    if (!value.empty()) {
      values.emplace(key, std::move(value));
    }
  }
  return Settings(std::move(values));
}

void ResultsFile::read_weights(std::size_t row, std::vector<double>& weights) {
  (*readers_->weights).read(row, weights);
}

void ResultsFile::read_outputs(std::size_t row, std::vector<Output>& outputs) {
  outputs.clear();
  for (const std::string& name : readers_->outputs.names()) {
    Output output{name};
    readers_->outputs[name].read(row, output.values);
    if (!output.values.empty()) {
      outputs.push_back(std::move(output));
    }
  }
}

void ResultsFile::read_trajectories(std::size_t row, std::size_t layout,
                                    std::vector<double>& values) {
  const auto& names = layouts_[layout]->trajectories;
  const auto [entry, is_new] = readers_->epoch_places.try_emplace(layout);
  auto& places = entry->second;
  if (is_new) {
    const auto epochs = hdf5::Table(file_, "trajectories/epoch").read_all<std::int64_t>();
    for (const std::int64_t epoch : layouts_[layout]->epochs) {
      places.push_back(std::ranges::lower_bound(epochs, epoch) - epochs.begin());
    }
  }
  values.resize(places.size() * names.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto stored = trajectory(names[index], row);
    for (std::size_t point = 0; point < places.size(); ++point) {
      if (places[point] >= stored.size()) {
        throw hdf5::Error("its trajectories lack epochs");
      }
      values[point * names.size() + index] = stored[places[point]];
    }
  }
}

void ResultsFile::list(const Visitor& visit) {
  guarded([&] {
    for (std::size_t row = 0; row < rows_; ++row) {
      visit({run_id(row), readers_->codes[row], status(row),
             layouts_.at(readers_->layouts[row]).get(), row});
    }
  });
}

void ResultsFile::read(std::uint64_t row, std::uint64_t /*size*/, Record& record) {
  guarded([&] {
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
    read_trajectories(row, layout, record.trajectories);
    read_weights(row, record.weights);
    read_outputs(row, record.outputs);
  });
}

}  // namespace trellis::store
