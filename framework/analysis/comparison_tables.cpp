#include "analysis/comparison_tables.hpp"

#include <algorithm>
#include <ostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/escape.hpp"
#include "analysis/summary.hpp"
#include "analysis/verdict.hpp"

namespace trellis::analysis {
namespace {

void add_duel_columns(Table& table, Shown shown, const std::vector<Duel>& duels) {
  table.add("pairs", shown, [&](std::size_t row) { return duels[row].pairs; });
  table.add("difference", shown, [&](std::size_t row) { return duels[row].test.centre; });
  table.add("difference_low", shown, [&](std::size_t row) { return duels[row].test.interval.low; });
  table.add("difference_high", shown,
            [&](std::size_t row) { return duels[row].test.interval.high; });
  table.add("probability_better", shown,
            [&](std::size_t row) { return duels[row].probability_better; });
  table.add("p_uncorrected", Shown::to_programs,
            [&](std::size_t row) { return duels[row].test.p; });
  table.add("p_holm", shown, [&](std::size_t row) { return duels[row].corrected_p; });
}

void add_axis_columns(Table& table, const Comparison& comparison, bool of_problem,
                      const std::vector<std::size_t>& settings) {
  for (const Axis& axis : comparison.study.axes()) {
    if (axis.is_of_problem == of_problem && &axis != comparison.compared) {
      table.columns.push_back(axis_column(comparison.study, axis, settings));
      // People read a table a problem, under a heading that names it.
      if (of_problem) {
        table.columns.back().shown = Shown::to_programs;
      }
    }
  }
}

void write_variants(Comparison& comparison, std::span<const Contest> contests, const Sink& sink) {
  std::vector<const Contest*> contest;
  std::vector<const Variant*> variant;
  std::vector<std::size_t> settings;
  std::vector<Duel> with_best;
  for (const Contest& each : contests) {
    for (std::size_t place = 0; place < each.variants.size(); ++place) {
      contest.push_back(&each);
      variant.push_back(&each.variants[place]);
      settings.push_back(each.variants[place].setting);
      with_best.push_back(place == 0 ? Duel{} : each.duels[place - 1]);
    }
  }
  const bool is_tuned = contests.front().tuning != Contest::Tuning::none;
  const bool is_race = !comparison.costs.empty();

  Table table{settings.size()};
  add_axis_columns(table, comparison, true, settings);
  table.columns.push_back(axis_column(comparison.study, *comparison.compared, settings));
  add_axis_columns(table, comparison, false, settings);
  table.add("settings_tried", is_tuned ? Shown::always : Shown::to_programs,
            [&](std::size_t row) { return variant[row]->candidates.size(); });
  table.add("tuning_runs", is_tuned ? Shown::detail : Shown::to_programs,
            [&](std::size_t row) { return variant[row]->tuning_runs; });
  table.add("metric", Shown::to_programs,
            [&](std::size_t row) { return std::string_view(contest[row]->metric); });
  table.add("runs", Shown::extra, [&](std::size_t row) { return variant[row]->rows.size(); });
  table.add("failures", is_race ? Shown::to_programs : Shown::always,
            [&](std::size_t row) { return variant[row]->spread.failures; });
  if (is_race) {
    table.add("success_rate", Shown::always, [&](std::size_t row) {
      const std::size_t runs = variant[row]->rows.size();
      return static_cast<double>(runs - variant[row]->spread.failures) / static_cast<double>(runs);
    });
  }
  table.add("median", Shown::always, [&](std::size_t row) { return variant[row]->spread.median; });
  table.add("ci_low", Shown::extra, [&](std::size_t row) { return variant[row]->interval.low; });
  table.add("ci_high", Shown::extra, [&](std::size_t row) { return variant[row]->interval.high; });

  const std::string& reported = contests.front().metric;
  for (const std::string& name :
       is_race ? comparison.costs : held_out_metrics(comparison.study.results(), reported)) {
    table.add(name, name == reported ? Shown::to_programs : Shown::always,
              [&, scores = &comparison.book[name]](std::size_t row) {
                const auto& rows = variant[row]->rows;
                return scores->is_measured(rows) ? scores->spread(rows).median : no_value;
              });
  }
  table.add("rank", Shown::to_programs, [&](std::size_t row) { return variant[row]->rank; });
  table.add("winner", Shown::to_programs, [&](std::size_t row) {
    return std::size_t{variant[row] == contest[row]->variants.data() && contest[row]->has_winner()};
  });
  add_duel_columns(table, Shown::to_programs, with_best);
  const bool has_many_choices = contests.front().tuning == Contest::Tuning::each_replicate;
  table.add("times_chosen", has_many_choices ? Shown::extra : Shown::to_programs,
            [&](std::size_t row) { return variant[row]->times_chosen; });
  sink.write(table);
}

void write_pairs(const Comparison& comparison, std::span<const Contest> contests, bool of_best_only,
                 const Sink& sink) {
  std::vector<Duel> duels;
  std::vector<std::size_t> firsts;
  std::vector<std::size_t> seconds;
  for (const Contest& contest : contests) {
    for (const Duel& duel : of_best_only ? contest.duels_of_best() : contest.duels) {
      duels.push_back(duel);
      firsts.push_back(contest.variants[duel.first].setting);
      seconds.push_back(contest.variants[duel.second].setting);
    }
  }
  const Axis& compared = *comparison.compared;
  Table table{duels.size()};
  add_axis_columns(table, comparison, true, firsts);
  table.add("first", Shown::always, [&](auto row) { return cell_of(compared, firsts[row]); });
  table.add("second", Shown::always, [&](auto row) { return cell_of(compared, seconds[row]); });
  add_duel_columns(table, Shown::always, duels);
  table.add("first_wins", Shown::always, [&](std::size_t row) {
    return std::string_view(duels[row].is_won_by_first() ? "yes" : "no");
  });
  sink.write(table);
}

/// Only problems that have every variant count, or the ranks would not be of one scale.
void write_ranks(const Comparison& comparison, const Sink& sink) {
  const Axis& compared = *comparison.compared;
  struct Standing {
    double rank_sum = 0;
    std::size_t wins = 0;
    std::size_t setting = 0;
  };
  std::vector<Standing> standings(compared.values.size());
  std::size_t counted = 0;
  for (const Contest& contest : comparison.contests) {
    if (contest.variants.size() == standings.size()) {
      ++counted;
      for (const Variant& variant : contest.variants) {
        Standing& standing = standings[compared.codes[variant.setting]];
        standing.rank_sum += variant.rank;
        standing.wins += &variant == contest.variants.data() && contest.has_winner() ? 1 : 0;
        standing.setting = variant.setting;
      }
    }
  }
  std::stable_sort(standings.begin(), standings.end(),
                   [](const auto& a, const auto& b) { return a.rank_sum < b.rank_sum; });
  Table table{counted > 0 ? standings.size() : 0};
  table.add(compared.key, Shown::always,
            [&](std::size_t row) { return cell_of(compared, standings[row].setting); });
  table.add("mean_rank", Shown::always, [&](std::size_t row) {
    return standings[row].rank_sum / static_cast<double>(counted);
  });
  table.add("wins", Shown::always, [&](std::size_t row) { return standings[row].wins; });
  table.add("datasets", Shown::always, [&](std::size_t /*row*/) { return counted; });
  sink.write(table);
}

std::vector<std::string> conclusion(const Comparison& comparison, const Contest& contest) {
  auto sentences = warnings(comparison, contest);
  sentences.insert(sentences.begin(), verdict(comparison, contest) + scope(contest));
  return sentences;
}

void write_for_people(Comparison& comparison, std::optional<ComparisonTable> only,
                      const Sink& sink) {
  const auto shows = [&](ComparisonTable table) { return only.value_or(table) == table; };
  sink.say(partial_notice(comparison.study.results()));
  sink.say(comparison.omissions);
  for (const Contest& contest : comparison.contests) {
    if (only == ComparisonTable::ranks) {
      break;
    }
    sink.say(introduction(comparison, contest));
    sink.skip_line();
    if (shows(ComparisonTable::variants)) {
      write_variants(comparison, {&contest, 1}, sink);
      sink.skip_line();
    }
    if (shows(ComparisonTable::pairs) && !contest.duels.empty()) {
      constexpr std::size_t most_pairs = 15;
      write_pairs(comparison, {&contest, 1}, !only && contest.duels.size() > most_pairs, sink);
      sink.skip_line();
    }
    sink.say(conclusion(comparison, contest));
    if (comparison.contests.size() > 1) {
      sink.skip_line();
    }
  }
  if (only ? only == ComparisonTable::ranks : comparison.contests.size() > 1) {
    sink.say({"Mean ranks over the datasets that have every variant:"});
    sink.skip_line();
    write_ranks(comparison, sink);
  }
}

void write_for_programs(Comparison& comparison, std::optional<ComparisonTable> only,
                        const Sink& sink) {
  auto notes = partial_notice(comparison.study.results());
  std::ranges::copy(comparison.omissions, std::back_inserter(notes));
  for (const Contest& contest : comparison.contests) {
    for (const auto& part : {introduction(comparison, contest), conclusion(comparison, contest)}) {
      notes.insert(notes.end(), part.begin(), part.end());
    }
  }
  sink.say(notes);

  const std::array<std::function<void()>, 3> writers{
      [&] { write_variants(comparison, comparison.contests, sink); },
      [&] { write_pairs(comparison, comparison.contests, false, sink); },
      [&] { write_ranks(comparison, sink); }};
  if (only || sink.format == Format::csv) {
    writers[static_cast<std::size_t>(only.value_or(ComparisonTable::variants))]();
    return;
  }
  for (std::size_t table = 0; table < writers.size(); ++table) {
    *sink.tables << (table == 0 ? "{" : ", ") << json_text(comparison_table_names[table]) << ": ";
    writers[table]();
  }
  std::transform(notes.begin(), notes.end(), notes.begin(), json_text);
  *sink.tables << fmt::format(", \"notes\": [{}]}}\n", fmt::join(notes, ", "));
}

}  // namespace

void write_comparison(const Results& results, const Question& question,
                      std::optional<double> target, std::optional<ComparisonTable> only,
                      const Sink& sink) {
  Comparison comparison(results, question, target);
  (is_for_programs(sink.format) ? write_for_programs : write_for_people)(comparison, only, sink);
}

}  // namespace trellis::analysis
