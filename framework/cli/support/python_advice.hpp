#pragma once

#include "cli/support/command.hpp"

namespace trellis::cli {

/// A file of another format is refused with two lines of Python. This makes the second line do what
/// the refused command was asked to do.
std::string with_own_python_call(std::string message, const std::string& command,
                                 const Arguments& arguments);

}  // namespace trellis::cli
