#include "analysis/verdict.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cell.hpp"

namespace trellis::analysis {
namespace {

/// The variant's value of the compared key.
std::string name_of(const Comparison& comparison, const Variant& variant) {
  const std::string& value = (*comparison.compared)[variant.setting];
  return value.empty() ? "(unset)" : short_numeral(value);
}

/// Whether two settings chose the same plugins and variants, and so share their ranges.
bool share_choices(const Study& study, std::size_t one, std::size_t other) {
  return std::all_of(study.axes().begin(), study.axes().end(), [&](const Axis& axis) {
    return !is_choice_key(axis.key) || axis.codes[one] == axis.codes[other];
  });
}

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
    const auto tried = parse_number(axis[setting]);
    if (tried && share_choices(study, setting, variant.setting)) {
      has_lower |= *tried < *chosen;
      has_higher |= *tried > *chosen;
    }
  }
  if (has_lower == has_higher) {
    return "";
  }
  return has_lower ? "highest" : "lowest";
}

/// n pairs that all agree have p = 2 / 2^n, which the correction multiplies by the number of tests.
std::size_t fewest_pairs(const Comparison& comparison) {
  std::size_t tests = 0;
  for (const Contest& contest : comparison.contests) {
    tests += contest.duels.size();
  }
  return static_cast<std::size_t>(std::log2(2 * static_cast<double>(tests) / significance)) + 1;
}

std::string tuning_sentence(const Contest& contest) {
  switch (contest.tuning) {
    case Contest::Tuning::each_replicate:
      return fmt::format(
          "Each variant is tuned on {} within each replicate; the setting chosen most often is "
          "shown.",
          contest.tuning_metric);
    case Contest::Tuning::validation:
      return fmt::format("Each variant is tuned on {}.", contest.tuning_metric);
    case Contest::Tuning::halves:
      return fmt::format(
          "Each variant is tuned on {} in the first half of the replicates; the other half is "
          "reported.",
          contest.tuning_metric);
    case Contest::Tuning::in_sample:
      if (contest.is_resampled()) {
        return fmt::format(
            "Each variant is tuned on the {} that is reported. Choosing flatters it, so p is "
            "multiplied by the settings tried.",
            contest.tuning_metric);
      }
      return fmt::format(
          "Each variant is tuned on {} in the one run that is reported; add seeds to tell merit "
          "from luck.",
          contest.tuning_metric);
    default:
      return "Each variant has one setting, so nothing is tuned.";
  }
}

}  // namespace

std::vector<std::string> introduction(const Comparison& comparison, const Contest& contest) {
  const std::size_t setting = contest.variants.front().setting;
  const std::string problem = comparison.study.describe(setting, true);
  std::string measure = contest.metric;
  if (comparison.target) {
    measure = fmt::format("the epochs until {} reaches {} (a miss is infinite)",
                          comparison.study.rankings()[setting], number_text(*comparison.target));
  }
  std::vector sentences{fmt::format("{} compared by {}{}{}.", comparison.compared->key, measure,
                                    problem.empty() ? "" : ", for ", problem),
                        tuning_sentence(contest)};
  if (contest.is_resampled()) {
    sentences.emplace_back(
        "The replicates split the same rows, so the test and the intervals allow for their "
        "overlap.");
  }
  return sentences;
}

std::string scope(const Contest& contest) {
  if (contest.dependence.rows != Dependence::Rows::fixed || contest.duels.empty()) {
    return "";
  }
  if (contest.split.value_or(Split::train) == Split::train) {
    return " All seeds train on the same data, so this is about that data only.";
  }
  return fmt::format(" All seeds share one fixed {} set, so this is about those rows only.",
                     split_names[static_cast<std::size_t>(*contest.split)]);
}

std::string verdict(const Comparison& comparison, const Contest& contest) {
  const auto best = name_of(comparison, contest.variants.front());
  if (contest.duels.empty()) {
    return fmt::format("No winner: {} has no rival here.", best);
  }
  std::vector<std::string> level;
  double highest_p = 0;
  std::size_t most_pairs = 0;
  for (const Duel& duel : contest.duels_of_best()) {
    highest_p = std::max(highest_p, duel.corrected_p);
    most_pairs = std::max(most_pairs, duel.pairs);
    if (!duel.is_won_by_first()) {
      level.push_back(name_of(comparison, contest.variants[duel.second]));
    }
  }
  if (contest.has_winner() && contest.variants.size() == 2) {
    return fmt::format("Winner: {} beats {} (corrected p {:.2g}).", best,
                       name_of(comparison, contest.variants.back()), highest_p);
  }
  if (contest.has_winner()) {
    return fmt::format("Winner: {} beats every other variant (corrected p at most {:.2g}).", best,
                       highest_p);
  }
  constexpr std::size_t most_named = 4;
  const std::string rivals = level.size() > most_named
                                 ? fmt::format("{} and {} others", level.front(), level.size() - 1)
                                 : fmt::format("{}", fmt::join(level, ", "));
  const std::size_t needed = fewest_pairs(comparison);
  return fmt::format("No winner: {} cannot be told from {} at the 5% level.{}", best, rivals,
                     most_pairs < needed && !contest.is_resampled()
                         ? fmt::format(" That takes at least {} pairs of runs here.", needed)
                         : "");
}

std::vector<std::string> warnings(const Comparison& comparison, const Contest& contest) {
  const Study& study = comparison.study;
  std::vector<std::string> found;
  for (const Variant& variant : contest.variants) {
    std::vector<std::string> edges;
    for (const Axis& axis : study.axes()) {
      if (const auto edge = edge_of(study, variant, axis); !edge.empty() && !axis.is_implied) {
        edges.push_back(fmt::format("{} = {} is the {} tried", axis.key,
                                    short_numeral(axis[variant.setting]), edge));
      }
    }
    if (!edges.empty() && std::isfinite(variant.spread.median)) {
      found.push_back(fmt::format("Warning: {} may do better past the edge of its range: {}.",
                                  name_of(comparison, variant), fmt::join(edges, "; ")));
    }
  }
  const auto [least, most] = std::minmax_element(
      contest.variants.begin(), contest.variants.end(),
      [](const Variant& a, const Variant& b) { return a.candidates.size() < b.candidates.size(); });
  if (least->candidates.size() < most->candidates.size()) {
    found.push_back(
        fmt::format("Warning: the tuning budgets differ: {} settings for {}, {} for {}.",
                    most->candidates.size(), name_of(comparison, *most), least->candidates.size(),
                    name_of(comparison, *least)));
  }
  if (comparison.compared->key.starts_with("dataset.") && is_loss_metric(contest.metric)) {
    found.emplace_back(
        "Warning: the variants have different data, so their losses may differ in scale.");
  }
  return found;
}

}  // namespace trellis::analysis
