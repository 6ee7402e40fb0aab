#include "runner/race.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/portable_maths.hpp>

#include "analysis/race_verdict.hpp"
#include "runner/race_field.hpp"
#include "runner/run.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

/// The rates that one method has tried on one task. Each is the centre times 10^(rung / 4).
///
/// The first round goes by factors of 100, so it finds a rate that is far from a poor default, and
/// a default that is 100 times another leads to the same rates. Later rounds halve the distance.
class RateSearch {
 public:
  static constexpr std::array first_rungs{0, -8, 8, -16, 16};
  static constexpr std::array later_distances{4, 2, 1};

  explicit RateSearch(TunedKey tuned) : tuned_(std::move(tuned)) {
    std::ranges::for_each(first_rungs, [this](int rung) { add_nearest(rung); });
  }

  [[nodiscard]] const std::string& key() const { return tuned_.key; }
  [[nodiscard]] std::size_t tries() const { return rungs_.size(); }
  [[nodiscard]] double rate(std::size_t index) const { return rate_at(rungs_[index]); }

  void try_around(double best, int distance) {
    const int rung =
        std::ranges::min(rungs_, {}, [&](int at) { return std::abs(rate_at(at) - best); });
    add_nearest(rung - distance);
    add_nearest(rung + distance);
  }

 private:
  [[nodiscard]] double rate_at(int rung) const {
    return rung == 0 ? tuned_.centre : rounded(tuned_.centre * portable::pow(10, rung / 4.0), 3);
  }

  /// The nearest rung that is new and within the key's range, so that no try is lost.
  void add_nearest(int wanted) {
    constexpr int farthest = 40;
    for (int distance = 0; distance <= farthest; ++distance) {
      for (const int rung : {wanted - distance, wanted + distance}) {
        if (tuned_.range.contains(rate_at(rung)) && std::ranges::count(rungs_, rung) == 0) {
          rungs_.push_back(rung);
          return;
        }
      }
    }
  }

  TunedKey tuned_;
  std::vector<int> rungs_;
};

/// The searches of every method on every task.
class RaceSearch {
 public:
  explicit RaceSearch(const RaceField& field) : field_(&field) {
    for (const std::vector<TunedKey>& of_method : field.tuned) {
      searches_.emplace_back(of_method.begin(), of_method.end());
    }
  }

  [[nodiscard]] std::string compared_key() const { return field_->section + ".label"; }

  /// With every rate so far.
  [[nodiscard]] Experiment experiment() const {
    std::vector<RaceMethod> methods = field_->methods;
    std::vector<RaceTask> tasks = field_->tasks;
    for (std::size_t method = 0; method < methods.size(); ++method) {
      const std::vector<RateSearch>& searches = searches_[method];
      const std::string& key = std::ranges::max_element(searches, {}, &RateSearch::key)->key();
      if (key.empty()) {
        continue;
      }
      Words axis;
      const auto tries = std::ranges::min_element(searches, {}, &RateSearch::tries)->tries();
      for (std::size_t index = 0; index < tries; ++index) {
        std::vector<double> rates(tasks.size());
        std::ranges::transform(searches, rates.begin(), [&](auto& of) { return of.rate(index); });
        axis.push_back(value_by_task(tasks, rates));
      }
      methods[method].keys[key] = fmt::format("{}", fmt::join(axis, ", "));
      std::ranges::for_each(tasks, [&](RaceTask& task) { task.keys.erase(key); });
    }
    Experiment grid = field_->experiment;
    grid.text = race_grid(tasks, methods, field_->section);
    return grid;
  }

  /// Goes on from the rates that `compare` would choose, which no test row has a say in.
  void narrow(const Results& results, int distance) {
    const analysis::Query query{.rows = analysis::indices(results.rows()),
                                .compared = compared_key()};
    const analysis::Comparison comparison(results, query, std::nullopt);
    std::map<RateSearch*, double> best;  // a task with several problems follows its first
    for (const analysis::ProblemComparison& problem : comparison.problems) {
      for (const analysis::Variant& variant : problem.variants) {
        const Settings chosen = results.settings(comparison.study.settings()[variant.setting][0]);
        RateSearch& search = searches_.at(place_of(field_->methods, chosen.text(query.compared)))
                                 .at(place_of(field_->tasks, chosen.text("dataset.label")));
        best.try_emplace(&search, search.key().empty() ? 1 : chosen.real(search.key()));
      }
    }
    for (const auto& [search, rate] : best) {
      search->try_around(rate, distance);
    }
  }

 private:
  static std::size_t place_of(const auto& named, const std::string& name) {
    return std::ranges::find_if(named, [&](auto& of) { return of.name == name; }) - named.begin();
  }

  const RaceField* field_;
  /// [method][task]
  std::vector<std::vector<RateSearch>> searches_;
};

void shorten(RaceTask& task) {
  for (const char* key : {"train.steps", "train.epochs"}) {
    if (const auto entry = task.keys.find(key); entry != task.keys.end()) {
      const auto length = parse_number(entry->second);
      if (!length) {
        throw InputError(
            fmt::format("{}: --quick needs one number as {}", task.experiment.file.string(), key));
      }
      entry->second = number_text(std::ceil(*length / 4));
    }
  }
}

bool holds_results(const std::filesystem::path& file) try {
  return Results(file).rows() > 0;
} catch (const InputError&) {
  return false;  // it has nothing to give, and is no concern of this race
}

/// The latest other races in the folder of `output`.
Paths earlier_races(const std::filesystem::path& output) {
  constexpr std::size_t most_files = 16;
  Paths files;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(absolute(output).parent_path(), missing)) {
    const std::string name = entry.path().filename().string();
    if (entry.is_regular_file() && name.starts_with("race-") && name.ends_with(".h5") &&
        name != output.filename()) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files, std::greater(),
                    [&](auto& file) { return last_write_time(file, missing); });
  files.resize(std::min(files.size(), most_files));
  std::erase_if(files, [](const auto& file) { return !holds_results(file); });
  return files;
}

std::string introduction(const RaceField& field) {
  Words rivals;
  std::ranges::transform(std::span(field.methods).subspan(1), std::back_inserter(rivals),
                         &RaceMethod::name);
  std::string text =
      fmt::format("{}Racing {} against {} on {}\n", field.notes, field.methods[0].name,
                  fmt::join(rivals, ", "), count_text(field.tasks.size(), "task"));
  for (std::size_t method = 0; method < field.methods.size(); ++method) {
    if (const std::string& key = field.tuned[method][0].key; key != "optimizer.lr") {
      text += fmt::format("{} has no learning rate, so {} is tuned\n", field.methods[method].name,
                          key.empty() ? "nothing" : key);
    }
  }
  return text;
}

}  // namespace

std::filesystem::path race(const Race& asked, const Options& options) {
  RaceField field = race_field(asked.entrant, asked.against,
                               asked.suite.value_or(installation_root() / "share/trellis/race"),
                               options.overrides, Registry(options.plugin_folders));
  if (asked.is_quick) {
    std::ranges::for_each(field.tasks, shorten);
  }
  const std::string& entrant = field.methods[0].name;
  const std::filesystem::path usual = fmt::format(
      "results/race-{}{}.h5", entrant.substr(0, entrant.find('(')), asked.is_quick ? "-quick" : "");
  const std::filesystem::path& source = field.experiment.file;
  options.listener->note(introduction(field));

  RaceSearch search(field);
  // Each round's grid holds the one before. All but the last go into a folder of their own, so that
  // the results file is a whole race at any time.
  auto output = ResultsPlan(PlannedExperiment(search.experiment(), options, std::nullopt), source,
                            options, usual)
                    .output;
  const auto rounds_folder = std::filesystem::path(output) += ".rounds";
  const Paths others = earlier_races(output);
  constexpr std::size_t rounds = RateSearch::later_distances.size() + 1;
  const auto file_of = [&](std::size_t round) {
    return round == rounds ? output : rounds_folder / fmt::format("{}.h5", round);
  };
  for (std::size_t round = 1; round <= rounds; ++round) {
    Options own = options;
    own.output = file_of(round);
    own.reused_files.insert(own.reused_files.end(), others.begin(), others.end());
    if (round > 1) {
      own.reused_files.push_back(file_of(round - 1));
      search.narrow(Results(file_of(round - 1)), RateSearch::later_distances.at(round - 2));
    }
    if (round < rounds && exists(output)) {
      own.reused_files.push_back(output);
    }
    const PlannedExperiment planned(search.experiment(), own, std::nullopt);
    ResultsPlan results(planned, source, own);
    results.manifest.attributes[analysis::race_key_attribute] = search.compared_key();
    results.manifest.attributes[analysis::race_entrant_attribute] = entrant;
    options.listener->note(
        fmt::format("Round {} of {}: {}", round, rounds, results.describe_size()));
    results.fill();
  }
  remove_all(rounds_folder);
  return output;
}

}  // namespace trellis::runner
