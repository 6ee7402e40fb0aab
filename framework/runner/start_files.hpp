#pragma once

#include "engine/start.hpp"
#include "registry/registry.hpp"

namespace trellis::runner {

/// Reads the results files that `model.start` names, each once. It refers to `registry`, and serves
/// one grid.
StartSource start_files(const Registry& registry);

}  // namespace trellis::runner
