#include "report/pictures.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "analysis/escape.hpp"
#include "sdk/class_names.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_pictures = 36;
/// Each picture splits and scales its run's data again.
constexpr std::size_t most_data_values = 100'000'000;

std::vector<double> all_to_digits(std::vector<double> values, int digits) {
  std::ranges::transform(values, values.begin(), [=](double it) { return to_digits(it, digits); });
  return values;
}

nlohmann::json figure_json(const Figure& figure) {
  constexpr std::array palettes{"ink", "classes", "heat"};
  nlohmann::json made{{"title", figure.title},
                      {"xLabel", figure.x_label},
                      {"yLabel", figure.y_label},
                      {"series", nlohmann::json::array()},
                      {"rasters", nlohmann::json::array()},
                      {"limits", all_to_digits(figure.limits, 6)},
                      {"columns", figure.columns},
                      {"isMap", figure.is_map}};
  for (const auto& [name, is_line, x, y, labels] : figure.series) {
    made["series"].push_back({{"name", name},
                              {"isLine", is_line},
                              {"labels", labels},
                              {"x", all_to_digits(x, 6)},
                              {"y", all_to_digits(y, 6)}});
  }
  for (const Raster& raster : figure.rasters) {
    made["rasters"].push_back({{"name", raster.name},
                               {"palette", palettes.at(static_cast<std::size_t>(raster.palette))},
                               {"width", raster.width},
                               {"values", all_to_digits(raster.values, 3)}});
  }
  return made;
}

}  // namespace

double to_digits(double value, int digits) {
  std::array<char, 32> text;
  const auto end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, digits - 1);
  std::from_chars(text.begin(), end.ptr, value);
  return value;
}

nlohmann::json draw_pictures(const Study& study, std::span<const Candidate> candidates,
                             const Illustrator& illustrate, std::size_t budget,
                             std::set<std::string>& notes) {
  const Results& results = study.results();
  auto pictures = nlohmann::json::array();
  std::size_t data_values = 0;
  for (const Candidate& candidate : candidates.first(std::min(candidates.size(), most_pictures))) {
    if (candidate.priority > Priority::best_of_value || data_values > most_data_values) {
      break;
    }
    const Scores& scores = study.ranking_scores(candidate.setting);
    const auto row = scores.median_run(study.settings()[candidate.setting]);
    if (!row) {
      continue;
    }
    const StoredNetwork network = results.network(*row);
    try {
      const Illustration drawn = illustrate(*row, network);
      data_values += drawn.data_values;
      nlohmann::json run{{"setting", candidate.setting},
                         {"id", results.id(*row)},
                         {"classes", class_names(network.schema)},
                         {"score", to_digits(scores[*row], 5)},
                         {"figures", nlohmann::json::array()}};
      std::ranges::transform(drawn.figures, std::back_inserter(run["figures"]), figure_json);
      if (const std::size_t size = json_text(run).size(); size <= budget) {
        budget -= size;
        pictures.push_back(std::move(run));
      } else if (candidate.priority == Priority::best_of_problem) {
        notes.insert("Some pictures are too large for this page.");
      }
      notes.insert(drawn.warnings.begin(), drawn.warnings.end());
    } catch (const std::exception& error) {
      notes.insert(fmt::format("A picture cannot be drawn: {}", error.what()));
    }
  }
  return pictures;
}

}  // namespace trellis::analysis
