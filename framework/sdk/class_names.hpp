#pragma once

#include <string>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/settings.hpp>

namespace trellis {

/// The labels of the classes, or of a two-valued target's values; none for any other target.
inline std::vector<std::string> class_names(const Schema& schema) {
  if (!schema.two_values.empty()) {
    return {number_text(schema.two_values[0]), number_text(schema.two_values[1])};
  }
  return schema.task == Task::classification ? schema.targets.front().categories
                                             : std::vector<std::string>();
}

}  // namespace trellis
