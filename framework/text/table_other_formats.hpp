// Files that are mistaken for tables, each with a way to make one of it.
#pragma once

#include <string_view>

#include <trellis/table.hpp>

namespace trellis {

/// For a file that is not text, from its first bytes. It returns if it does not know the format.
void refuse_binary_formats(std::string_view start, const UserFile& file);

/// From the first whole lines of a text.
void refuse_other_text_formats(std::string_view sample, const TableFormat& format,
                               const UserFile& file);

}  // namespace trellis
