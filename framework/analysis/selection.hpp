#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/results.hpp"

namespace trellis::analysis {

/// The rows that meet every condition, ascending. None at all is an InputError.
///
/// A condition is `KEY=VALUE[,VALUE...]`, or an expression as `exclude` takes. Its keys are the
/// parameters and `status`.
std::vector<std::size_t> select_rows(const Results& results,
                                     std::span<const std::string> conditions);

}  // namespace trellis::analysis
