#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "records/record.hpp"

namespace trellis {

/// The first thing whose bits differ, of all that both layouts ask for but the times; nothing if
/// the records agree.
std::optional<std::string> first_difference(const Record& stored, const Record& fresh);

std::string was_and_is(std::string_view what, const auto& stored, const auto& fresh) {
  return fmt::format("{} was {} and is now {}", what, stored, fresh);
}

}  // namespace trellis
