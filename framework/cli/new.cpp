#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/command.hpp"
#include "runner/race_field.hpp"

namespace trellis::cli {
namespace {

namespace fs = std::filesystem;

fs::path template_folder() { return installation_root() / "share/trellis/templates"; }

Kind kind_with_template(const std::string& typed) {
  Words offered;
  for (const Kind kind : kinds) {
    const std::string name(kind_name(kind));
    if (exists(template_folder() / (name + ".cpp.in"))) {
      if (name == typed) {
        return kind;
      }
      offered.push_back(name);
    }
  }
  throw InputError(fmt::format("'{}' is not one of {}{}", typed, fmt::join(offered, ", "),
                               did_you_mean(typed, offered)));
}

void check_new_name(Kind kind, const std::string& name) {
  if (name.empty() || name[0] < 'a' || name[0] > 'z' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw InputError(fmt::format(
        "'{}' cannot name a plugin: start with a-z, and use only a-z, digits and _", name));
  }
  // In a list of layers, a name may also mean an activation, or be one of the list's own words.
  const Registry registry;
  const bool is_called = kind == Kind::layer || kind == Kind::activation;
  if (registry.contains(kind, name) || name == "repeat" || name == "none" ||
      (is_called &&
       (registry.contains(Kind::layer, name) || registry.contains(Kind::activation, name)))) {
    throw InputError(
        fmt::format("the {} name '{}' is taken; how about my_{}?", kind_name(kind), name, name));
  }
  if (fs::exists(name) && !(fs::is_directory(name) && fs::is_empty(name))) {
    throw InputError(fmt::format("{} exists already; nothing was written", name));
  }
}

void write_from_template(const std::string& source, const fs::path& target, Kind kind,
                         const std::string& name) {
  std::ifstream input(template_folder() / (source + ".in"));
  std::string text(std::istreambuf_iterator<char>(input), {});
  boost::replace_all(text, "@kind@", kind_name(kind));
  boost::replace_all(text, "@name@", name);
  boost::replace_all(text, "@root@", installation_root().string());
  std::ofstream output(target);
  if (!input || !(output << text).flush()) {
    throw std::runtime_error(fmt::format("cannot write {} from its template", target.string()));
  }
}

/// The key whose values compete in the template's experiment.
std::string raced_key(Kind kind) {
  return kind == Kind::model || kind == Kind::optimizer ? fmt::format("{}.type", kind_name(kind))
         : kind == Kind::monitor                        ? "optimizer.type"
         : kind == Kind::transform                      ? "optimizer.transforms"
         : kind == Kind::layer                          ? "variables.layer"
                                                        : "model.activation";
}

Exit start_plugin(const Arguments& arguments) {
  const Kind kind = kind_with_template(arguments.operands[0]);
  const std::string& name = arguments.operands[1];
  check_new_name(kind, name);
  const fs::path folder = name;
  fs::create_directory(folder);
  write_from_template(fmt::format("{}.cpp", kind_name(kind)), folder / (name + ".cpp"), kind, name);
  write_from_template(fmt::format("{}.ini", kind_name(kind)), folder / (name + ".ini"), kind, name);
  write_from_template("CMakeLists.txt", folder / "CMakeLists.txt", kind, name);
  std::cout << fmt::format(
      "Wrote a working {0}. Put your idea in {1}/{1}.cpp, then build it, check it and compare it "
      "with the built-in ones:\n\n"
      "  cmake -S {1} -B {1}/build && cmake --build {1}/build\n"
      "  trellis check {0}/{1} --plugin-path {1}/build\n"
      "  trellis run {1}/{1}.ini --plugin-path {1}/build\n"
      "  trellis compare results/{1}.h5 --by {2}\n",
      kind_name(kind), name, raced_key(kind));
  if (std::ranges::count(runner::raced_kinds, kind) > 0) {
    std::cout << fmt::format(
        "\nThen see whether it is better than the usual ones, on a suite of tasks:\n\n"
        "  trellis race {0}/{1} --plugin-path {1}/build\n",
        kind_name(kind), name);
  }
  return Exit::done;
}

const Registration new_command(
    "new",
    {.operands = "KIND NAME",
     .summary = "Start a plugin, such as an activation, optimizer or transform, in the folder NAME",
     .least_operands = 2,
     .most_operands = 2,
     .run = start_plugin});

}  // namespace
}  // namespace trellis::cli
