#include "store/results.hpp"

#include <limits>

#include "store/snapshot.hpp"

namespace trellis {

struct Results::State {
  std::shared_ptr<store::ResultsFile> file;
  std::vector<std::string> parameter_keys;
  std::vector<Metric> metrics;
  std::vector<std::string> trajectory_names;

  auto read(const auto& reading) const {
    return file->guarded([&] { return reading(*file); });
  }
};

using store::ResultsFile;

Results::Results(const std::filesystem::path& file) : state_(std::make_unique<State>()) {
  state_->file = store::open_results(file);
  state_->read([&](const ResultsFile& stored) {
    state_->parameter_keys = stored.parameter_keys();
    state_->parameter_keys.insert(state_->parameter_keys.begin(), "seed");
    state_->metrics = store::all_metrics(stored.layouts());
    state_->trajectory_names = store::all_trajectories(stored.layouts());
  });
}

Results::~Results() = default;

std::size_t Results::rows() const { return state_->file->rows(); }
std::size_t Results::planned_runs() const { return state_->file->planned_runs(); }
const store::Attributes& Results::attributes() const { return state_->file->attributes(); }
const std::vector<std::string>& Results::parameter_keys() const { return state_->parameter_keys; }
const std::vector<Metric>& Results::metrics() const { return state_->metrics; }
const std::vector<std::int64_t>& Results::epochs() const {
  return *state_->read([](ResultsFile& file) { return &file.epochs(); });
}
const std::vector<std::string>& Results::trajectory_names() const {
  return state_->trajectory_names;
}

KeyColumn Results::parameter(std::string_view key) const {
  return state_->read([&](const ResultsFile& file) {
    return key == "seed" ? file.seeds() : file.column("parameters/" + std::string(key));
  });
}

std::vector<Status> Results::statuses() const {
  return state_->read([](ResultsFile& file) {
    std::vector<Status> all(file.rows());
    for (std::size_t row = 0; row < all.size(); ++row) {
      all[row] = file.status(row);
    }
    return all;
  });
}

KeyColumn Results::messages() const {
  return state_->read([](const ResultsFile& file) { return file.column("message"); });
}

KeyColumn Results::rankings() const {
  return state_->read([](const ResultsFile& file) { return file.column("ranking"); });
}

std::string Results::id(std::size_t row) const { return ids(row, 1).front(); }

std::vector<std::string> Results::ids(std::size_t first_row, std::size_t count) const {
  return state_->read([&](ResultsFile& file) {
    std::vector<std::string> texts;
    texts.reserve(count);
    for (std::size_t row = first_row; row < first_row + count; ++row) {
      texts.emplace_back(file.id_text(row));
    }
    return texts;
  });
}

std::size_t Results::find(std::string_view prefix) const {
  return state_->read([&](ResultsFile& file) { return file.find(prefix); });
}

bool Results::measures(std::size_t row, std::string_view name) const {
  return state_->read([&](ResultsFile& file) {
    const auto& metrics = file.layouts().at(file.cell(row).layout)->metrics;
    return std::ranges::count(metrics, name, &Metric::name) > 0;
  });
}

std::vector<double> Results::metric(std::string_view name) const {
  return state_->read([&](const ResultsFile& file) {
    std::vector<double> values;
    hdf5::Table(file.id(), "metrics/" + std::string(name)).read(0, file.rows(), values);
    return values;
  });
}

std::vector<double> Results::trajectory(std::string_view name,
                                        std::span<const std::size_t> rows) const {
  return state_->read([&](ResultsFile& file) {
    const std::string key(name);
    const std::size_t width = file.epochs().size();
    std::vector<double> values(rows.size() * width, std::numeric_limits<double>::quiet_NaN());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      file.read_trajectory(key, rows[index], std::span(values).subspan(index * width, width));
    }
    return values;
  });
}

std::vector<double> Results::weights(std::size_t row) const {
  return state_->read([&](ResultsFile& file) { return file.weights(row); });
}

StoredNetwork Results::network(std::size_t row) const {
  return state_->read([&](ResultsFile& file) {
    Record record;
    file.read(row, 0, record);
    return StoredNetwork{file.settings(row), file.seed(row),
                         file.datasets().at(file.cell(row).dataset).schema,
                         std::move(record.weights), std::move(record.outputs)};
  });
}

std::string Results::data_hash(std::size_t row) const {
  return state_->read(
      [&](ResultsFile& file) { return file.datasets().at(file.cell(row).dataset).content_hash; });
}

}  // namespace trellis
