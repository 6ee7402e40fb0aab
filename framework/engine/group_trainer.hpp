#pragma once

#include "engine/packing.hpp"
#include "engine/train.hpp"

namespace trellis {

/// Thrown through a plugin when a step is given up. It is no std::exception: nothing has failed.
struct Cancelled {};

/// Whether the caller has cancelled, or another worker has thrown.
bool is_cancelled(const Training& training);

/// Trains a group's runs to their end, or until cancelled, and hands on their records.
void train_group(const Plan& plan, const RunGroup& group, const Training& training,
                 const Host& host);

}  // namespace trellis
