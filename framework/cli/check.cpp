#include <iostream>

#include <fmt/format.h>

#include "check/contract.hpp"
#include "cli/support/command.hpp"
#include "cli/support/plugin_names.hpp"

namespace trellis::cli {
namespace {

void declare_check(options::options_description& description) {
  description.add_options()(
      "set", options::value<std::vector<std::string>>()->value_name("SECTION.KEY=VALUE"),
      "change the experiment in which it is tried; may be repeated")(
      "against", options::value<std::string>()->value_name("NAME"), "time it against this plugin");
  declare_plugin_path(description);
}

Exit check_plugins(const Arguments& arguments) {
  constexpr std::array<std::string_view, 4> verdicts{"ok", "FAILED", "skipped", ""};
  const Registry registry(plugin_folders(arguments));
  Exit status = Exit::done;
  for (const LoadedPlugin* plugin : plugins_named(arguments.operands[0], registry)) {
    std::cout << kind_name(plugin->kind) << ' ' << plugin->name << std::endl;
    const Candidate candidate{plugin, arguments.get<std::vector<std::string>>("set"),
                              arguments.get("against")};
    check_contract(candidate, registry, [&](std::string_view check, const Finding& finding) {
      // Flushed, so that the last line shows where a plugin crashed.
      std::cout << fmt::format("  {:16} {:8} {}", check,
                               verdicts[static_cast<std::size_t>(finding.verdict)], finding.detail)
                << std::endl;
      status = finding.verdict == Verdict::broken ? Exit::failed : status;
    });
  }
  return status;
}

const Registration check_command(
    {.name = "check",
     .operands = "NAME",
     .summary = "Test a plugin: derivatives, lanes, state, precision and speed",
     .declare = declare_check,
     .run = check_plugins});

}  // namespace
}  // namespace trellis::cli
