#include "analysis/verdict.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cell.hpp"

namespace trellis::analysis {
namespace {

/// "lowest" or "highest" if the tuned value of a numeric axis is that of all that were tried.
std::string_view edge_of(const Study& study, const Variant& variant, const Axis& axis) {
  const auto chosen = parse_number(axis[variant.setting]);
  // Zero switches a term off; there is nothing beyond it to try.
  if (!chosen || *chosen == 0) {
    return "";
  }
  bool has_lower = false;
  bool has_higher = false;
  for (const std::size_t setting : variant.candidates) {
    // Settings of other plugins or labelled sections have ranges of their own.
    const auto is_alike = [&](const Axis& other) {
      return !other.is_choice || other.codes[setting] == other.codes[variant.setting];
    };
    const auto tried = parse_number(axis[setting]);
    if (tried && std::ranges::all_of(study.axes(), is_alike)) {
      has_lower |= *tried < *chosen;
      has_higher |= *tried > *chosen;
    }
  }
  if (has_lower == has_higher) {
    return "";
  }
  return has_lower ? "highest" : "lowest";
}

std::size_t tests_of(const Comparison& comparison) {
  std::size_t tests = 0;
  for (const ProblemComparison& problem : comparison.problems) {
    tests += problem.pairs.size();
  }
  return tests;
}

std::string verdict(const Comparison& comparison, const ProblemComparison& problem) {
  const auto best = variant_name(comparison, problem.variants.front());
  if (problem.pairs.empty()) {
    return fmt::format("No winner: {} has no rival here.", best);
  }
  Words level;
  double highest_p = 0;
  std::size_t most_pairs = 0;
  bool counts_seeds = false;
  for (const VariantPair& pair : problem.pairs_of_best()) {
    highest_p = std::max(highest_p, pair.corrected_p);
    most_pairs = std::max(most_pairs, pair.units);
    counts_seeds = counts_seeds || pair.units < pair.pairs;
    if (!pair.is_won_by_first()) {
      level.push_back(variant_name(comparison, problem.variants[pair.second]));
    }
  }
  if (level.empty()) {
    const bool has_one_rival = problem.variants.size() == 2;
    return fmt::format(
        "Winner: {} beats {} (corrected p {}{:.2g}).", best,
        has_one_rival ? variant_name(comparison, problem.variants.back()) : "every other variant",
        has_one_rival ? "" : "at most ", highest_p);
  }
  if (constexpr std::size_t most_named = 4; level.size() > most_named) {
    level = {fmt::format("{} and {} others", level.front(), level.size() - 1)};
  }
  const std::size_t needed = fewest_pairs(tests_of(comparison));
  return fmt::format("No winner: {} is not significantly different from {} at the 5% level.{}",
                     best, fmt::join(level, ", "),
                     most_pairs < needed && !problem.is_resampled()
                         ? fmt::format(" That takes at least {} {} here.", needed,
                                       counts_seeds ? "seeds" : "pairs of runs")
                         : "");
}

/// The end of the verdict: which rows it is about, if not the data at large.
std::string scope(const ProblemComparison& problem) {
  const Split split = problem.reported->metric.split.value_or(Split::train);
  if (problem.dependence.rows != Dependence::Rows::fixed || problem.pairs.empty()) {
    return "";
  }
  return split == Split::train
             ? " All seeds train on the same data, so this is about that data only."
             : fmt::format(" All seeds share one fixed {} set, so this is about those rows only.",
                           split_names[static_cast<std::size_t>(split)]);
}

}  // namespace

std::string variant_name(const Comparison& comparison, const Variant& variant) {
  const std::string& value = (*comparison.compared)[variant.setting];
  return value.empty() ? "(unset)" : short_numeral(value);
}

Words edges_of(const Study& study, const Variant& variant) {
  Words edges;
  for (const Axis& axis : study.axes()) {
    if (const auto edge = edge_of(study, variant, axis); !edge.empty() && !axis.is_implied) {
      edges.push_back(fmt::format("{} = {} is the {} tried", axis.key,
                                  short_numeral(axis[variant.setting]), edge));
    }
  }
  return edges;
}

std::size_t fewest_pairs(std::size_t tests) {
  // n pairs that all agree have p = 2 / 2^n, which the correction multiplies by the number of
  // tests.
  return static_cast<std::size_t>(std::log2(2 * static_cast<double>(tests) / significance)) + 1;
}

Words introduction(const Comparison& comparison, const ProblemComparison& problem) {
  // In the order of `Tuning`.
  constexpr std::array tunings{
      "has one setting, so nothing is tuned",
      "is tuned on {} within each {}; the setting chosen most often is shown",
      "is tuned on {}",
      "is tuned on {} in the first half of the replicates; the other half is reported",
      "is tuned on the {} that is reported. That makes it optimistic, so p is multiplied by the "
      "number of settings tried",
      "is tuned on {} in the one run that is reported; add seeds to separate real differences from "
      "chance"};
  const std::size_t setting = problem.variants.front().setting;
  const std::string name = comparison.study.describe(setting, true);
  std::string measure = problem.reported->metric.name;
  if (comparison.target) {
    const std::string& cost = comparison.study.query().cost;
    measure = fmt::format("the {} until {} reaches {} (a miss is infinite)",
                          cost.empty()        ? comparison.study.results().unit()
                          : cost == "seconds" ? "seconds of training"
                                              : cost,
                          comparison.study.rankings()[setting], number_text(*comparison.target));
  }
  const auto tuning = fmt::runtime(tunings.at(static_cast<std::size_t>(problem.tuning)));
  Words sentences{fmt::format("{} compared by {}{}{}.", comparison.compared->key, measure,
                              name.empty() ? "" : ", for ", name),
                  "Each variant " +
                      fmt::format(tuning, problem.tuned_on->metric.name,
                                  problem.dependence.is_nested ? "outer fold" : "replicate") +
                      '.'};
  if (problem.is_resampled()) {
    sentences.emplace_back(
        "The replicates split the same rows, so the test and the intervals allow for that.");
  }
  return sentences;
}

Words conclusion(const Comparison& comparison, const ProblemComparison& problem) {
  const Study& study = comparison.study;
  Words found{verdict(comparison, problem) + scope(problem)};
  for (const Variant& variant : problem.variants) {
    const Words edges = edges_of(study, variant);
    if (!edges.empty() && std::isfinite(variant.median)) {
      found.push_back(fmt::format("Warning: {} may do better past the edge of its range: {}.",
                                  variant_name(comparison, variant), fmt::join(edges, "; ")));
    }
  }
  const auto budget = [](const Variant& variant) { return variant.candidates.size(); };
  if (const auto [least, most] = std::ranges::minmax_element(problem.variants, {}, budget);
      budget(*least) < budget(*most)) {
    found.push_back(fmt::format(
        "Warning: the tuning budgets differ: {} settings for {}, {} for {}.", budget(*most),
        variant_name(comparison, *most), budget(*least), variant_name(comparison, *least)));
  }
  if (comparison.compared->role == Role::data &&
      problem.reported->metric.role == Metric::Role::loss) {
    found.emplace_back(
        "Warning: the variants have different data, so their losses may differ in scale.");
  }
  return found;
}

}  // namespace trellis::analysis
