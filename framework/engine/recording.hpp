#pragma once

#include <trellis/settings.hpp>

#include "engine/method.hpp"
#include "records/record.hpp"
#include "registry/registry.hpp"

namespace trellis {

/// The stated limit on the ticks (epochs or steps) that one run records.
inline constexpr std::size_t most_recorded_ticks = 10'000'000;

/// The ticks at which a run of `last` ticks records.
std::vector<std::int64_t> recorded_ticks(const Settings& settings, std::int64_t last);

RecordLayout layout_of(const Method& method, std::vector<std::int64_t> ticks,
                       const Registry& registry);

}  // namespace trellis
