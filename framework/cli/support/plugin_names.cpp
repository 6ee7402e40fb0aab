#include "cli/support/plugin_names.hpp"

#include <fmt/format.h>

#include <trellis/text.hpp>

namespace trellis::cli {

std::vector<const LoadedPlugin*> plugins_named(std::string_view operand, const Registry& registry) {
  const std::string wanted = lower_case(operand);
  std::vector<const LoadedPlugin*> found;
  Words known;
  for (const Kind kind : kinds) {
    known.emplace_back(kind_name(kind));
    for (const std::string& name : registry.names(kind)) {
      const std::string lower = lower_case(name);
      if (wanted == lower || wanted == kind_name(kind) ||
          wanted == fmt::format("{}/{}", kind_name(kind), lower)) {
        found.push_back(&registry.load(kind, name));
      }
      known.push_back(name);
    }
  }
  if (found.empty()) {
    throw InputError(fmt::format(
        "there is no plugin '{}' (`trellis plugins` lists them; --plugin-path loads your own){}",
        operand, did_you_mean(wanted, known)));
  }
  return found;
}

}  // namespace trellis::cli
