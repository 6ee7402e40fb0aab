#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/support/job.hpp"
#include "store/results.hpp"

/// What `verify` and `replay` share: training stored runs again, and explaining a difference.
namespace trellis::cli {

/// `--data-dir`, `--plugin-path` and `--threads`.
void declare_reproduction_options(options::options_description& description);

/// The job that made `file`, or a replay of one of its runs.
Job job_of(const Results& file, const Arguments& arguments, const std::optional<Replay>& replay);

/// Throws unless `run` of the plan reads the data that `row` of the file was trained on.
void require_same_data(const Results& file, std::size_t row, const Plan& plan, std::size_t run);

/// What differs between the file's making and now: code, build, and parameters of that run.
std::vector<std::string> changes_since(const Results& file, std::size_t row, const Plan& plan,
                                       std::size_t run);

/// Says why a difference may have come about.
void explain_difference(const std::vector<std::string>& changes);

}  // namespace trellis::cli
