#include "cli/command.hpp"

#include <algorithm>

namespace trellis::cli {
namespace {

std::vector<Command>& registered() {
  static std::vector<Command> all;
  return all;
}

}  // namespace

Registration::Registration(Command command) {
  const auto place = std::ranges::lower_bound(registered(), command.name, {}, &Command::name);
  registered().insert(place, std::move(command));
}

const std::vector<Command>& commands() { return registered(); }

options::options_description options_of(const Command& command) {
  options::options_description description("Options", 100);
  if (command.declare != nullptr) {
    command.declare(description);
  }
  description.add_options()("help,h", "show this help");
  return description;
}

void declare_plugin_path(options::options_description& description) {
  description.add_options()("plugin-path",
                            options::value<std::vector<std::string>>()->value_name("DIR"),
                            "also load the plugins in this folder; may be repeated");
}

std::vector<std::filesystem::path> plugin_folders(const Arguments& arguments) {
  const auto folders = arguments.get<std::vector<std::string>>("plugin-path");
  return {folders.begin(), folders.end()};
}

}  // namespace trellis::cli
