#include "analysis/report/report.hpp"

#include <algorithm>
#include <set>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "analysis/replicates.hpp"
#include "analysis/report/json.hpp"
#include "analysis/report/paths.hpp"
#include "analysis/report/pictures.hpp"
#include "analysis/trajectories.hpp"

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

/// About 70 points, which serve a linear and a logarithmic axis of epochs alike.
std::vector<CurvePoint> thinned(const std::vector<CurvePoint>& curve) {
  std::vector<CurvePoint> kept;
  for (const CurvePoint& point : curve) {
    if (kept.empty() || &point == &curve.back() ||
        point.epoch - kept.back().epoch >=
            std::min(kept.back().epoch / 5, curve.back().epoch / 50)) {
      kept.push_back(point);
    }
  }
  return kept;
}

/// Spells the data that the page's scripts draw.
class PageData {
 public:
  PageData(const Results& results, const Question& question)
      : study_(results, question),
        book_(study_),
        ranking_(study_, book_),
        candidates_(shortlist(study_, ranking_)),
        metrics_(metric_names(results)),
        axis_values_(study_.axes().size()),
        notes_(ranking_notes(study_, !question.metric.empty())),
        rows_(question.rows),
        replicates_(results) {
    std::erase_if(candidates_, [&](const Candidate& candidate) {
      return std::isnan(ranking_.spreads[candidate.setting].median);
    });
    if (candidates_.empty()) {
      throw InputError(fmt::format("none of these runs measures {}", question.metric));
    }
    if (count_status(study_, rows_, Status::converged) > 0) {
      std::vector<double> has_converged(results.rows());
      for (const std::size_t row : rows_) {
        has_converged[row] = study_.status(row) == Status::converged ? 1 : 0;
      }
      metrics_.emplace_back("converged");
      book_.add({metrics_.back(), Better::higher}, std::move(has_converged));
    }
    for (const std::string& metric : metrics_) {
      if (is_share(metric)) {
        shares_.insert(metric);
      }
    }
  }

  std::string spell(const Registry& registry, const std::string& title) {
    const Results& results = study_.results();
    const std::string settings = spell_settings();
    const std::string curves = spell_curves();
    pictures_ = draw_pictures(study_, book_, candidates_, registry, pictures_budget);
    json::Fields statuses;
    for (std::size_t status = 0; status < status_names.size(); ++status) {
      statuses.emplace_back(status_names[status], std::to_string(count_status(
                                                      study_, rows_, static_cast<Status>(status))));
    }
    json::Fields provenance;
    auto attributes = results.attributes();
    attributes.erase("working_directory");
    attributes["experiment_file"] = std::filesystem::path(attributes["experiment_file"]).filename();
    for (const auto& [name, text] : attributes) {
      const bool is_cut = text.size() > longest_attribute;
      provenance.emplace_back(name, json_text(without_folders(text.substr(0, longest_attribute)) +
                                              (is_cut ? " ..." : "")));
    }
    return json::object({{"title", json_text(title)},
                         {"runs", std::to_string(rows_.size())},
                         {"settingCount", std::to_string(study_.settings().size())},
                         {"statuses", json::object(statuses)},
                         {"warnings", json::array(partial_notice(results), json_text)},
                         {"notes", json::array(notes_, json_text)},
                         {"axes", spell_axes()},
                         {"metrics", spell_metrics()},
                         {"ownMetric", json_text(own_metric(study_, book_))},
                         {"settings", settings},
                         {"curves", curves},
                         {"pictures", json::array(pictures_.runs)},
                         {"pictureNotes", json::array(pictures_.notes,
                                                      [](const std::string& note) {
                                                        return json_text(without_folders(note));
                                                      })},
                         {"provenance", json::object(provenance)}});
  }

  [[nodiscard]] const std::vector<std::string>& picture_notes() const { return pictures_.notes; }

 private:
  /// Whether the metric says yes or no of each run, so that what counts is the share of 1.
  bool is_share(const std::string& metric) {
    const Scores& scores = book_[metric];
    return scores.metric().better == Better::higher && on_split(metric, Split::test).empty() &&
           std::count(study_.rankings().values.begin(), study_.rankings().values.end(), metric) ==
               0 &&
           std::all_of(rows_.begin(), rows_.end(), [&](std::size_t row) {
             return scores[row] == 0 || scores[row] == 1 || std::isinf(scores[row]);
           });
  }

  /// The quartiles, the mean and the best.
  std::string spell_spread(std::size_t setting, const std::string& metric) {
    Spread spread = book_[metric].spread_of_setting(setting);
    if (shares_.contains(metric)) {
      const auto values = book_[metric].at(study_.settings()[setting]);
      spread.mean = static_cast<double>(std::count(values.begin(), values.end(), 1.0)) /
                    static_cast<double>(values.size());
    }
    return std::isnan(spread.median)
               ? "null"
               : json::numbers({spread.q1, spread.median, spread.q3, spread.mean, spread.best});
  }

  std::string spell_setting(const Candidate& candidate) {
    const std::size_t setting = candidate.setting;
    const std::string& ranked_by = study_.rankings()[setting];
    auto values = book_[ranked_by].at(study_.settings()[setting]);
    std::sort(values.begin(), values.end());
    const Interval interval =
        replicates_.median_interval(values, study_.settings()[setting], split_of(ranked_by));
    // A list, not an object: there may be thousands.
    return json::array(
        {std::to_string(setting), std::to_string(study_.problem_of(setting)),
         std::to_string(candidate.rank), json_text(ranked_by), std::to_string(values.size()),
         std::to_string(ranking_.spreads[setting].failures),
         json::numbers({interval.low, interval.high}),
         json::array(study_.axes(),
                     [&](const Axis& axis) { return std::to_string(axis.codes[setting]); }),
         json::array(metrics_, [&](const auto& metric) { return spell_spread(setting, metric); })});
  }

  /// Drops the candidates for which there is no room.
  std::string spell_settings() {
    std::vector<std::string> settings;
    for (std::size_t size = 0; size < settings_budget && settings.size() < candidates_.size();) {
      const Candidate& candidate = candidates_[settings.size()];
      size += settings.emplace_back(spell_setting(candidate)).size();
      for (std::size_t index = 0; index < axis_values_.size(); ++index) {
        const Axis& axis = study_.axes()[index];
        if (axis_values_[index].insert(axis.codes[candidate.setting]).second) {
          size += json_text(axis[candidate.setting]).size() + sizeof("\"1000000\":,");
        }
      }
    }
    if (settings.size() < candidates_.size()) {
      notes_.push_back(fmt::format(
          "This page holds {} of the {} settings: first the best of each value and pair of values, "
          "then the best of the rest. `trellis report --where` looks closer.",
          settings.size(), candidates_.size()));
      candidates_.resize(settings.size());
    }
    return json::array(settings);
  }

  std::string spell_curves() {
    const Results& results = study_.results();
    json::Fields curves;
    std::size_t size = 0;
    std::size_t values_read = 0;
    for (const Candidate& candidate : candidates_) {
      if (size > curves_budget || values_read > most_trajectory_values) {
        break;
      }
      const auto rows = evenly_spaced(study_.settings()[candidate.setting], most_runs_in_a_curve);
      json::Fields of_metric;
      for (const std::string& metric : results.trajectory_names()) {
        if (book_[metric].is_measured(rows) || metric == study_.rankings()[candidate.setting]) {
          const auto curve = thinned(learning_curve(study_, book_, metric, rows));
          of_metric.emplace_back(metric, json::array(curve, [](const CurvePoint& point) {
                                   return fmt::format(
                                       "[{},{},{},{}]", point.epoch, json::number(point.q1, 3),
                                       json::number(point.median, 4), json::number(point.q3, 3));
                                 }));
          values_read += rows.size() * results.epochs().size();
        }
      }
      size += curves
                  .emplace_back(std::to_string(candidate.setting),
                                json::object({{"runs", std::to_string(rows.size())},
                                              {"of", json::object(of_metric)}}))
                  .second.size();
    }
    return json::object(curves);
  }

  [[nodiscard]] std::string spell_axes() const {
    return json::array(indices(axis_values_.size()), [&](std::size_t index) {
      const Axis& axis = study_.axes()[index];
      // A pool is named by its ends.
      auto codes = axis_values_[index];
      const std::size_t pool = pool_size(axis);
      const std::size_t applying = axis.values.size() - (axis.values.back().empty() ? 1 : 0);
      for (std::size_t first = 0; first < applying; first += pool) {
        codes.insert(first);
        codes.insert(std::min(first + pool, applying) - 1);
      }
      const std::string folder = common_folder(axis.values);
      json::Fields values;
      for (const std::size_t code : codes) {
        values.emplace_back(
            std::to_string(code),
            json_text(without_folders(boost::erase_all_copy(axis.values[code], folder))));
      }
      return json::object({{"key", json_text(axis.key)},
                           {"values", json::object(values)},
                           {"poolSize", std::to_string(pool)},
                           {"isChoice", json::flag(is_choice_key(axis.key))},
                           {"isOfProblem", json::flag(axis.is_of_problem)},
                           {"isImplied", json::flag(axis.is_implied)}});
    });
  }

  std::string spell_metrics() {
    return json::array(metrics_, [&](const std::string& name) {
      return json::object(
          {{"name", json_text(name)},
           {"isHigherBetter", json::flag(book_[name].metric().better == Better::higher)},
           {"isShare", json::flag(shares_.contains(name))},
           {"heldOut", json::array(held_out_metrics(study_.results(), name), json_text)}});
    });
  }

  Study study_;
  ScoreBook book_;
  Ranking ranking_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> metrics_;
  std::set<std::string> shares_;
  /// Per axis, the codes that the page's settings use.
  std::vector<std::set<std::size_t>> axis_values_;
  std::vector<std::string> notes_;
  std::span<const std::size_t> rows_;
  Replicates replicates_;
  Pictures pictures_;
};

}  // namespace

Report make_report(const Results& results, const Question& question, const Registry& registry,
                   const std::string& title) {
  PageData page(results, question);
  // Without a `<`, no text of the user's can end the script element that holds the data.
  const std::string data = boost::replace_all_copy(page.spell(registry, title), "<", "\\u003c");
  Report report{boost::replace_first_copy(std::string(page_template), "{{data}}", data),
                partial_notice(results)};
  std::ranges::copy(page.picture_notes(), std::back_inserter(report.warnings));
  return report;
}

}  // namespace trellis::analysis
