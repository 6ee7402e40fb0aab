#pragma once

#include <trellis/settings.hpp>

#include "engine/method.hpp"
#include "engine/record.hpp"

namespace trellis {

/// The stated limit on the epochs that one run records.
inline constexpr std::size_t most_recorded_epochs = 10'000'000;

/// The epochs at which a run of `last` epochs records.
std::vector<std::int64_t> recorded_epochs(const Settings& settings, std::int64_t last);

RecordLayout layout_of(const Method& method, std::vector<std::int64_t> epochs);

}  // namespace trellis
