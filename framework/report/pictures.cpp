#include "report/pictures.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "analysis/escape.hpp"
#include "report/digits.hpp"
#include "report/paths.hpp"
#include "sdk/class_names.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_pictures = 36;
/// Each picture splits and scales its run's data again.
constexpr std::size_t most_data_values = 100'000'000;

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
  for (const Series& series : figure.series) {
    made["series"].push_back({{"name", series.name},
                              {"isLine", series.is_line},
                              {"labels", series.labels},
                              {"x", all_to_digits(series.x, 6)},
                              {"y", all_to_digits(series.y, 6)}});
  }
  for (const Raster& raster : figure.rasters) {
    made["rasters"].push_back({{"name", raster.name},
                               {"palette", palettes.at(static_cast<std::size_t>(raster.palette))},
                               {"width", raster.width},
                               {"values", all_to_digits(raster.values, 3)}});
  }
  return made;
}

/// The median run of a setting, if any of its runs is sound, and what the page says of it.
std::optional<std::pair<std::size_t, nlohmann::json>> typical_run(const Study& study,
                                                                  std::size_t setting) {
  const Scores& scores = study.ranking_scores(setting);
  const auto row = scores.median_run(study.settings()[setting]);
  if (!row) {
    return std::nullopt;
  }
  return std::pair(*row, nlohmann::json{{"setting", setting},
                                        {"id", study.results().id(*row)},
                                        {"score", to_digits(scores[*row], 5)}});
}

bool add_within(nlohmann::json& list, const nlohmann::json& item, std::size_t& budget) {
  const std::size_t size = json_text(item).size();
  if (size > budget) {
    return false;
  }
  budget -= size;
  list.push_back(item);
  return true;
}

}  // namespace

nlohmann::json draw_pictures(const Study& study, std::span<const Candidate> candidates,
                             const Illustrator& illustrate, std::size_t budget,
                             std::set<std::string>& notes) {
  auto pictures = nlohmann::json::array();
  std::size_t data_values = 0;
  for (const Candidate& candidate : candidates.first(std::min(candidates.size(), most_pictures))) {
    if (candidate.priority > Priority::best_of_problem_by_choice ||
        data_values > most_data_values) {
      break;
    }
    auto typical = typical_run(study, candidate.setting);
    if (!typical) {
      continue;
    }
    auto& [row, run] = *typical;
    const StoredNetwork network = study.results().network(row);
    Illustration drawn;
    try {
      illustrate(row, network, drawn);
    } catch (const std::exception& error) {
      notes.insert(fmt::format("A picture cannot be drawn: {}", error.what()));
    }
    notes.insert(drawn.warnings.begin(), drawn.warnings.end());
    data_values += drawn.data_values;
    run["data"] = without_folders(drawn.data);
    run["classes"] = class_names(network.schema);
    run["layers"] = run["figures"] = nlohmann::json::array();
    for (const LayerSummary& layer : drawn.layers) {
      run["layers"].push_back(
          {layer.position, layer.depth, layer.call, layer.shape, layer.weights});
    }
    nlohmann::json whole = run;
    std::ranges::transform(drawn.figures, std::back_inserter(whole["figures"]), figure_json);
    if (!add_within(pictures, whole, budget)) {
      add_within(pictures, run, budget);
      if (candidate.priority == Priority::best_of_problem) {
        notes.insert("Some pictures are too large for this page.");
      }
    }
  }
  return pictures;
}

nlohmann::json tensor_pictures(const Study& study, std::span<const Candidate> candidates,
                               const View& view, std::size_t budget) {
  const Results& results = study.results();
  const SettingFilter is_kept(study, view);
  auto pictures = nlohmann::json::array();
  for (const Candidate& candidate : candidates) {
    auto typical =
        is_kept(candidate.setting) ? typical_run(study, candidate.setting) : std::nullopt;
    if (!typical) {
      continue;
    }
    auto& [row, run] = *typical;
    const auto tensors = results.cell(row).tensors.weights_in(results.tensors());
    const auto tensor = std::ranges::find(tensors, view.choice("tensor"), &WeightTensor::name);
    if (tensor == tensors.end() || 2 * tensor->size > budget) {
      continue;
    }
    const std::vector<double> weights = results.weights(row);
    if (weights.size() != numbers_in(tensors)) {
      continue;
    }
    const auto values = std::span(weights).subspan(tensor->offset, tensor->size);
    run["shape"] = tensor->shape;
    run["values"] = all_to_digits({values.begin(), values.end()}, 4);
    if (!add_within(pictures, run, budget) || pictures.size() == most_pictures) {
      break;
    }
  }
  return pictures;
}

}  // namespace trellis::analysis
