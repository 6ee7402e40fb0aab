#include <iostream>

#include <fmt/format.h>

#include "check/contract.hpp"
#include "cli/support/command.hpp"

namespace trellis::cli {
namespace {

Exit check_plugins(const Arguments& arguments) {
  constexpr std::array<std::string_view, 4> verdicts{"ok", "FAILED", "skipped", ""};
  const Registry registry = arguments.registry();
  Exit status = Exit::done;
  const std::string& call = arguments.operands[0];
  Arguments by_name = arguments;
  by_name.operands[0] = call.substr(0, call.find('('));
  for (const LoadedPlugin* plugin : by_name.plugins(registry)) {
    std::cout << kind_name(plugin->kind) << ' ' << plugin->name << std::endl;
    const Candidate candidate{plugin, arguments.all("set"), arguments.get("against"),
                              call.substr(by_name.operands[0].size())};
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
    "check",
    {.operands = "NAME",
     .summary = "Test a plugin: derivatives, lanes, state, precision and speed",
     .options = {{"set", "SECTION.KEY=VALUE",
                  "change the experiment in which it is tried; may be repeated", Option::repeated},
                 {"against", "NAME", "time it against this plugin"},
                 plugin_path_option},
     .run = check_plugins});

}  // namespace
}  // namespace trellis::cli
