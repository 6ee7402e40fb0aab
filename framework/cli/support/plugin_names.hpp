#pragma once

#include <string_view>
#include <vector>

#include "registry/registry.hpp"

namespace trellis::cli {

/// The plugins that a command's operand means: `NAME` of any kind, `KIND/NAME`, or all of a `KIND`.
std::vector<const LoadedPlugin*> plugins_named(std::string_view operand, const Registry& registry);

}  // namespace trellis::cli
