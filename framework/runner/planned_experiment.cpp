#include "runner/planned_experiment.hpp"

#include <algorithm>
#include <fstream>
#include <set>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "data/window_days.hpp"
#include "engine/method.hpp"
#include "engine/resources.hpp"
#include "grid/halving_key.hpp"
#include "records/column.hpp"
#include "records/digest.hpp"
#include "records/encoding.hpp"
#include "runner/network_text.hpp"
#include "runner/report_views.hpp"
#include "runner/start_files.hpp"
#include "runner/wording.hpp"

/// Written by the build.
extern "C" const char trellis_commit[];  // NOLINT(*-avoid-c-arrays): a C symbol

namespace trellis::runner {
namespace {

KeyColumn& recording_column(Grid& grid, const std::string& key) {
  const auto place = std::ranges::lower_bound(grid.columns, key, {}, &KeyColumn::key);
  const bool is_present = place != grid.columns.end() && place->key == key;
  return is_present ? *place
                    : *grid.columns.insert(place, {key, false, {""}, {0}, Role::recording});
}

Grid narrowed_to(Grid grid, const std::optional<Replay>& replay) {
  if (!replay) {
    return grid;
  }
  if (replay->run >= grid.runs()) {
    throw std::runtime_error("the experiment no longer has that run: its data has changed");
  }
  const std::size_t cell = grid.cell_of(replay->run);
  for (KeyColumn& column : grid.columns) {
    column.values = {column[cell]};
    column.codes = {0};
  }
  grid.seeds = {grid.seed_of(replay->run)};
  grid.cells = 1;
  if (!grid.call_hashes.empty()) {
    grid.call_hashes = {grid.call_hashes[cell]};
  }
  recording_column(grid, "train.record_every").values = {std::to_string(replay->every)};
  recording_column(grid, "train.record_at").values = {""};
  std::string& monitors = recording_column(grid, "train.record").values[0];
  if (monitors.empty() || monitors == "none") {
    monitors = "weights";
  } else if (const auto calls = split_outside(monitors, " ");
             std::ranges::count(calls, "weights") == 0) {
    monitors += " weights";
  }
  std::erase_if(grid.columns, [](const KeyColumn& column) { return column[0].empty(); });
  return grid;
}

/// The first cell of each dataset. Folds and windows are one dataset.
std::vector<std::size_t> dataset_cells(const Grid& grid) {
  Partition datasets(grid.cells);
  for (const KeyColumn& column : grid.columns) {
    if (column.role == Role::data && column.values.size() > 1) {
      datasets.refine(column);
    }
  }
  return datasets.firsts();
}

/// Empty unless there is one, and it is named or some metric depends on it.
std::string positive_class_note(const Instruments& instruments, const Settings& settings) {
  const bool is_named = settings.has("dataset.positive");
  if (!instruments.positive ||
      (!is_named && std::ranges::none_of(instruments.metrics, &InstrumentCall::takes_positive))) {
    return "";
  }
  return fmt::format("; positive class: {}{}", shown(instruments.positive_name),
                     is_named ? "" : " (the rarer, or else the second; dataset.positive chooses)");
}

/// With these `predict` knows what a network may answer, even once the data has changed.
Attributes window_days_of(const Plan& plan) {
  Attributes attributes;
  for (std::size_t cell = 0; cell < plan.grid().cells; ++cell) {
    const DatasetFacts& facts = *plan.cells()[cell].dataset;
    if (!facts.replicates.contains("dataset.window")) {
      continue;
    }
    const auto [entry, is_new] = attributes.try_emplace(window_days_attribute(facts.content_hash));
    if (is_new) {
      const auto days = read_window_days(plan.grid().settings(cell), plan.registry(),
                                         facts.schema.task, facts.content_hash);
      entry->second = fmt::format("{}", fmt::join(days, " "));
    }
  }
  return attributes;
}

/// Like a run's id it holds no path, so that shards from several machines agree on it.
std::string grid_hash(const Manifest& manifest, const Plan& plan) {
  Encoder out;
  out(manifest.seeds, manifest.cells, manifest.layouts);
  std::map<const Start*, std::size_t> starts;
  for (const CellPlan& cell : plan.cells()) {
    out(cell.identity);
    if (cell.start && starts.try_emplace(cell.start.get(), starts.size()).second) {
      out(cell.start->hashes());
    }
    out(cell.start ? starts.at(cell.start.get()) + 1 : 0);
  }
  for (const KeyColumn& column : manifest.columns) {
    out(column.key);
    if (column.is_choice || column.role == Role::label) {
      out(column);
    }
  }
  if (is_halved(manifest.attributes)) {
    out(manifest.attributes.at("halving"));
  }
  return hash_text(out.bytes);
}

/// Gives each distinct network its rows of the table of tensors.
void add_tensors(Manifest& manifest, const Plan& plan) {
  std::unordered_map<std::uint64_t, TensorRows> of_network;
  std::vector<const MethodOutline*> networks;
  std::uint64_t rows = 0;
  for (std::size_t cell = 0; cell < manifest.cells.size(); ++cell) {
    const MethodOutline& outline = *plan.cells()[cell].outline;
    const auto [known, is_new] = of_network.try_emplace(
        outline.tensors_hash, TensorRows{rows, static_cast<std::uint32_t>(outline.tensors.size()),
                                         static_cast<std::uint32_t>(outline.state_tensors.size())});
    if (is_new) {
      networks.push_back(&outline);
      rows = known->second.end();
    }
    manifest.cells[cell].tensors = known->second;
  }
  TensorTable& table = manifest.tensors;
  table.reserve(rows);
  for (const MethodOutline* network : networks) {
    table.insert(table.end(), network->tensors.begin(), network->tensors.end());
    table.insert(table.end(), network->state_tensors.begin(), network->state_tensors.end());
  }
}

/// Gives each distinct layout and dataset one place. Many cells point to one object.
void add_cells(Manifest& manifest, const Plan& plan) {
  std::map<const void*, std::uint32_t> places;
  std::map<std::string, std::uint32_t> dataset_places;
  manifest.cells.reserve(plan.cells().size());
  for (const CellPlan& cell : plan.cells()) {
    if (places.try_emplace(cell.layout.get(), manifest.layouts.size()).second) {
      manifest.layouts.push_back(cell.layout);
    }
    if (!places.contains(cell.dataset.get())) {
      const StoredDataset dataset{cell.dataset->content_hash, cell.dataset->schema,
                                  cell.dataset->sampling};
      const auto known = dataset_places.try_emplace(encode(dataset), dataset_places.size()).first;
      manifest.datasets.resize(dataset_places.size(), dataset);
      places[cell.dataset.get()] = known->second;
    }
    manifest.cells.push_back({cell.code, places[cell.layout.get()], places[cell.dataset.get()]});
  }
}

std::string cpu_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    if (const auto colon = line.find(": "); line.starts_with("model name") && colon < line.size()) {
      return line.substr(colon + 2);
    }
  }
  return "unknown";
}

Experiment read_ini_file(const std::filesystem::path& file, const Words& overrides) {
  if (file.native().ends_with(".h5")) {
    throw InputError(file.string() + " names a results file; give the experiment's INI file");
  }
  return read_experiment(file, overrides);
}

}  // namespace

std::optional<Replay> Replay::of(const Attributes& attributes) {
  if (!attributes.contains("replay_run")) {
    return std::nullopt;
  }
  return Replay{std::stoull(attributes.at("replay_run")),
                std::stoull(attributes.at("replay_every"))};
}

PlannedExperiment::PlannedExperiment(const std::filesystem::path& file, const Options& options)
    : PlannedExperiment(
          options.experiment ? *options.experiment : read_ini_file(file, options.overrides),
          options, std::nullopt) {}

PlannedExperiment::PlannedExperiment(Experiment experiment, const Options& options,
                                     std::optional<Replay> replay, std::optional<Refit> refit)
    : experiment_(std::move(experiment)),
      replay_(replay),
      refit_(std::move(refit)),
      registry_(options.plugin_folders),
      data_(registry_),
      grid_(narrowed_to(
          refitted(expand(experiment_, registry_, data_, run_limit, thread_count(options.threads)),
                   refit_, registry_),
          replay)),
      plan_(grid_, registry_, data_, start_files(registry_), options.threads) {
  if (!replay && !refit_) {
    check_views(experiment_, plan_);
  }
}

std::string PlannedExperiment::describe() const {
  constexpr std::size_t most_datasets = 10;
  std::string text = grid_.describe();
  text += text.empty() || text.ends_with('\n') ? "" : "\n";
  const auto cells = dataset_cells(grid_);
  std::set<std::string> lines;
  for (const std::size_t cell : std::span(cells).first(std::min(cells.size(), most_datasets))) {
    const Settings settings = grid_.settings(cell);
    const auto [line, is_new] =
        lines.insert(data_.describe(settings, grid_.seeds[0]) +
                     positive_class_note(plan_.method(cell)->instruments, settings));
    text += is_new ? *line + '\n' : "";
  }
  if (cells.size() > most_datasets) {
    text += fmt::format("and {}\n", count_text(cells.size() - most_datasets, "more dataset"));
  }
  return text + describe_starts(plan_);
}

Manifest PlannedExperiment::manifest(std::vector<std::size_t> runs, Attributes attributes) const {
  attributes.merge(build_provenance());
  attributes.merge(window_days_of(plan_));
  if (replay_) {
    attributes["replay_run"] = std::to_string(replay_->run);
    attributes["replay_every"] = std::to_string(replay_->every);
  }
  if (refit_) {
    refit_->describe(attributes);
  }
  if (const std::size_t factor = read_halving(grid_); factor > 0 && !replay_ && !refit_) {
    attributes["halving"] = std::to_string(factor);
  }
  describe_origin(attributes, experiment_, plan_.fingerprints());
  attributes["cpu_level"] = registry_.cpu_level();
  Manifest manifest{.attributes = std::move(attributes),
                    .columns = grid_.columns,
                    .seeds = grid_.seeds,
                    .runs = std::move(runs)};
  add_cells(manifest, plan_);
  add_tensors(manifest, plan_);
  manifest.attributes["grid_hash"] = grid_hash(manifest, plan_);
  manifest.ids.reserve(manifest.runs.size());
  for (const std::size_t run : manifest.runs) {
    manifest.ids.push_back(plan_.id(run));
  }
  for (const Metric& metric : all_metrics(manifest.layouts)) {
    if (metric.name.empty() || metric.name.find('/') != std::string::npos || metric.name == "run" ||
        metric.name == "epoch") {
      throw InputError(fmt::format("a plugin's metric cannot be named '{}'", metric.name));
    }
  }
  return manifest;
}

Attributes build_provenance() {
  return {{"version", TRELLIS_VERSION},
          {"commit", trellis_commit},
          {"compiler", TRELLIS_COMPILER},
          {"cpu", cpu_name()}};
}

}  // namespace trellis::runner
