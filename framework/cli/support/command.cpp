#include "cli/support/command.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/console.hpp"

namespace trellis::cli {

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
  auto joined = fmt::format("{}", fmt::join(all(option), " "));
  std::ranges::replace(joined, ',', ' ');
  return split_items(joined);
}

runner::Options Arguments::runner_options() const {
  const auto paths = [&](const std::string& option) {
    const Words names = all(option);
    return runner::Paths(names.begin(), names.end());
  };
  runner::Options options{
      .output = has("output") ? std::optional(get("output")) : std::nullopt,
      .overrides = all("set"),
      .plugin_folders = paths("plugin-path"),
      .reused_files = paths("reuse"),
      .shard = has("shard") ? std::optional(store::Shard::parse(get("shard"))) : std::nullopt,
      .data_folder = has("data-dir") ? std::optional(get("data-dir")) : std::nullopt,
      .threads = count("threads", 4096).value_or(0)};
  if (has("checkpoint-every")) {
    const double seconds = parse_number(get("checkpoint-every")).value_or(0);
    if (seconds <= 0 || seconds > 1e6) {
      throw InputError(
          fmt::format("--checkpoint-every takes seconds, above 0 and at most 1e6, not '{}'",
                      get("checkpoint-every")));
    }
    options.checkpoint_interval = std::chrono::duration<double>(seconds);
  }
  attach_console(options);
  return options;
}

std::vector<const LoadedPlugin*> Arguments::plugins(const Registry& registry) const {
  const std::string wanted = lower_case(operands[0]);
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
        operands[0], did_you_mean(wanted, known)));
  }
  return found;
}

}  // namespace trellis::cli
