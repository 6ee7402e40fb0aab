#include "check/contract.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "check/checks.hpp"
#include "check/instrument_checks.hpp"
#include "check/layer_calls.hpp"
#include "engine/method.hpp"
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
      {"gradient", check::check_gradient, {activation, loss, model, layer}},
      {"learned", check::check_learned_parameters, {activation}},
      {"reach", check::check_reach, {optimizer}},
      {"effect", check::check_effect, {transform}},
      {"rules", check::check_rules, {transform}},
      {"values", check::check_values, {monitor, metric}},
      {"direction", check::check_direction, {metric}},
      {"row order", check::check_row_order, {metric}},
      {"positive class", check::check_positive_class, {metric}},
      {"one target", check::check_degenerate_rows, {metric}},
      {"neutrality", check::check_neutrality, {monitor, metric}},
      {"records", check::check_records, {monitor, metric}},
      {"extreme inputs", check::check_extreme_inputs, {activation}},
      {"extreme inputs", check::check_extreme_layer_inputs, {layer}},
      {"extreme weights", check::check_extreme_training, {loss, model, optimizer, transform}},
      {"reset", check::check_reset},
      {"lanes",
       check::check_lanes,
       {model, optimizer, activation, loss, schedule, initialiser, layer, transform, monitor,
        metric}},
      {"checkpoints",
       check::check_checkpoints,
       {model, optimizer, activation, loss, schedule, layer, transform, monitor, metric}},
      {"float32",
       check::check_precisions,
       {dataset, model, optimizer, activation, loss, schedule, layer, transform}},
      {"speed",
       check::measure_speed,
       {model, optimizer, activation, loss, schedule, layer, transform}},
      {"speed", check::measure_record_cost, {monitor, metric}},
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
  const std::string call =
      candidate.plugin->kind == Kind::transform ? check::trial_calls(candidate)[0] : "";
  std::string first_refusal;
  for (const auto& file : check::shipped_experiments("checks")) {
    try {
      return {file, candidate, registry, call};
    } catch (const InputError& error) {
      first_refusal = first_refusal.empty() ? error.what() : first_refusal;
    }
  }
  throw InputError(fmt::format(
      "no shipped experiment accepts {}; give it what it needs with --set SECTION.KEY=VALUE\n{}",
      candidate.plugin->name, first_refusal));
}

/// One for each form of input that the layer takes.
std::vector<check::TestBench> layer_benches(const Candidate& candidate, const Registry& registry) {
  std::vector<check::TestBench> benches;
  const Words calls = check::trial_calls(candidate);
  std::string refusals;
  for (const auto& file : check::shipped_experiments("checks/layers")) {
    for (const std::string& call : calls) {
      try {
        check::TestBench bench(file, candidate, registry, call);
        // To a layer that looks up no tokens, they are only more flat inputs.
        if (bench.name() != "tokens" || bench.trial()->plan.cells()[0].outline->takes_tokens) {
          benches.push_back(std::move(bench));
        }
        break;
      } catch (const InputError& error) {
        refusals += call == calls[0] ? fmt::format("\n{}", error.what()) : "";
      }
    }
  }
  if (benches.empty()) {
    throw InputError(fmt::format(
        "no shipped experiment accepts {0}; give it arguments that fit, as in '{1}(4, NAME=2)'{2}",
        calls[0], candidate.plugin->name, refusals));
  }
  return benches;
}

Finding inputs_taken(const std::vector<check::TestBench>& benches) {
  std::string text;
  for (auto bench = benches.begin(); bench != benches.end(); ++bench) {
    const bool is_last = bench + 1 == benches.end();
    text += bench->name();
    text += !is_last && bench[1].choice() == bench->choice()
                ? ", "
                : fmt::format(", as {}{}", bench->choice(), is_last ? "" : "; ");
  }
  return {Verdict::holds, text};
}

Finding finding_of(const Check& each, const check::TestBench& bench) {
  try {
    return each.run(bench);
  } catch (const std::exception& error) {
    return {Verdict::broken, error.what()};
  }
}

/// That of the first bench on which the check fails, or else of the very first.
Finding finding_of(const Check& each, const std::vector<check::TestBench>& benches) {
  std::optional<Finding> first;
  for (const check::TestBench& bench : benches) {
    Finding finding = finding_of(each, bench);
    if (finding.verdict == Verdict::broken && benches.size() > 1) {
      finding.detail = fmt::format(
          "on {}{}, {}", bench.name(),
          bench.candidate().plugin->kind == Kind::layer ? " inputs" : ".ini", finding.detail);
    }
    if (finding.verdict == Verdict::broken || finding.verdict == Verdict::measured) {
      return finding;
    }
    first = first.value_or(finding);
  }
  return first.value_or(Finding{});
}

}  // namespace

void check_contract(const Candidate& candidate, const Registry& registry,
                    const FindingReport& report) {
  const Kind kind = candidate.plugin->kind;
  if (kind != Kind::layer && kind != Kind::transform && !check::is_instrument(kind) &&
      !candidate.arguments.empty()) {
    throw InputError(fmt::format("a plugin of the kind {} is not called; give its keys with --set",
                                 kind_name(kind)));
  }
  const Finding declarations = check_declarations(*candidate.plugin, registry);
  report("declarations", declarations);
  if (declarations.verdict == Verdict::broken) {
    return;
  }
  std::vector<check::TestBench> benches;
  if (kind == Kind::layer) {
    benches = layer_benches(candidate, registry);
    report("inputs", inputs_taken(benches));
  } else if (check::is_instrument(kind)) {
    benches = check::instrument_benches(candidate, registry);
  } else {
    benches.push_back(first_fitting_bench(candidate, registry));
  }
  if (!candidate.rival.empty()) {
    std::ignore = benches[0].rival_trial({});  // a bad rival is the user's slip, not the plugin's
  }
  for (const Check& each : all_checks()) {
    if (each.suits.empty() || each.suits.contains(kind)) {
      report(each.name, finding_of(each, benches));
    }
  }
}

}  // namespace trellis
