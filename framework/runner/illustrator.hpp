#pragma once

#include "registry/registry.hpp"
#include "report/pictures.hpp"

namespace trellis::runner {

/// Has the models describe and draw their runs, for a report. It refers to both arguments.
analysis::Illustrator illustrator(const Results& results, const Registry& registry);

}  // namespace trellis::runner
