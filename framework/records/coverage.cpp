#include "records/coverage.hpp"

#include <algorithm>

namespace trellis {
namespace {

std::size_t metric_place(const RecordLayout& layout, const std::string& name) {
  return std::ranges::find(layout.metrics, name, &Metric::name) - layout.metrics.begin();
}

std::size_t trajectory_place(const RecordLayout& layout, const std::string& name) {
  return std::ranges::find(layout.trajectories, name) - layout.trajectories.begin();
}

/// Selects from `values` [stored epoch][width] the wanted epochs that the run reached.
std::vector<double> at_wanted_epochs(const std::vector<double>& values, std::size_t width,
                                     const RecordLayout& stored, const RecordLayout& wanted) {
  std::vector<double> kept;
  auto next = wanted.epochs.begin();
  for (std::size_t point = 0; point * width < values.size() && next != wanted.epochs.end();
       ++point) {
    if (stored.epochs.at(point) == *next) {
      kept.insert(kept.end(), &values[point * width], &values[point * width] + width);
      ++next;
    }
  }
  return kept;
}

}  // namespace

bool covers(const RecordLayout& stored, const RecordLayout& wanted) {
  const auto has_metric = [&](const Metric& metric) {
    return metric_place(stored, metric.name) < stored.metrics.size();
  };
  const auto has_trajectory = [&](const std::string& name) {
    return trajectory_place(stored, name) < stored.trajectories.size();
  };
  return std::ranges::all_of(wanted.metrics, has_metric) &&
         std::ranges::all_of(wanted.trajectories, has_trajectory) &&
         std::ranges::includes(stored.epochs, wanted.epochs) &&
         (stored.has_weight_history || !wanted.has_weight_history);
}

void narrow(Record& record, const std::shared_ptr<const RecordLayout>& wanted) {
  const RecordLayout& stored = *record.layout;
  std::vector<double> metrics;
  for (const Metric& metric : wanted->metrics) {
    metrics.push_back(record.metrics[metric_place(stored, metric.name)]);
  }
  record.metrics = std::move(metrics);

  const std::size_t width = stored.trajectories.size();
  const auto points = at_wanted_epochs(record.trajectories, width, stored, *wanted);
  std::vector<std::size_t> places;
  for (const std::string& name : wanted->trajectories) {
    places.push_back(trajectory_place(stored, name));
  }
  record.trajectories.clear();
  for (std::size_t first = 0; first < points.size(); first += width) {
    for (const std::size_t place : places) {
      record.trajectories.push_back(points[first + place]);
    }
  }

  const auto history = std::ranges::find(record.outputs, weight_history, &Output::name);
  if (history != record.outputs.end() && wanted->has_weight_history) {
    history->values = at_wanted_epochs(history->values, record.weights.size(), stored, *wanted);
  } else if (history != record.outputs.end()) {
    record.outputs.erase(history);
  }
  record.layout = wanted;
}

double final_value(const Record& record, std::string_view metric) {
  const auto& metrics = record.layout->metrics;
  return record.metrics.at(std::ranges::find(metrics, metric, &Metric::name) - metrics.begin());
}

void keep_storable(std::vector<Output>& outputs) {
  for (auto output = outputs.begin(); output != outputs.end();) {
    std::ranges::replace(output->name, '/', '_');
    const bool is_first = std::ranges::find(outputs, output->name, &Output::name) == output;
    output = is_first && !output->values.empty() ? output + 1 : outputs.erase(output);
  }
}

}  // namespace trellis
