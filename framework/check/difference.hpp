#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "engine/record.hpp"

namespace trellis {

/// The first thing that both records hold and whose bits differ, `seconds` aside; nothing if they
/// agree.
std::optional<std::string> first_difference(const Record& stored, const Record& fresh);

std::string was_and_is(std::string_view what, const auto& stored, const auto& fresh) {
  return fmt::format("{} was {} and is now {}", what, stored, fresh);
}

}  // namespace trellis
