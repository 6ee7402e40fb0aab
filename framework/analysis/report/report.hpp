#pragma once

#include <string>

#include "analysis/study.hpp"
#include "registry/registry.hpp"

namespace trellis::analysis {

/// A page that needs no other file and no network, and stays under 5 MB for any grid.
std::string report_page(const Results& results, const Question& question, const Registry& registry,
                        const std::string& title);

}  // namespace trellis::analysis
