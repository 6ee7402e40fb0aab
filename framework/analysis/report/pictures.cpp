#include "analysis/report/pictures.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "analysis/prediction.hpp"
#include "analysis/report/json.hpp"
#include "engine/network.hpp"
#include "sdk/class_names.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_pictures = 36;
/// Each picture splits and scales its run's data again.
constexpr std::size_t most_data_values = 100'000'000;

std::string series_json(const Series& series) {
  return json::object({{"name", json_text(series.name)},
                       {"isLine", json::flag(series.is_line)},
                       {"x", json::numbers(series.x, 6)},
                       {"y", json::numbers(series.y, 6)}});
}

std::string raster_json(const Raster& raster) {
  constexpr std::array palettes{"ink", "classes", "heat"};
  return json::object(
      {{"name", json_text(raster.name)},
       {"palette", json_text(palettes.at(static_cast<std::size_t>(raster.palette)))},
       {"width", std::to_string(raster.width)},
       {"values", json::numbers(raster.values, 3)}});
}

std::string figure_json(const Figure& figure) {
  return json::object({{"title", json_text(figure.title)},
                       {"xLabel", json_text(figure.x_label)},
                       {"yLabel", json_text(figure.y_label)},
                       {"series", json::array(figure.series, series_json)},
                       {"rasters", json::array(figure.rasters, raster_json)},
                       {"limits", json::numbers(figure.limits, 6)},
                       {"columns", std::to_string(figure.columns)},
                       {"isMap", json::flag(figure.is_map)}});
}

}  // namespace

Pictures draw_pictures(const Study& study, ScoreBook& book, std::span<const Candidate> candidates,
                       const Registry& registry, std::size_t budget) {
  const Results& results = study.results();
  const DataCache data(registry);
  Pictures pictures;
  std::set<std::string> notes;
  std::size_t data_values = 0;
  for (const Candidate& candidate : candidates.first(std::min(candidates.size(), most_pictures))) {
    if (candidate.merit > Merit::best_of_value || data_values > most_data_values) {
      break;
    }
    const Scores& scores = book[study.rankings()[candidate.setting]];
    const auto row = typical_run(study.settings()[candidate.setting], scores);
    if (!row) {
      continue;
    }
    const StoredNetwork network = results.network(*row);
    try {
      if (data.facts(network.settings)->content_hash != results.data_hash(*row)) {
        throw InputError("its data has changed since the run");
      }
      const SplitSizes sizes = data.sizes(network.settings, network.seed);
      data_values += network.schema.inputs * std::reduce(sizes.rows.begin(), sizes.rows.end());
      const std::string run =
          json::object({{"setting", std::to_string(candidate.setting)},
                        {"id", json_text(results.id(*row))},
                        {"classes", json::array(class_names(network.schema), json_text)},
                        {"score", json::number(scores[*row])},
                        {"figures", json::array(figures(network, registry, data), figure_json)}});
      if (run.size() <= budget) {
        budget -= run.size();
        pictures.runs.push_back(run);
      } else if (candidate.merit == Merit::best_of_problem) {
        notes.insert("Some pictures are too large for this page.");
      }
      const auto changes = changed_plugins(results, network.settings, registry);
      notes.insert(changes.begin(), changes.end());
    } catch (const std::exception& error) {
      notes.insert(fmt::format("A picture cannot be drawn: {}", error.what()));
    }
  }
  pictures.notes.assign(notes.begin(), notes.end());
  return pictures;
}

}  // namespace trellis::analysis
