#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/comparison.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

/// A comparison over several problems as plain values: its variants are the methods, and its
/// problems the tasks.
struct TaskTable {
  struct Task {
    std::string name;
    /// The metric that is reported.
    std::string metric;
    /// Whether every method has a result. Only such tasks count in a method's totals.
    bool is_complete = false;
  };
  /// A tuned method on a task; without values if it was not tried there.
  struct Result {
    double median = no_value;
    double rank = no_value;
    /// How many times worse than the task's best method it is; infinite for a failure.
    double factor = no_value;
  };
  /// On `share` of the tasks a method is within `factor` of the best (Dolan and Moré 2002).
  struct ProfileStep {
    double factor = 1;
    double share = 0;
  };
  struct Method {
    std::string name;
    /// One of its settings.
    std::size_t setting = 0;
    /// One for each task.
    std::vector<Result> results;
    double mean_rank = no_value;
    /// The tasks on which it beats every other method significantly.
    std::size_t wins = 0;
    /// The CPU time of one tuned run of each task.
    double seconds = 0;
    /// From the factor 1 to the largest finite one of any method. A share holds until the next.
    std::vector<ProfileStep> profile;
  };

  explicit TaskTable(const Comparison& comparison);

  [[nodiscard]] std::size_t complete_tasks() const;

  /// The parameter whose values are the methods.
  std::string key;
  /// In the order of the comparison's problems.
  std::vector<Task> tasks;
  /// Best mean rank first.
  std::vector<Method> methods;
};

/// With the members' names. JSON has no infinity or NaN, so those are null.
void to_json(nlohmann::json& json, const TaskTable& table);

/// A row a method and a column a task. On a narrow terminal it comes in several pieces.
void write_tasks(const TaskTable& table, const TableOutput& output);
/// For programs a row for each step, and for people the shares at a few round factors.
void write_profile(const TaskTable& table, const TableOutput& output);

/// What people read above those two.
std::string tasks_heading(const TaskTable& table);
inline constexpr auto profile_heading =
    "Performance profile, the share of tasks on which a method is within a factor of the best:";

}  // namespace trellis::analysis
