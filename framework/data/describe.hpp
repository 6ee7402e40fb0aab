#pragma once

#include <string>

#include <trellis/dataset.hpp>

namespace trellis {

/// One line for the user: rows, features, target, task, split and the dataset's notes.
std::string describe_data(const Dataset& data, const SplitSizes& sizes, std::size_t folds);

}  // namespace trellis
