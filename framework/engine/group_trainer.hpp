#pragma once

#include "engine/packing.hpp"
#include "engine/train.hpp"

namespace trellis {

/// Thrown through a plugin when an epoch is given up. It is no std::exception: nothing has failed.
struct Cancelled {};

/// Trains a group's runs to their end, or until cancelled, and hands on their records.
void train_group(const Plan& plan, const RunGroup& group, const Training& training,
                 const Host& host, const std::function<bool()>& is_cancelled);

}  // namespace trellis
