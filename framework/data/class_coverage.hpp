#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/stratify.hpp"

// A network cannot learn a class that it never sees, so every class gets a training row. A split
// that gives each one already is left as it is.
namespace trellis {

/// Per row its split, or none if `train_size` leaves it out.
using RowSplits = std::vector<std::optional<Split>>;

/// The number of rows in each class.
std::vector<std::size_t> class_sizes(const Dataset& data);

/// Exchanges held-out rows, or their groups, for ones that training can spare. A fold gets nothing
/// in return, as its rows would be tested twice.
void train_on_every_class(const Dataset& data, const StratifiedOrder& order, bool is_fold,
                          RowSplits& split_of);

/// Keeps `count` of the training rows: the first of each class in `preferred`, and then the first
/// of the others, so that a smaller set is part of a larger.
void limit_training_rows(const Dataset& data, std::vector<std::uint32_t> preferred,
                         std::size_t count, RowSplits& split_of);

}  // namespace trellis
