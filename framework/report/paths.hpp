#pragma once

#include <span>
#include <string>
#include <string_view>

// A page is passed on, and should not tell how its author's disk is laid out.
namespace trellis::analysis {

/// `text` with the folders of each absolute path left out: `/home/ada/iris.csv` is `.../iris.csv`.
std::string without_folders(std::string_view text);

/// The longest folder, with its last slash, that all absolute paths among `values` start with.
/// Empty if that is the root.
std::string common_folder(std::span<const std::string> values);

}  // namespace trellis::analysis
