#include <cstdio>
#include <iostream>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/format.h>
#include <malloc.h>

#include "cli/support/command.hpp"
#include "cli/support/python_advice.hpp"

namespace trellis::cli {
namespace {

namespace options = boost::program_options;

void print_overview(std::FILE* stream) {
  fmt::print(stream,
             "Usage: trellis COMMAND [ARGUMENTS]\n\nTrains grids of small neural networks.\n\n");
  for (const auto& [name, command] : commands()) {
    fmt::print(stream, "  {:9} {}\n", name, command.summary);
  }
  fmt::print(stream, "\n`trellis COMMAND --help` lists a command's options.\n");
}

const Command& find_command(const std::string& typed) {
  Words names;
  for (const auto& [name, command] : commands()) {
    if (name == typed) {
      return command;
    }
    names.push_back(name);
  }
  throw InputError(fmt::format("'{}' is not a command (see `trellis --help`){}", typed,
                               did_you_mean(typed, names)));
}

const options::value_semantic* value_of(const Option& option) {
  if (*option.value == '\0') {
    return new options::untyped_value(true);  // the description owns it
  }
  if (option.use == Option::repeated) {
    return options::value<Words>()->value_name(option.value);
  }
  auto* value = options::value<std::string>()->value_name(option.value);
  if (option.fallback != nullptr) {
    value->default_value(option.fallback);
  }
  return option.use == Option::required ? value->required() : value;
}

Exit dispatch(const std::string& name, const Words& words) {
  const Command& command = find_command(name);
  options::options_description description("Options", 100);
  for (const Option& option : command.options) {
    description.add_options()(option.name, value_of(option), option.help);
  }
  description.add_options()("help,h", "show this help");
  // Without guessing, a new option never changes what an abbreviation in a script means.
  const auto style =
      options::command_line_style::default_style & ~options::command_line_style::allow_guessing;
  const auto parsed = options::command_line_parser(words).options(description).style(style).run();
  Arguments arguments;
  arguments.operands = options::collect_unrecognized(parsed.options, options::include_positional);
  options::store(parsed, arguments.given);

  const auto usage = fmt::format("trellis {} {} [OPTIONS]", name, command.operands);
  if (arguments.has("help")) {
    std::cout << "Usage: " << usage << "\n\n" << command.summary << "\n\n" << description;
    return Exit::done;
  }
  options::notify(arguments.given);
  const std::size_t count = arguments.operands.size();
  if (count < command.least_operands || count > command.most_operands) {
    throw InputError("usage: " + usage);
  }
  try {
    return command.run(arguments);
  } catch (const InputError& error) {
    throw InputError(with_own_python_call(error.what(), name, arguments));
  }
}

Exit run(const std::vector<std::string>& words) {
  if (words.empty()) {
    print_overview(stderr);
    return Exit::bad_input;
  }
  if (words[0] == "help" && words.size() == 2) {
    return dispatch(words[1], {"--help"});
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(stdout);
    return Exit::done;
  }
  if (words[0] == "--version") {
    fmt::print("trellis {}\n", TRELLIS_VERSION);
    return Exit::done;
  }
  const Exit status = dispatch(words[0], {words.begin() + 1, words.end()});
  if (!std::cout.flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
  return status;
}

int complain(const std::exception& error, Exit status) {
  std::cerr << "trellis: " << error.what() << '\n';
  return static_cast<int>(status);
}

}  // namespace
}  // namespace trellis::cli

int main(int argc, char** argv) {
  using namespace trellis::cli;
  // Each pack frees what the next one needs, and mapping pages anew costs more than filling them.
  // These are the limits that malloc itself reaches once a large block has been freed.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 1 << 20);
  try {
    return static_cast<int>(run({argv + 1, argv + argc}));
  } catch (const trellis::InputError& error) {
    return complain(error, Exit::bad_input);
  } catch (const options::error& error) {
    return complain(error, Exit::bad_input);
  } catch (const std::bad_alloc&) {
    std::cerr << "trellis: there is not enough memory for this command\n";
    return static_cast<int>(Exit::failed);
  } catch (const std::exception& error) {
    return complain(error, Exit::failed);
  }
}
