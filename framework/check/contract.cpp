#include "check/contract.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "check/checks.hpp"
#include "grid/value.hpp"

namespace trellis {
namespace {

struct Check {
  std::string_view name;
  Finding (*run)(const check::TestBench&);
  /// Empty if it suits every kind.
  std::set<Kind> suits;
};

const std::vector<Check>& all_checks() {
  using enum Kind;
  static const std::vector<Check> checks{
      {"training", check::check_training},
      {"slopes", check::check_slopes, {activation}},
      {"gradient", check::check_gradient, {activation, loss, model}},
      {"reach", check::check_reach, {optimizer}},
      {"extreme inputs", check::check_extreme_inputs, {activation}},
      {"extreme weights", check::check_extreme_training, {loss, model, optimizer}},
      {"reset", check::check_reset},
      {"lanes", check::check_lanes, {model, optimizer, activation, loss, schedule, initialiser}},
      {"checkpoints", check::check_checkpoints, {model, optimizer, activation, loss, schedule}},
      {"float32", check::check_precisions, {dataset, model, optimizer, activation, loss, schedule}},
      {"speed", check::measure_speed, {model, optimizer, activation, loss, schedule}},
  };
  return checks;
}

/// An experiment file's names are put in lower case, so no others could be reached.
bool is_reachable(std::string_view name) {
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") ==
                              std::string_view::npos;
}

Finding check_declarations(const LoadedPlugin& plugin, const Registry& registry) {
  Words names{plugin.name};
  std::set<std::string> keys;
  for (const Parameter& parameter : plugin.plugin->parameters) {
    if (const std::string& key = parameter.condition_key;
        !key.empty() && !names_section(key) && !keys.contains(key)) {
      return {Verdict::broken, fmt::format("`{}` depends on `{}`, which is not declared before it",
                                           parameter.name, parameter.condition_key)};
    }
    if (!keys.insert(parameter.name).second) {
      return {Verdict::broken, fmt::format("`{}` is declared twice", parameter.name)};
    }
    names.push_back(parameter.name);
    names.insert(names.end(), parameter.words.begin(), parameter.words.end());
    if (parameter.fallback && !parameter.fallback->empty()) {
      const auto value = grid::ValueReader{&parameter, &registry}.read(*parameter.fallback);
      if (!value.problem.empty()) {
        return {Verdict::broken, fmt::format("the default of `{}` is {}: {}", parameter.name,
                                             value.text, value.problem)};
      }
    }
  }
  if (const auto odd = std::ranges::find_if_not(names, is_reachable); odd != names.end()) {
    return {Verdict::broken, fmt::format("the name `{}` is not made of a-z, digits and _", *odd)};
  }
  return {Verdict::holds, "names and defaults are valid"};
}

check::TestBench first_fitting_bench(const Candidate& candidate, const Registry& registry) {
  std::string first_refusal;
  for (const auto& file : check::shipped_experiments("checks")) {
    try {
      return {file, candidate, registry};
    } catch (const InputError& error) {
      first_refusal = first_refusal.empty() ? error.what() : first_refusal;
    }
  }
  throw InputError(fmt::format(
      "no shipped experiment accepts {}; give it what it needs with --set SECTION.KEY=VALUE\n{}",
      candidate.plugin->name, first_refusal));
}

}  // namespace

void check_contract(const Candidate& candidate, const Registry& registry,
                    const FindingReport& report) {
  const Finding declarations = check_declarations(*candidate.plugin, registry);
  report("declarations", declarations);
  if (declarations.verdict == Verdict::broken) {
    return;
  }
  const check::TestBench bench = first_fitting_bench(candidate, registry);
  if (!candidate.rival.empty()) {
    std::ignore = bench.rival_trial({});  // a bad rival is the user's slip, not the plugin's
  }
  for (const auto& [name, run, suits] : all_checks()) {
    try {
      if (suits.empty() || suits.contains(candidate.plugin->kind)) {
        report(name, run(bench));
      }
    } catch (const std::exception& error) {
      report(name, {Verdict::broken, error.what()});
    }
  }
}

}  // namespace trellis
