#include "records/manifest.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <trellis/text.hpp>

namespace trellis {
namespace {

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

void describe_origin(Attributes& attributes, const Experiment& experiment,
                     const std::map<std::string, std::string>& fingerprints) {
  std::vector<std::string> items;
  items.reserve(fingerprints.size());
  for (const auto& [name, fingerprint] : fingerprints) {
    items.push_back(fmt::format("{}={}", name, fingerprint));
  }
  attributes["experiment"] = experiment.text;
  attributes["experiment_file"] =
      (experiment.working_directory / experiment.file).lexically_normal();
  attributes["overrides"] = join_items(experiment.overrides);
  attributes["working_directory"] = experiment.working_directory;
  attributes["fingerprints"] = join_items(items);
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

bool is_same_experiment(const Attributes& one, const Attributes& other) {
  return agree_in({"experiment", "experiment_file", "overrides"}, one, other);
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

std::vector<Metric> stored_metrics(const Layouts& layouts) {
  std::vector<Metric> metrics = all_metrics(layouts);
  if (std::ranges::count(metrics, weight_count, &Metric::name) == 0) {
    metrics.push_back({.name = std::string(weight_count),
                       .has_trajectory = false,
                       .quantity = std::string(weight_count),
                       .role = Metric::Role::monitor});
  }
  return metrics;
}

double weight_count_of(Status status, std::size_t weights) {
  return status == Status::failed ? std::numeric_limits<double>::quiet_NaN()
                                  : static_cast<double>(weights);
}

std::vector<std::string> all_trajectories(const Layouts& layouts) {
  std::vector<std::string> names;
  for (const Metric& metric : all_metrics(layouts)) {
    if (metric.has_trajectory) {
      names.push_back(metric.name);
    }
  }
  return names;
}

}  // namespace trellis
