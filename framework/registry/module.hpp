#pragma once

#include <string>

namespace trellis {

/// Loads the installation's library `name` for good, and returns its symbol of that name.
const void* load_module(const std::string& name);

}  // namespace trellis
