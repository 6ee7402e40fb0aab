#include "cli/support/reproduction.hpp"

#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "check/difference.hpp"
#include "cli/support/training.hpp"

namespace trellis::cli {
namespace {

bool is_path(const Parameter& parameter) {
  return parameter.type == Parameter::Type::path || parameter.type == Parameter::Type::paths;
}

}  // namespace

void declare_reproduction_options(options::options_description& description) {
  description.add_options()("data-dir", options::value<std::string>()->value_name("DIR"),
                            "look for the data files here first, by their names");
  declare_plugin_path(description);
  declare_threads(description);
}

Job job_of(const Results& file, const Arguments& arguments, const std::optional<Replay>& replay) {
  Experiment experiment = experiment_of(file.attributes());
  if (arguments.has("data-dir")) {
    if (!std::filesystem::is_directory(arguments.get("data-dir"))) {
      throw InputError(fmt::format("--data-dir: '{}' is not a folder", arguments.get("data-dir")));
    }
    experiment.data_directory = std::filesystem::absolute(arguments.get("data-dir"));
  }
  try {
    return {std::move(experiment), arguments, replay};
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "the experiment stored in the results cannot be set up again:\n{}\n"
        "--data-dir finds data files that have moved, and --plugin-path your own plugins.",
        error.what()));
  }
}

void require_same_data(const Results& file, std::size_t row, const Plan& plan, std::size_t run) {
  const std::string& before = file.data_hash(row);
  const std::string& now = plan.of_run(run).dataset->content_hash;
  if (before == now) {
    return;
  }
  const Settings settings = plan.grid().settings(plan.grid().cell_of(run));
  std::string sources = settings.text("dataset.type");
  for (const DeclaredKey& declared : plan.registry().declared_keys(settings)) {
    if (is_of_data(plan.grid().column(declared.key).role) && is_path(*declared.parameter)) {
      sources += ' ' + settings.text(declared.key);
    }
  }
  throw std::runtime_error(
      fmt::format("the data has changed ({}): {}", sources, was_and_is("its hash", before, now)));
}

std::vector<std::string> changes_since(const Results& file, std::size_t row, const Plan& plan,
                                       std::size_t run) {
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view kind, const Attributes& before, const Attributes& now) {
    for (const auto& [name, value] : now) {
      if (before.contains(name) && before.at(name) != value) {
        const auto what = fmt::format("{}: {}", name == "engine" ? "build" : kind, name);
        changes.push_back(was_and_is(what, before.at(name), value));
      }
    }
  };
  compare("plugin", fingerprints_of(file.attributes()), plan.fingerprints());
  auto build = build_provenance();
  build["cpu_level"] = plan.registry().cpu_level();
  compare("build", file.attributes(), build);

  if (file.run_id(row) != plan.id(run)) {
    const Settings before = file.settings(row);
    const Settings now = plan.grid().settings(plan.grid().cell_of(run));
    for (const auto& [key, value] : now.values()) {
      if (!before.is(key, value) && plan.grid().column(key).role != Role::recording) {
        changes.push_back(
            was_and_is("parameter: " + key, before.has(key) ? before.text(key) : "unset", value));
      }
    }
  }
  return changes;
}

void explain_difference(const std::vector<std::string>& changes) {
  if (changes.empty()) {
    std::cout << "The data, the plugins and the build are as they were: the file was altered, or a "
                 "plugin does not repeat itself.\n";
  } else {
    std::cout << fmt::format("Changed since the file was made:\n  {}\n",
                             fmt::join(changes, "\n  "));
  }
}

}  // namespace trellis::cli
