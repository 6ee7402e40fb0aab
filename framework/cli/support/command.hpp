#pragma once

#include <map>
#include <optional>
#include <span>

#include <boost/program_options/variables_map.hpp>

#include "runner/options.hpp"

namespace trellis::cli {

enum class Exit { done = 0, failed = 1, bad_input = 2, interrupted = 130 };

struct Option {
  enum Use { once, required, repeated };

  /// As `output,o` if it has a short form.
  const char* name;
  /// What the help calls its value. Empty for a flag.
  const char* value;
  const char* help;
  Use use = once;
  const char* fallback = nullptr;
};

// The options of several commands.
inline constexpr Option results_option{"output,o", "OUT.h5",
                                       "the results file (default: results/NAME.h5)"};
inline constexpr Option set_option{"set", "SECTION.KEY=VALUE",
                                   "override a key of the file; may be repeated", Option::repeated};
inline constexpr Option plugin_path_option{"plugin-path", "DIR",
                                           "also load the plugins in this folder; may be repeated",
                                           Option::repeated};
inline constexpr Option data_dir_option{"data-dir", "DIR",
                                        "look for the data files here first, by their names"};
inline constexpr Option each_option{
    "each", "KEY",
    "a table for each value of this parameter, instead of tuning over it; may be repeated",
    Option::repeated};
inline constexpr Option threads_option{"threads", "N", "train on N threads (default: every core)"};

/// A parsed command line. What does not suit an option is an InputError.
struct Arguments {
  Words operands;
  boost::program_options::variables_map given;

  [[nodiscard]] bool has(const std::string& option) const { return given.count(option) > 0; }
  /// The option's value or values; empty if it was not given.
  [[nodiscard]] std::string get(const std::string& option) const {
    return has(option) ? given[option].as<std::string>() : "";
  }
  [[nodiscard]] Words all(const std::string& option) const {
    return has(option) ? given[option].as<Words>() : Words();
  }
  /// The place in `words` of the option's value.
  [[nodiscard]] std::size_t word(const std::string& option,
                                 std::span<const std::string_view> words) const;
  /// The value of an option that takes a whole number from 1 to `most`, if it was given.
  [[nodiscard]] std::optional<std::size_t> count(const std::string& option,
                                                 std::size_t most = 1'000'000'000) const;
  /// The values of an option that may be repeated, each of which may be a list with commas.
  [[nodiscard]] Words list(const std::string& option) const;

  /// With a listener that prints to standard error.
  [[nodiscard]] runner::Options runner_options() const;
  [[nodiscard]] Registry registry() const { return Registry(runner_options().plugin_folders); }
  /// The plugins that the first operand means: `NAME` of any kind, `KIND/NAME`, or all of a `KIND`.
  [[nodiscard]] std::vector<const LoadedPlugin*> plugins(const Registry& registry) const;
};

/// One `trellis` command. An InputError from `run` ends it with status 2, any other with 1.
struct Command {
  /// As the usage line shows them: `RESULTS.h5 ID`.
  std::string operands;
  std::string summary;
  std::size_t least_operands = 1;
  std::size_t most_operands = 1;
  std::vector<Option> options;
  Exit (*run)(const Arguments&) = nullptr;
};

inline std::map<std::string, Command>& commands() {
  static std::map<std::string, Command> by_name;
  return by_name;
}

/// A command's file defines one of these, so that adding a command edits no other file.
struct Registration {
  Registration(const std::string& name, Command command) { commands()[name] = std::move(command); }
};

}  // namespace trellis::cli
