#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "records/experiment.hpp"

// The tasks of a race, and the one grid that trains every method on each of them.
namespace trellis::runner {

/// Full keys to their values, as an INI file spells them.
using WrittenKeys = std::map<std::string, std::string>;

struct RaceTask {
  /// That of its file.
  std::string name;
  /// The file as it is.
  Experiment experiment;
  /// Without labels.
  WrittenKeys keys;
};

/// The INI files of a folder, by name. Throws an InputError if one cannot be a task.
std::vector<RaceTask> read_suite(const std::filesystem::path& folder);

struct RaceMethod {
  /// Its call, which labels its runs.
  std::string name;
  /// What it sets in every task.
  WrittenKeys keys;
};

/// Each task is a variant of `dataset`, and each method one of `section`.
std::string race_grid(std::span<const RaceTask> tasks, std::span<const RaceMethod> methods,
                      std::string_view section);

/// A value that is `values[i]` in the cells of `tasks[i]`.
std::string value_by_task(std::span<const RaceTask> tasks, std::span<const double> values);

/// As a section's label holds it.
std::string label_text(std::string_view name);

}  // namespace trellis::runner
