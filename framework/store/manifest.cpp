#include "store/manifest.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "store/digest.hpp"
#include "store/encoding.hpp"
#include "store/trajectories.hpp"

namespace trellis::store {
namespace {

/// Gives each distinct value one place in `table`. Many cells point to one object, which is
/// encoded once.
template <class Value>
class Interner {
 public:
  explicit Interner(std::vector<Value>& table) : table_(&table) {}

  std::uint32_t place(const void* object, const auto& make_value) {
    const auto [known, is_new_object] = by_object_.try_emplace(object);
    if (is_new_object) {
      Value value = make_value();
      const auto [equal, is_new] = by_content_.try_emplace(encode(value), table_->size());
      if (is_new) {
        table_->push_back(std::move(value));
      }
      known->second = equal->second;
    }
    return known->second;
  }

 private:
  std::vector<Value>* table_;
  std::map<const void*, std::uint32_t> by_object_;
  std::map<std::string, std::uint32_t> by_content_;
};

/// Like a run's id it holds no path, so that shards from several machines agree on it.
std::string grid_hash(const Manifest& manifest, const Plan& plan) {
  Encoder out;
  out(manifest.seeds, manifest.cells, manifest.layouts);
  for (const CellPlan& cell : plan.cells()) {
    out(cell.identity);
  }
  for (const KeyColumn& column : manifest.columns) {
    out(column.key);
    if (column.key.ends_with(".label") || column.key.starts_with("variables.")) {
      out(column);
    }
  }
  return hash_text(out.bytes);
}

std::string attribute_or_empty(const Attributes& attributes, const std::string& name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? "" : found->second;
}

bool agree_in(std::initializer_list<const char*> names, const Attributes& one,
              const Attributes& other) {
  return std::ranges::all_of(names, [&](const char* name) {
    return attribute_or_empty(one, name) == attribute_or_empty(other, name);
  });
}

}  // namespace

Manifest make_manifest(const Experiment& experiment, const Plan& plan,
                       std::vector<std::size_t> runs, Attributes provenance) {
  const Grid& grid = plan.grid();
  Manifest manifest{.attributes = std::move(provenance),
                    .columns = grid.columns,
                    .seeds = grid.seeds,
                    .runs = std::move(runs)};
  Interner layouts(manifest.layouts);
  Interner datasets(manifest.datasets);
  manifest.cells.reserve(grid.cells);
  for (const CellPlan& cell : plan.cells()) {
    const auto dataset = [&] {
      return StoredDataset{cell.dataset->content_hash, cell.dataset->schema};
    };
    manifest.cells.push_back({cell.code,
                              layouts.place(cell.layout.get(), [&] { return cell.layout; }),
                              datasets.place(cell.dataset.get(), dataset)});
  }
  manifest.ids.reserve(manifest.runs.size());
  for (const std::size_t run : manifest.runs) {
    manifest.ids.push_back(plan.id(run));
  }
  for (const Metric& metric : all_metrics(manifest.layouts)) {
    if (metric.name.empty() || metric.name.find('/') != std::string::npos || metric.name == "run" ||
        metric.name == "epoch") {
      throw InputError(fmt::format("a plugin's metric cannot be named '{}'", metric.name));
    }
  }

  std::vector<std::string> fingerprints;
  for (const auto& [name, fingerprint] : plan.fingerprints()) {
    fingerprints.push_back(fmt::format("{}={}", name, fingerprint));
  }
  Attributes& attributes = manifest.attributes;
  attributes["experiment"] = experiment.text;
  attributes["experiment_file"] =
      (experiment.working_directory / experiment.file).lexically_normal();
  attributes["overrides"] = join_items(experiment.overrides);
  attributes["working_directory"] = experiment.working_directory;
  attributes["fingerprints"] = join_items(fingerprints);
  attributes["cpu_level"] = plan.registry().cpu_level();
  attributes["grid_hash"] = grid_hash(manifest, plan);
  return manifest;
}

Experiment experiment_of(const Attributes& attributes) {
  return {.text = attribute_or_empty(attributes, "experiment"),
          .file = attribute_or_empty(attributes, "experiment_file"),
          .overrides = split_items(attribute_or_empty(attributes, "overrides")),
          .working_directory = attribute_or_empty(attributes, "working_directory")};
}

std::map<std::string, std::string> fingerprints_of(const Attributes& attributes) {
  std::map<std::string, std::string> fingerprints;
  for (const std::string& item : split_items(attribute_or_empty(attributes, "fingerprints"))) {
    const std::size_t sign = item.rfind('=');
    fingerprints[item.substr(0, sign)] = item.substr(sign + 1);
  }
  return fingerprints;
}

std::vector<std::string> changed_code(const Attributes& before, const Attributes& now) {
  const auto current = fingerprints_of(now);
  std::vector<std::string> changed;
  for (const auto& [name, fingerprint] : fingerprints_of(before)) {
    if (current.contains(name) && current.at(name) != fingerprint) {
      changed.push_back(name);
    }
  }
  return changed;
}

bool is_same_grid(const Attributes& one, const Attributes& other) {
  return agree_in({"grid_hash", "shard"}, one, other);
}

bool is_same_request(const Attributes& one, const Attributes& other) {
  return is_same_grid(one, other) &&
         agree_in({"experiment", "experiment_file", "overrides"}, one, other);
}

double expected_bytes(const Manifest& manifest, const Plan& plan) {
  constexpr double structure = 130e3;
  constexpr double id_and_indices = 64;
  const double real_bytes =
      std::ranges::all_of(manifest.layouts, &RecordLayout::is_float32) ? 4 : 8;
  const double row_bytes = id_and_indices + 8.0 * all_metrics(manifest.layouts).size();
  const auto scale = std::ranges::find(manifest.columns, "dataset.scale", &KeyColumn::key);
  double bytes = structure + row_bytes * manifest.runs.size();
  std::vector<std::uint32_t> layouts;
  for (std::size_t row = 0; row < manifest.runs.size(); ++row) {
    const std::size_t index = manifest.cell_of(row);
    const CellPlan& cell = plan.cells()[index];
    layouts.push_back(manifest.cells[index].layout);
    const std::size_t history = cell.layout->has_weight_history ? cell.layout->epochs.size() : 0;
    bytes += real_bytes * cell.weights * (1.0 + history);
    if (scale != manifest.columns.end() && (*scale)[index] != "none") {
      bytes += 16.0 * (cell.dataset->schema.inputs + cell.dataset->schema.outputs + 2);
    }
  }
  return bytes + trajectory_bytes(manifest.layouts, layouts);
}

std::vector<Metric> all_metrics(const Layouts& layouts) {
  std::vector<Metric> metrics;
  for (const auto& layout : layouts) {
    for (const Metric& metric : layout->metrics) {
      auto known = std::ranges::find(metrics, metric.name, &Metric::name);
      if (known == metrics.end()) {
        metrics.push_back(metric);
      } else {
        known->has_trajectory |= metric.has_trajectory;
      }
    }
  }
  return metrics;
}

std::vector<std::string> all_trajectories(const Layouts& layouts) {
  std::vector<std::string> names;
  for (const auto& layout : layouts) {
    for (const std::string& name : layout->trajectories) {
      if (std::ranges::find(names, name) == names.end()) {
        names.push_back(name);
      }
    }
  }
  return names;
}

}  // namespace trellis::store
