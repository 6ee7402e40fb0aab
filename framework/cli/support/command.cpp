#include "cli/support/command.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trellis::cli {
namespace {

std::vector<Command>& registered() {
  static std::vector<Command> all;
  return all;
}

}  // namespace

std::size_t Arguments::word(const std::string& option,
                            std::span<const std::string_view> words) const {
  const auto found = std::find(words.begin(), words.end(), get(option));
  if (found == words.end()) {
    throw InputError(
        fmt::format("--{} takes {}, not '{}'", option, fmt::join(words, ", "), get(option)));
  }
  return found - words.begin();
}

std::optional<std::size_t> Arguments::count(const std::string& option, std::size_t most) const {
  if (!has(option)) {
    return std::nullopt;
  }
  const double number = parse_number(get(option)).value_or(0);
  if (number < 1 || number > static_cast<double>(most) || number != std::floor(number)) {
    throw InputError(
        fmt::format("--{} takes a whole number from 1 to {}, not '{}'", option, most, get(option)));
  }
  return static_cast<std::size_t>(number);
}

Words Arguments::list(const std::string& option) const {
  auto joined = fmt::format("{}", fmt::join(get<Words>(option), " "));
  std::ranges::replace(joined, ',', ' ');
  return split_items(joined);
}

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
