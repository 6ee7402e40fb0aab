#include "store/results.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "records/checksum.hpp"
#include "records/digest.hpp"
#include "store/columns.hpp"
#include "store/format_1.hpp"
#include "store/kept_tables.hpp"
#include "store/lookup_tables.hpp"
#include "store/stored_files.hpp"
#include "store/tensors.hpp"
#include "store/trajectories.hpp"

namespace trellis {
namespace {

std::string stored_number_text(double value) { return std::isnan(value) ? "" : number_text(value); }

hdf5::Handle open_results(const std::filesystem::path& path, Results::Parts parts) {
  const auto copy =
      parts == Results::Parts::included ? store::assemble_unfinished(path) : std::nullopt;
  hdf5::Handle file = hdf5::open_file(copy.value_or(path));
  if (copy) {
    remove(*copy);
  }
  return file;
}

KeyColumn text_column(std::size_t rows, const auto& text_of) {
  KeyColumn column;
  store::DictionaryEncoder dictionary;
  column.codes.reserve(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    column.codes.push_back(dictionary.code(text_of(row), column));
  }
  return column;
}

}  // namespace

struct Results::Readers {
  using Integers = store::ColumnReader<std::uint64_t>;
  using Reals = store::ColumnReader<double>;

  hdf5::Handle file;
  store::TextReader ids{file, "id"};
  store::TextReader statuses{file, "status"};
  store::TextReader messages{file, "message"};
  Integers places{file, "run"};
  Integers seeds{file, "parameters/seed"};
  Integers stored_checksums{file, "provenance/checksum"};
  Integers codes{file, "provenance/code"};
  Integers layout_numbers{file, "provenance/layout"};
  Integers dataset_numbers{file, "provenance/dataset"};
  Integers first_tensors{file, "tensors/first"};
  Integers tensor_counts{file, "tensors/count"};
  Integers state_counts{file, "tensors/state_count"};
  store::RaggedReader<double> weights{file, "weights"};
  store::GroupReader<Reals> metrics{file, "metrics"};
  store::GroupReader<store::TrajectoryReader> trajectories{file, "trajectories"};
  store::GroupReader<store::RaggedReader<double>> outputs{file, "outputs"};
  store::GroupReader<Reals> numeric_parameters{file, "parameters"};
  store::GroupReader<store::TextReader> text_parameters{file, "parameters"};
  KeyLists key_lists{};
  std::vector<std::string> output_names{};

  // Each of the rest is filled in when first needed.
  std::vector<StoredDataset> datasets{};
  std::optional<TensorTable> tensors{};
  std::vector<std::int64_t> epochs{};
  std::map<const RecordLayout*, std::vector<std::size_t>> epoch_columns{};
  std::optional<Checksums> checksums{};
  std::optional<std::string> damage_of_format_1{};

  bool is_listed(std::string_view list, std::string_view key) const {
    const auto keys = key_lists.find(list);
    return keys != key_lists.end() && std::ranges::count(keys->second, key) > 0;
  }
  /// Of such a key only the first row is read.
  bool is_constant(std::string_view key) const { return is_listed("constant", key); }
  bool is_text(const std::string& key) { return text_parameters[key].dataset().is_text(); }
  const std::vector<std::int64_t>& all_epochs() {
    return epochs.empty()
               ? epochs = hdf5::Dataset(file, "trajectories/epoch").read_all<std::int64_t>()
               : epochs;
  }
  const std::vector<std::size_t>& columns_of(const RecordLayout& layout) {
    auto& columns = epoch_columns[&layout];
    if (columns.empty()) {
      columns = store::epoch_columns(layout.epochs, all_epochs());
      require(columns.size() == layout.epochs.size(), "its trajectories lack epochs");
    }
    return columns;
  }
  void require(bool holds, const char* damage) const {
    if (!holds) {
      throw hdf5::Damage(file, damage);
    }
  }
};

Results::Results(const std::filesystem::path& path, Parts parts)
    : path_(path), readers_(std::make_unique<Readers>(Readers{open_results(path, parts)})) {
  const hdf5::Handle& file = readers_->file;
  attributes_ = file ? hdf5::read_attributes(file, "/") : Attributes{};
  if (attributes_["format"] != "trellis") {
    throw InputError(fmt::format("{} is not a Trellis results file", path.string()));
  }
  if (attributes_["format_version"] != std::to_string(format_version) &&
      !store::format_1::is_format_of(attributes_)) {
    throw InputError(
        fmt::format("{} has format {}, and this Trellis reads up to format {}; use a newer one",
                    path.string(), attributes_["format_version"], format_version));
  }
  const double runs = parse_number(attributes_["planned_runs"]).value_or(0);
  const double seeds = parse_number(attributes_["planned_seeds"]).value_or(0);
  readers_->require(runs >= 1 && seeds >= 1 && std::fmod(runs, seeds) == 0 &&
                        attributes_.contains("digest") && attributes_.contains("grid_hash"),
                    "it lacks the size of its grid, or a hash");
  planned_runs_ = static_cast<std::size_t>(runs);
  planned_seeds_ = static_cast<std::size_t>(seeds);
  rows_ = readers_->places.dataset().rows();
  layouts_ = store::read_layouts(file);
  kept_tables_ = store::hold_kept_tables(file);
  metrics_ = stored_metrics(layouts_);
  trajectory_names_ = all_trajectories(layouts_);
  parameter_keys_ = hdf5::members(file, "parameters");
  std::erase(parameter_keys_, "seed");
  parameter_keys_.insert(parameter_keys_.begin(), "seed");
  for (const auto& [name, keys] : hdf5::read_attributes(file, "parameters")) {
    readers_->key_lists[name] = split_items(keys);
  }
  if (store::format_1::is_format_of(attributes_)) {
    store::format_1::add_roles(parameter_keys_, readers_->key_lists);
  }
  readers_->output_names = hdf5::members(file, "outputs");
}

Results::~Results() = default;

const std::vector<StoredDataset>& Results::datasets() const {
  auto& known = readers_->datasets;
  if (known.empty()) {
    const bool is_format_1 = store::format_1::is_format_of(attributes_);
    known = store::read_datasets(readers_->file, !is_format_1);
    if (is_format_1) {
      store::format_1::add_sampling(*this, known);
    }
  }
  return known;
}

Role Results::role(std::string_view key) const {
  const auto* found =
      std::ranges::find_if(role_names, [&](auto name) { return readers_->is_listed(name, key); });
  readers_->require(found != role_names.end(), "it lacks the role of a parameter");
  return static_cast<Role>(found - role_names.begin());
}

const TensorTable& Results::tensors() const {
  auto& known = readers_->tensors;
  return known ? *known
               : known.emplace(store::format_1::is_format_of(attributes_)
                                   ? TensorTable()
                                   : store::read_tensors(readers_->file));
}

KeyColumn Results::parameter(std::string_view key) const {
  if (key == "seed") {
    return seeds();
  }
  const std::size_t rows = readers_->is_constant(key) ? std::min<std::size_t>(rows_, 1) : rows_;
  const std::string path = "parameters/" + std::string(key);
  KeyColumn column{.is_numeric = true};
  if (store::TextReader texts(readers_->file, path); texts.dataset().is_text()) {
    column = text_column(rows, [&](std::size_t row) { return texts[row]; });
  } else {
    Readers::Reals numbers(readers_->file, path);
    store::DictionaryEncoder<std::uint64_t> dictionary;
    const auto text_of = [](auto bits) { return stored_number_text(std::bit_cast<double>(bits)); };
    column.codes.reserve(rows_);
    for (std::size_t row = 0; row < rows; ++row) {
      column.codes.push_back(
          dictionary.code(std::bit_cast<std::uint64_t>(numbers[row]), column, text_of));
    }
  }
  column.key = key;
  column.role = role(key);
  column.is_choice = readers_->is_listed("choice", key);
  column.codes.resize(rows_);
  return column;
}

KeyColumn Results::seeds() const {
  // There may be a million seeds; a run's place in the grid tells which it has, with no search.
  constexpr auto unseen = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> codes(planned_seeds_, unseen);
  KeyColumn column{.key = "seed", .is_numeric = true, .role = Role::replicate};
  column.values.reserve(std::min(rows_, planned_seeds_));
  column.codes.reserve(rows_);
  for (std::size_t row = 0; row < rows_; ++row) {
    std::uint32_t& code = codes[place(row) % planned_seeds_];
    if (code == unseen) {
      code = static_cast<std::uint32_t>(column.values.size());
      column.values.push_back(std::to_string(seed(row)));
    }
    column.codes.push_back(code);
  }
  return column;
}

std::vector<Status> Results::statuses() const {
  std::vector<Status> all(rows_);
  for (std::size_t row = 0; row < rows_; ++row) {
    all[row] = status(row);
  }
  return all;
}

KeyColumn Results::messages() const {
  return text_column(rows_, [&](std::size_t row) { return readers_->messages[row]; });
}
KeyColumn Results::rankings() const {
  return text_column(rows_, [&](std::size_t row) { return std::string_view(layout(row).ranking); });
}
const std::vector<std::int64_t>& Results::epochs() const { return readers_->all_epochs(); }

std::vector<double> Results::metric(std::string_view name) const {
  if (name == weight_count && store::format_1::is_format_of(attributes_) &&
      !std::ranges::binary_search(hdf5::members(readers_->file, "metrics"), name)) {
    std::vector<double> counts = hdf5::Dataset(readers_->file, "weights/count").read_all<double>();
    counts.resize(rows_);
    for (std::size_t row = 0; row < rows_; ++row) {
      counts[row] = weight_count_of(status(row), static_cast<std::size_t>(counts[row]));
    }
    return counts;
  }
  std::vector<double> values;
  hdf5::Dataset(readers_->file, "metrics/" + std::string(name)).read({0, 0}, {rows_, 1}, values);
  return values;
}

std::vector<double> Results::trajectory(std::string_view name,
                                        std::span<const std::size_t> rows) const {
  store::TrajectoryReader& table = readers_->trajectories[std::string(name)];
  const std::size_t width = epochs().size();
  std::vector<double> values(rows.size() * width, std::numeric_limits<double>::quiet_NaN());
  std::vector<double> recorded;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto& columns = readers_->columns_of(layout(rows[index]));
    recorded.resize(columns.size());
    table.read(rows[index], columns, recorded.data(), 1);
    for (std::size_t point = 0; point < columns.size(); ++point) {
      values[index * width + columns[point]] = recorded[point];
    }
  }
  return values;
}

std::size_t Results::find(std::string_view prefix) const {
  std::size_t found = rows_;
  std::string found_id;
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::string_view id = readers_->ids[row];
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

std::string Results::id(std::size_t row) const { return std::string(readers_->ids[row]); }
std::uint64_t Results::seed(std::size_t row) const { return readers_->seeds[row]; }

std::vector<std::string> Results::ids(std::size_t first_row, std::size_t count) const {
  std::vector<std::string> texts(count);
  std::ranges::generate(texts, [&] { return id(first_row++); });
  return texts;
}

std::vector<double> Results::weights(std::size_t row) const {
  std::vector<double> values;
  readers_->weights.read(row, values);
  return values;
}

RunId Results::run_id(std::size_t row) const {
  const auto id = parse_id(readers_->ids[row]);
  readers_->require(id.has_value(), "it holds a malformed id");
  return *id;
}

std::size_t Results::place(std::size_t row) const {
  const std::size_t run = readers_->places[row];
  readers_->require(run < planned_runs_, "it numbers a run past the end of its grid");
  return run;
}

Status Results::status(std::size_t row) const {
  return static_cast<Status>(
      store::place_of_word(readers_->file, status_names, readers_->statuses[row]));
}

Settings Results::settings(std::size_t row) const {
  Settings::Values values;
  for (const std::string& key : std::span(parameter_keys_).subspan(1)) {
    const std::size_t at = readers_->is_constant(key) ? 0 : row;
    std::string value = readers_->is_text(key)
                            ? std::string(readers_->text_parameters[key][at])
                            : stored_number_text(readers_->numeric_parameters[key][at]);
    if (!value.empty()) {
      values.emplace(key, std::move(value));
    }
  }
  return Settings(std::move(values));
}

const RecordLayout& Results::layout(std::size_t row) const {
  const std::size_t number = readers_->layout_numbers[row];
  readers_->require(number < layouts_.size(), "it lacks the layout of a run");
  return *layouts_[number];
}

Manifest::Cell Results::cell(std::size_t row) const {
  const std::uint32_t layout = readers_->layout_numbers[row];
  const std::uint32_t dataset = readers_->dataset_numbers[row];
  readers_->require(layout < layouts_.size() && dataset < datasets().size(),
                    "it lacks the layout or dataset of a run");
  TensorRows rows;
  if (!tensors().empty()) {
    rows = {readers_->first_tensors[row], static_cast<std::uint32_t>(readers_->tensor_counts[row]),
            static_cast<std::uint32_t>(readers_->state_counts[row])};
    readers_->require(rows.first <= tensors().size() && rows.end() <= tensors().size(),
                      "it lacks the tensors of a run");
  }
  return {readers_->codes[row], layout, dataset, rows};
}

bool Results::measures(std::size_t row, std::string_view name) const {
  return name == weight_count || std::ranges::count(layout(row).metrics, name, &Metric::name) > 0;
}

const std::string& Results::data_hash(std::size_t row) const {
  return datasets()[cell(row).dataset].content_hash;
}

void Results::list(const Visitor& visit) const {
  for (std::size_t row = 0; row < rows_; ++row) {
    visit({run_id(row), readers_->codes[row], status(row), &layout(row), row});
  }
}

void Results::read_unchecked(std::size_t row, Record& record) const {
  Readers& readers = *readers_;
  record.id = run_id(row);
  record.code = readers.codes[row];
  record.status = status(row);
  record.message = readers.messages[row];
  record.layout = layouts_[cell(row).layout];
  record.metrics.clear();
  for (const Metric& metric : record.layout->metrics) {
    record.metrics.push_back(readers.metrics[metric.name][row]);
  }
  const auto& names = record.layout->trajectories;
  const auto& columns = readers.columns_of(*record.layout);
  record.trajectories.resize(columns.size() * names.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    readers.trajectories[names[index]].read(row, columns, record.trajectories.data() + index,
                                            names.size());
  }
  readers.weights.read(row, record.weights);
  record.outputs.resize(readers.output_names.size());
  for (auto name = readers.output_names.begin(); Output & output : record.outputs) {
    output.name = *name++;
    readers.outputs[output.name].read(row, output.values);
  }
  std::erase_if(record.outputs, [](const Output& output) { return output.values.empty(); });
}

std::string Results::damage(std::size_t row, const Record& record) const {
  Readers& readers = *readers_;
  if (store::format_1::is_format_of(attributes_)) {
    auto& known = readers.damage_of_format_1;
    return known ? *known : known.emplace(store::format_1::damage(*this));
  }
  if (!readers.checksums) {
    Checksums checksums(layouts_, datasets(), tensors());
    for (const std::string& key : std::span(parameter_keys_).subspan(1)) {
      checksums.add_parameter(parameter(key));
    }
    readers.checksums = std::move(checksums);
  }
  if (record.status != Status::failed &&
      std::ranges::count(record.layout->metrics, weight_count, &Metric::name) == 0 &&
      readers.metrics[std::string(weight_count)][row] != record.weights.size()) {
    return "its weight_count is not the number of its weights";
  }
  if (readers.checksums->of(record, {place(row), seed(row), row, cell(row)}) ==
      readers.stored_checksums[row]) {
    return "";
  }
  for (const auto& name : split_items(hdf5::read_attributes(readers.file, "outputs")["names"])) {
    if (std::ranges::count(readers.output_names, name) == 0) {
      return "the file has lost outputs/" + name;
    }
  }
  return "its numbers do not give its checksum";
}

void Results::read(std::uint64_t row, Record& record) const {
  std::string cause;
  try {
    read_unchecked(row, record);
    cause = damage(row, record);
  } catch (const hdf5::Damage& error) {
    cause = error.cause;
  }
  if (!cause.empty()) {
    throw store::DamagedRun(
        fmt::format("run {} of {} was altered or damaged: {}", id(row), path_.string(), cause));
  }
}

StoredNetwork Results::network(std::size_t row) const {
  Record record;
  read(row, record);
  return {settings(row), seed(row), datasets()[cell(row).dataset].schema, std::move(record.weights),
          std::move(record.outputs)};
}

}  // namespace trellis
