#include "report/report.hpp"

#include <algorithm>
#include <set>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/baseline.hpp"
#include "analysis/escape.hpp"
#include "report/curves.hpp"
#include "report/digits.hpp"
#include "report/fine_maps.hpp"
#include "report/paths.hpp"
#include "report/race.hpp"
#include "sdk/class_names.hpp"

namespace trellis::analysis {

/// The files of page/ and Chart.js as one text, made by embed_page.cmake.
extern const std::string_view page_template;

namespace {

// In bytes. Fine maps take their room from the settings and the curves.
constexpr std::size_t settings_and_curves_budget = 3'000'000;
constexpr std::size_t fine_maps_budget = 1'300'000;
constexpr std::size_t pictures_budget = 1'200'000;
constexpr std::size_t tensors_budget = 200'000;
/// More than fit in any case.
constexpr std::size_t most_settings = 40'000;
constexpr std::size_t longest_attribute = 20'000;

using Json = nlohmann::json;

Json provenance_of(const Results& results) {
  auto attributes = results.attributes();
  attributes.erase("working_directory");
  for (auto& [name, text] : attributes) {
    text = name == "experiment_file" ? std::filesystem::path(text).filename().string()
                                     : without_folders(text.substr(0, longest_attribute)) +
                                           (text.size() > longest_attribute ? " ..." : "");
  }
  return attributes;
}

/// [median, q1, q3, mean, best]; one number if they are all equal; none if it does not apply.
Json spread_json(const ScoreStatistics& of) {
  Json numbers = Json::array();
  const int digits = digits_apart({of.best, of.median}, digits_apart({of.q1, of.median, of.q3}, 5));
  const bool is_one = of.q1 == of.q3 && of.mean == of.median && of.best == of.median;
  for (const double value : {of.median, of.q1, of.q3, of.mean, of.best}) {
    if (!std::isnan(of.median) && (numbers.empty() || !is_one)) {
      numbers.push_back(to_digits(value, digits));
    }
  }
  return numbers;
}

/// All but the later numbers of a monitor that has very many. A figure may name others.
Words page_metrics(const Results& results, std::span<const View> views) {
  constexpr std::size_t most_components = 48;
  std::set<std::string> named;
  for (const View& view : views) {
    if (const auto found = view.choices.find("metric"); found != view.choices.end()) {
      std::copy_n(found->second.begin(), std::min(found->second.size(), most_components),
                  std::inserter(named, named.end()));
    }
  }
  Words names;
  std::map<std::string, std::size_t> counts;
  for (const Metric& metric : results.metrics()) {
    if (!is_component(metric) || ++counts[metric.quantity] <= most_components ||
        named.contains(metric.name)) {
      names.push_back(metric.name);
    }
  }
  return names;
}

/// Gathers the data that the page's scripts draw.
class PageData {
 public:
  PageData(const Results& results, const Query& query, const ReportOptions& options)
      : options_(&options),
        study_(results, query),
        ranking_(study_),
        standings_(standings(ranking_)),
        metric_names_(page_metrics(results, options.views)),
        axis_values_(study_.axes().size()),
        warnings_(partial_notice(results)) {
    std::ranges::copy(options.warnings, std::back_inserter(warnings_));
    Json race = page_race(results, query.rows, warnings_);
    page_ = {{"name", options.name},
             {"race", std::move(race)},
             {"conditions", Json::array()},
             {"runs", study_.query().rows.size()},
             {"selectedRuns", query.rows.size()},
             {"allRuns", results.rows()},
             {"settingCount", study_.settings().size()},
             {"warnings", warnings_},
             {"notes", ranking_notes(study_)},
             {"unit", results.unit()},
             {"ownMetric", own_metric(study_)},
             {"topRanks", top_ranks},
             {"provenance", provenance_of(results)}};
    std::ranges::transform(options.conditions, std::back_inserter(page_["conditions"]),
                           without_folders);
    for (std::size_t status = 0; status < status_names.size(); ++status) {
      page_["statuses"][std::string(status_names[status])] =
          study_.count(query.rows, static_cast<Status>(status));
    }
    add_metrics();
    choose_candidates();
    page_["fineMaps"] = fine_maps(study_, standings_, options.views, fine_maps_budget);
    const std::size_t room = settings_and_curves_budget - json_text(page_["fineMaps"]).size();
    add_settings(room / 2);
    add_orders();
    page_["curves"] = page_curves(study_, candidates_, metric_names_, room / 2);
    add_axes();
    add_views();
    add_baselines();
  }

  Report finish(const Illustrator& illustrate) && {
    std::set<std::string> notes;
    page_["pictures"] = draw_pictures(study_, candidates_, illustrate, pictures_budget, notes);
    page_["pictureNotes"] = without_folders(fmt::format("{}", fmt::join(notes, " ")));
    std::ranges::copy(notes, std::back_inserter(warnings_));
    // Without a `<`, no text of the user's can end the script element that holds the data.
    const std::string data = boost::replace_all_copy(json_text(page_), "<", "\\u003c");
    return {boost::replace_first_copy(std::string(page_template), "{{data}}", data), warnings_};
  }

 private:
  /// Whether all runs have one value of it, so that it has no order of its own.
  [[nodiscard]] bool is_level(const std::string& metric) const {
    const auto& rows = study_.query().rows;
    const Scores* scores = metric.empty() ? nullptr : &study_.scores(metric);
    return scores != nullptr && scores->metric.split != Split::test &&
           std::ranges::all_of(
               rows, [&](std::size_t row) { return (*scores)[row] == (*scores)[rows.front()]; });
  }

  /// The place in `preferences_` of the order by this metric.
  std::size_t order_by(const std::string& metric, Statistic statistic) {
    const bool has_replicates = study_.query().rows.size() > study_.settings().size();
    const bool is_tied = is_level(metric);
    const Preference preference(study_, standings_, is_tied ? "" : metric,
                                has_replicates && !is_tied ? statistic : Statistic::median);
    const std::size_t place = std::ranges::find(preferences_, preference) - preferences_.begin();
    if (place == preferences_.size()) {
      preferences_.push_back(preference);
    }
    return place;
  }

  Json orders_by(const std::string& metric) {
    return Json::array({order_by(metric, Statistic::median), order_by(metric, Statistic::mean)});
  }

  void add_metrics() {
    const View& opening = options_->views.front();
    order_by(opening.choice("metric"),
             opening.choice("statistic") == "mean" ? Statistic::mean : Statistic::median);
    page_["ownOrders"] = orders_by("");
    Words names = metric_names_;
    if (study_.count(study_.query().rows, Status::converged) > 0) {
      std::vector<double> has_converged;
      std::ranges::transform(study_.ranking_scores(0).statuses, std::back_inserter(has_converged),
                             [](Status status) { return status == Status::converged ? 1 : 0; });
      study_.add_metric({names.emplace_back("converged"), Better::higher},
                        std::move(has_converged));
    }
    for (const std::string& name : names) {
      const Measure& measure = measures_.emplace_back(study_, name);
      const Metric& metric = measure.scores().metric;
      Json chosen_by;
      for (const std::string& ranking : study_.rankings().values) {
        chosen_by[ranking] = choosing_metric(study_, name, ranking);
      }
      page_["metrics"].push_back(
          {{"name", name},
           {"quantity", metric.quantity},
           {"siblings",
            std::ranges::count(study_.results().metrics(), metric.quantity, &Metric::quantity)},
           {"split", metric.split ? split_names.at(static_cast<std::size_t>(*metric.split)) : ""},
           {"role", metric_role_names.at(static_cast<std::size_t>(metric.role))},
           {"isHigherBetter", metric.better == Better::higher},
           {"isShare", measure.is_share()},
           {"isProgress", measures_progress(metric)},
           {"hasCurve", std::ranges::count(study_.results().trajectory_names(), name) > 0},
           {"onTraining", study_.on_split(metric, Split::train)},
           {"heldOut", held_out_metrics(study_, metric)},
           {"chosenBy", chosen_by},
           {"isComponent", is_component(metric)},
           {"orders", orders_by(is_component(metric) ? "" : name)}});
    }
  }

  /// The most deserving first.
  void choose_candidates() {
    candidates_ = shortlist(study_, standings_, preferences_);
    std::erase_if(candidates_, [&](const Candidate& candidate) {
      return std::isnan(ranking_.statistics[candidate.setting].median);
    });
    if (candidates_.empty()) {
      throw InputError(fmt::format("none of these runs measures {}", study_.query().metric));
    }
    page_["measuredSettings"] = candidates_.size();
    if (candidates_.size() > most_settings) {
      std::ranges::nth_element(candidates_, candidates_.begin() + most_settings);
      candidates_.resize(most_settings);
    }
    std::ranges::sort(candidates_);
  }

  /// Finding a run's dataset reads the file, so it is done once a problem, and only if need be.
  std::size_t classes_of(std::size_t problem) {
    const Results& results = study_.results();
    const bool has_one_dataset = results.datasets().size() == 1;
    const auto [known, is_new] = classes_.try_emplace(has_one_dataset ? 0 : problem);
    if (is_new) {
      const std::size_t row = study_.settings()[study_.problems()[problem].front()].front();
      known->second = class_names(results.datasets()[results.cell(row).dataset].schema).size();
    }
    return known->second;
  }

  /// Drops the candidates for which there is no room.
  void add_settings(std::size_t budget) {
    std::size_t lists = preferences_.size();
    for (const View& view : options_->views) {
      lists += 3 * view.lines.size();
    }
    Json& settings = page_["settings"];
    for (std::size_t size = 0; size < budget && settings.size() < candidates_.size();) {
      const auto [priority, rank, setting, problem] = candidates_[settings.size()];
      const auto runs = study_.settings()[setting];
      const auto [low, high] =
          study_.replicates().median_interval(study_.ranking_scores(setting), runs);
      std::vector<std::uint32_t> codes;
      for (const Axis& axis : study_.axes()) {
        if (axis_values_[codes.size()].insert(axis.codes[setting]).second) {
          size += json_text(axis[setting]).size() + sizeof("\"1000000\":,");
        }
        codes.push_back(axis.codes[setting]);
      }
      Json spreads;
      for (const Measure& measure : measures_) {
        const ScoreStatistics found = measure.of(setting);
        const bool is_undefined =
            std::isnan(found.median) && study_.applies(measure.scores(), setting);
        spreads.push_back(is_undefined ? Json() : spread_json(found));
      }
      // A list, not an object: there may be thousands.
      settings.push_back({setting, problem, rank, study_.rankings()[setting], runs.size(),
                          ranking_.statistics[setting].failures, classes_of(problem),
                          all_to_digits({low, high}, digits_apart({low, high}, 5)), codes,
                          spreads});
      size += json_text(settings.back()).size() + lists * sizeof("10000");
    }
    candidates_.resize(settings.size());
  }

  /// For each preference, the places of the page's settings: by problem, and best first in each.
  void add_orders() {
    for (const Preference& preference : preferences_) {
      std::vector<std::tuple<std::size_t, Preference::Key, std::size_t>> keyed;
      keyed.reserve(candidates_.size());
      for (const Candidate& candidate : candidates_) {
        keyed.emplace_back(candidate.problem, preference.key(candidate.setting), keyed.size());
      }
      std::ranges::sort(keyed);
      std::ranges::transform(keyed, std::back_inserter(page_["orders"].emplace_back()),
                             [](const auto& entry) { return std::get<2>(entry); });
    }
  }

  void add_axes() {
    Json& axes = page_["axes"] = Json::array();
    for (const Axis& axis : study_.axes()) {
      // A pool is named by its ends.
      auto& codes = axis_values_[axes.size()];
      const std::size_t pool = pool_size(axis);
      const std::size_t applying = axis.values.size() - (axis.values.back().empty() ? 1 : 0);
      for (std::size_t first = 0; first < applying; first += pool) {
        codes.insert({first, std::min(first + pool, applying) - 1});
      }
      const std::string folder = common_folder(axis.values);
      Json values;
      for (const std::size_t code : codes) {
        values[std::to_string(code)] =
            without_folders(boost::erase_all_copy(axis.values[code], folder));
      }
      axes.push_back({{"key", axis.key},
                      {"values", std::move(values)},
                      {"poolSize", pool},
                      {"isChoice", axis.is_choice},
                      {"isOfProblem", axis.is_of_problem},
                      {"isImplied", axis.is_implied}});
    }
  }

  void add_views() {
    std::vector<std::size_t> held;
    std::ranges::transform(candidates_, std::back_inserter(held), &Candidate::setting);
    const auto has_tensor = [](const View& view) { return view.choices.contains("tensor"); };
    const auto tensors =
        static_cast<std::size_t>(std::ranges::count_if(options_->views, has_tensor));
    for (const View& view : options_->views) {
      Json made{{"figure", view.figure}, {"choices", Json::object()}, {"lines", Json::array()}};
      for (const auto* chosen : {&view.choices, &view.filters}) {
        for (const auto& [key, values] : *chosen) {
          std::ranges::transform(values, std::back_inserter(made["choices"][key]), without_folders);
        }
      }
      for (const ReferenceLine& line : view.lines) {
        made["lines"].push_back(
            {{"label", line.label}, {"heights", line_heights(study_, line, held)}});
      }
      if (has_tensor(view)) {
        made["tensors"] = tensor_pictures(study_, candidates_, view, tensors_budget / tensors);
      }
      page_["views"].push_back(std::move(made));
    }
  }

  /// By problem, what repeating the last value achieves on the rows of its best setting.
  void add_baselines() {
    constexpr std::size_t most_problems = 36;
    Json& baselines = page_["baselines"] = Json::object();
    const std::size_t problems = has_forecasts(study_.results()) ? ranking_.order.size() : 0;
    for (std::size_t problem = 0; problem < std::min(problems, most_problems); ++problem) {
      if (const auto found = last_value(study_, ranking_.order[problem].front())) {
        const Metric like{.quantity = found->quantity, .split = found->split};
        baselines[std::to_string(problem)][study_.on_split(like, found->split)] =
            to_digits(found->score, 6);
      }
    }
  }

  const ReportOptions* options_;
  Study study_;
  Ranking ranking_;
  std::vector<Standing> standings_;
  Words metric_names_;
  std::vector<Measure> measures_;
  /// The different orders that the reader can choose; first the one with which the page opens.
  std::vector<Preference> preferences_;
  std::vector<Candidate> candidates_;
  /// Per axis, the codes that the page's settings use.
  std::vector<std::set<std::size_t>> axis_values_;
  std::map<std::size_t, std::size_t> classes_;
  Words warnings_;
  Json page_;
};

}  // namespace

Report make_report(const Results& results, const Query& query, const Illustrator& illustrate,
                   const ReportOptions& options) {
  return PageData(results, query, options).finish(illustrate);
}

}  // namespace trellis::analysis
