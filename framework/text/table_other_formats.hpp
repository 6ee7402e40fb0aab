// Files that are mistaken for tables, each with a way to train on it.
#pragma once

#include <string_view>

#include <trellis/table.hpp>

namespace trellis {

/// How the second line of Python begins. Whoever knows the experiment's name may put it in.
inline constexpr std::string_view python_call_start = "trellis.run(experiment, ";

/// As a string literal of Python.
std::string python_text(std::string_view text);

/// For a file that is not text, from its first bytes. It returns if it does not know the format.
void refuse_binary_formats(std::string_view start, const UserFile& file);

/// From the first whole lines of a text.
void refuse_other_text_formats(std::string_view sample, const TableFormat& format,
                               const UserFile& file);

}  // namespace trellis
