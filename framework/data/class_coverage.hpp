#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/stratify.hpp"

// A network cannot learn a class that it never sees, so every class gets a training row. A split
// that gives each one already is left as it is.
namespace trellis {

/// A row's split, in one byte; `unused` if `train_size` leaves it out.
enum class RowUse : std::uint8_t { train, validation, test, unused };
using RowSplits = std::vector<RowUse>;

bool trains_on_every_class(const Dataset& data, const RowSplits& split_of);

/// Exchanges held-out rows, or their groups, for ones that training can spare. A fold gets nothing
/// in return, as its rows would be tested twice.
void train_on_every_class(const Dataset& data, const StratifiedOrder& order, bool is_fold,
                          RowSplits& split_of);

/// Keeps `count` of the training rows: the first of each class in `preferred`, and then the first
/// of the others, so that a smaller set is part of a larger.
void limit_training_rows(const Dataset& data, std::vector<std::uint32_t> preferred,
                         std::size_t count, RowSplits& split_of);

}  // namespace trellis
