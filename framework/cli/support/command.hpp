#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <boost/program_options/variables_map.hpp>

#include "registry/registry.hpp"

namespace trellis::cli {

namespace options = boost::program_options;

enum class Exit { done = 0, failed = 1, bad_input = 2, interrupted = 130 };

/// A parsed command line.
struct Arguments {
  std::vector<std::string> operands;
  options::variables_map given;

  [[nodiscard]] bool has(const std::string& option) const { return given.count(option) > 0; }
  /// The option's value, or an empty one if it was not given.
  template <class T = std::string>
  [[nodiscard]] T get(const std::string& option) const {
    return has(option) ? given[option].as<T>() : T{};
  }
  /// The place in `words` of the option's value, else an InputError.
  [[nodiscard]] std::size_t word(const std::string& option,
                                 std::span<const std::string_view> words) const;
  /// The value of an option that takes a whole number from 1 to `most`, if it was given.
  [[nodiscard]] std::optional<std::size_t> count(const std::string& option,
                                                 std::size_t most = 1'000'000'000) const;
  /// The values of an option that may be repeated, each of which may be a list with commas.
  [[nodiscard]] Words list(const std::string& option) const;
};

/// One `trellis` command. An InputError from `run` ends it with status 2, any other with 1.
struct Command {
  std::string name;
  /// As the usage line shows them: `RESULTS.h5 ID`.
  std::string operands;
  std::string summary;
  std::size_t least_operands = 1;
  std::size_t most_operands = 1;
  void (*declare)(options::options_description&) = nullptr;
  Exit (*run)(const Arguments&) = nullptr;
};

/// A command's file defines one of these, so that adding a command edits no other file.
struct Registration {
  explicit Registration(Command command);
};

/// Sorted by name.
const std::vector<Command>& commands();
options::options_description options_of(const Command& command);

/// `--plugin-path`, for the commands that load plugins.
void declare_plugin_path(options::options_description& description);
std::vector<std::filesystem::path> plugin_folders(const Arguments& arguments);

}  // namespace trellis::cli
