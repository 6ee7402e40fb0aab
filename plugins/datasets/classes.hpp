// Whether a target of numbers is classes, and which.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <trellis/dataset.hpp>

namespace trellis {

/// So many different values are still plausibly categories.
inline constexpr std::size_t few_values = 20;

inline Parameter task_parameter() {
  return Choice{"task",
                {"auto", "regression", "classification"},
                "The kind of task; `auto` infers it from the target"};
}

/// For the datasets whose targets another key names.
inline Parameter autoencoder_parameter() {
  Parameter target =
      Choice{"target", {"inputs"}, "Makes the inputs the targets, for an autoencoder"};
  target.fallback.reset();
  return target;
}

inline void make_autoencoder(Dataset& data, const Settings& settings) {
  if (settings.is("task", "classification")) {
    throw settings.error("task", "with `target = inputs` there are no classes");
  }
  data.targets_are_inputs = true;
}

/// A column with the categories 0 ... count - 1.
inline Column numbered_classes(std::string name, std::size_t count) {
  Column column{std::move(name)};
  for (std::size_t number = 0; number < count; ++number) {
    column.categories.push_back(std::to_string(number));
  }
  return column;
}

/// What `task` says; or else, for a few whole numbers, the loss; or else whether they are 0 and 1,
/// or -1 and 1. `subject` names them in a refusal.
inline bool are_classes(std::span<const double> targets, std::string_view subject, Dataset& data,
                        const Settings& settings) {
  if (!settings.is("task", "auto")) {
    return settings.is("task", "classification");
  }
  std::set<double> values;
  for (const double target : targets) {
    if (std::isnan(target)) {
      continue;
    }
    values.insert(target);
    if (target != std::floor(target) || values.size() > few_values) {
      return false;
    }
  }
  const bool are_labels = values == std::set{0.0, 1.0} || values == std::set{-1.0, 1.0};
  if (!data.task_of_loss && !are_labels) {
    throw settings.error(
        "task",
        fmt::format(
            "the target {} has only {} different whole numbers, which could be "
            "classes or regression targets; set `task = classification` or `task = regression`",
            subject, values.size()));
  }
  data.follows_loss = true;
  return data.task_of_loss.value_or(Task::classification) == Task::classification;
}

/// Makes the targets that occur the classes, in their order, and replaces each by its index.
/// Only a series has missing ones, and they stay so.
inline void number_classes(Dataset& data, std::string name) {
  std::set<double> occurring;
  for (const Rows* rows : {&data.rows, &data.test}) {
    std::ranges::copy_if(rows->targets, std::inserter(occurring, occurring.end()),
                         [](double label) { return !std::isnan(label); });
  }
  const std::vector<double> labels(occurring.begin(), occurring.end());
  Column& column = data.schema.targets.emplace_back(Column{std::move(name)});
  std::ranges::transform(labels, std::back_inserter(column.categories), number_text);
  for (Rows* rows : {&data.rows, &data.test}) {
    for (double& label : rows->targets) {
      label = std::isnan(label) ? label : std::ranges::lower_bound(labels, label) - labels.begin();
    }
  }
}

}  // namespace trellis
