#include "report/report.hpp"

#include <algorithm>
#include <set>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/escape.hpp"
#include "analysis/trajectories.hpp"
#include "report/paths.hpp"
#include "report/pictures.hpp"

namespace trellis::analysis {

/// The files of page/ and Chart.js as one text, made by embed_page.cmake.
extern const std::string_view page_template;

namespace {

constexpr std::size_t settings_budget = 1'500'000;
constexpr std::size_t curves_budget = 1'500'000;
constexpr std::size_t pictures_budget = 1'300'000;
constexpr std::size_t longest_attribute = 20'000;
constexpr std::size_t most_runs_in_a_curve = 1024;
constexpr std::size_t most_trajectory_values = 40'000'000;

using Json = nlohmann::json;

/// About 70 points, which serve a linear and a logarithmic axis of epochs alike.
Json thinned(const std::vector<CurvePoint>& curve) {
  Json kept = Json::array();
  std::int64_t last = 0;
  for (const CurvePoint& point : curve) {
    if (kept.empty() || &point == &curve.back() ||
        point.epoch - last >= std::min(last / 5, curve.back().epoch / 50)) {
      last = point.epoch;
      kept.push_back(
          {last, to_digits(point.q1, 3), to_digits(point.median, 4), to_digits(point.q3, 3)});
    }
  }
  return kept;
}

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

/// Gathers the data that the page's scripts draw.
class PageData {
 public:
  PageData(const Results& results, const Query& query)
      : study_(results, query),
        ranking_(study_),
        candidates_(shortlist(study_, ranking_)),
        axis_values_(study_.axes().size()) {
    std::erase_if(candidates_, [&](const Candidate& candidate) {
      return std::isnan(ranking_.statistics[candidate.setting].median);
    });
    if (candidates_.empty()) {
      throw InputError(fmt::format("none of these runs measures {}", query.metric));
    }
    page_ = {{"runs", query.rows.size()},
             {"settingCount", study_.settings().size()},
             {"warnings", partial_notice(results)},
             {"notes", ranking_notes(study_)},
             {"unit", results.unit()},
             {"ownMetric", own_metric(study_)},
             {"provenance", provenance_of(results)}};
    for (std::size_t status = 0; status < status_names.size(); ++status) {
      page_["statuses"][std::string(status_names[status])] =
          study_.count(query.rows, static_cast<Status>(status));
    }
    add_metrics();
    add_settings();
    add_curves();
    add_axes();
  }

  Report finish(const Illustrator& illustrate, const std::string& title) && {
    Report report{.warnings = partial_notice(study_.results())};
    std::set<std::string> notes;
    page_["title"] = title;
    page_["pictures"] = draw_pictures(study_, candidates_, illustrate, pictures_budget, notes);
    page_["pictureNotes"] = without_folders(fmt::format("{}", fmt::join(notes, " ")));
    std::ranges::copy(notes, std::back_inserter(report.warnings));
    // Without a `<`, no text of the user's can end the script element that holds the data.
    const std::string data = boost::replace_all_copy(json_text(page_), "<", "\\u003c");
    report.page = boost::replace_first_copy(std::string(page_template), "{{data}}", data);
    return report;
  }

 private:
  void add_metrics() {
    const auto& rows = study_.query().rows;
    Words names = study_.metric_names();
    if (study_.count(rows, Status::converged) > 0) {
      std::vector<double> has_converged;
      std::ranges::transform(study_.ranking_scores(0).statuses, std::back_inserter(has_converged),
                             [](Status status) { return status == Status::converged ? 1 : 0; });
      study_.add_metric({names.emplace_back("converged"), Better::higher},
                        std::move(has_converged));
    }
    for (const std::string& name : names) {
      const Scores& scores = study_.scores(name);
      const Metric& metric = scores.metric;
      // If it says yes or no of each run, what counts is the share of 1.
      const bool is_share =
          metric.better == Better::higher && !metric.split &&
          std::ranges::count(study_.rankings().values, name) == 0 &&
          std::ranges::all_of(rows, [&](std::size_t row) {
            return scores[row] == 0 || scores[row] == 1 || std::isinf(scores[row]);
          });
      metrics_.emplace_back(&scores, is_share);
      page_["metrics"].push_back({{"name", name},
                                  {"isHigherBetter", metric.better == Better::higher},
                                  {"isLoss", metric.role == Metric::Role::loss},
                                  {"isCost", metric.role == Metric::Role::cost},
                                  {"isShare", is_share},
                                  {"onTraining", study_.on_split(metric, Split::train)},
                                  {"heldOut", held_out_metrics(study_, metric)}});
    }
  }

  /// For each metric, the quartiles, the mean and the best.
  [[nodiscard]] Json statistics_of(std::size_t setting) const {
    Json all;
    for (const auto& [scores, is_share] : metrics_) {
      ScoreStatistics of = study_.statistics(*scores, setting);
      if (is_share) {
        const auto values = scores->at(study_.settings()[setting]);
        of.mean = static_cast<double>(std::ranges::count(values, 1.0)) /
                  static_cast<double>(values.size());
      }
      Json& numbers = all.emplace_back();
      for (const double value : {of.q1, of.median, of.q3, of.mean, of.best}) {
        if (!std::isnan(of.median)) {
          numbers.push_back(to_digits(value, 5));
        }
      }
    }
    return all;
  }

  /// Drops the candidates for which there is no room.
  void add_settings() {
    Json& settings = page_["settings"];
    for (std::size_t size = 0; size < settings_budget && settings.size() < candidates_.size();) {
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
      // A list, not an object: there may be thousands.
      settings.push_back({setting, problem, rank, study_.rankings()[setting], runs.size(),
                          ranking_.statistics[setting].failures,
                          std::array{to_digits(low, 5), to_digits(high, 5)}, codes,
                          statistics_of(setting)});
      size += json_text(settings.back()).size();
    }
    if (settings.size() < candidates_.size()) {
      page_["notes"].push_back(fmt::format(
          "This page holds {} of the {} settings: first the best of each value and pair of values, "
          "then the best of the rest. Use `trellis report --where` to see the others.",
          settings.size(), candidates_.size()));
      candidates_.resize(settings.size());
    }
  }

  void add_curves() {
    std::size_t size = 0;
    std::size_t values_read = 0;
    for (const auto& [priority, rank, setting, problem] : candidates_) {
      if (size > curves_budget || values_read > most_trajectory_values) {
        break;
      }
      const auto rows = evenly_spaced(study_.settings()[setting], most_runs_in_a_curve);
      Json& curves = page_["curves"][std::to_string(setting)];
      curves = {{"runs", rows.size()}, {"of", Json::object()}};
      for (const std::string& metric : study_.results().trajectory_names()) {
        if (study_.scores(metric).is_measured(rows) || metric == study_.rankings()[setting]) {
          curves["of"][metric] = thinned(learning_curve(study_, metric, rows));
          values_read += rows.size() * study_.results().epochs().size();
        }
      }
      size += json_text(curves).size();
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

  Study study_;
  Ranking ranking_;
  std::vector<Candidate> candidates_;
  /// Each with whether it is a share.
  std::vector<std::pair<const Scores*, bool>> metrics_;
  /// Per axis, the codes that the page's settings use.
  std::vector<std::set<std::size_t>> axis_values_;
  Json page_;
};

}  // namespace

Report make_report(const Results& results, const Query& query, const Illustrator& illustrate,
                   const std::string& title) {
  return PageData(results, query).finish(illustrate, title);
}

}  // namespace trellis::analysis
