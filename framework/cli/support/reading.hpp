#pragma once

#include <filesystem>
#include <string>

#include "analysis/study.hpp"
#include "cli/support/command.hpp"

// Which results a command reads.
namespace trellis::cli {

/// The first operand, unless it is an experiment file in the place of its results.
std::filesystem::path given_results(const Arguments& arguments);

void declare_where(options::options_description& description);
/// The runs that `--where` selects, ranked by `metric` unless that is empty.
analysis::Query query_of(const Arguments& arguments, const Results& results, std::string metric);

}  // namespace trellis::cli
