#pragma once

#include <string>

#include <trellis/dataset.hpp>

#include "data/split.hpp"

namespace trellis {

/// One line for the user: rows, features, target, task, split and the dataset's notes.
std::string describe_data(const Dataset& data, const SplitSizes& sizes, const SplitRule& rule);

}  // namespace trellis
