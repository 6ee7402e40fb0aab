#pragma once

#include "cli/support/command.hpp"

// The half of `trellis export` that writes a trained network instead of a table.
namespace trellis::cli {

/// Whether `--format`, or else the output's extension, names a form of network.
bool asks_for_network(const Arguments& arguments);

void export_network(const Arguments& arguments);

}  // namespace trellis::cli
