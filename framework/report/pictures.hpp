#pragma once

#include <set>

#include <nlohmann/json.hpp>

#include <trellis/interface/model.hpp>

#include "report/shortlist.hpp"
#include "report/view.hpp"

namespace trellis::analysis {

/// What a model tells and draws of one run.
struct Illustration {
  std::vector<LayerSummary> layers;
  /// A line on its data.
  std::string data;
  std::vector<Figure> figures;
  Words warnings;
  /// The numbers that were split and scaled again for it.
  std::size_t data_values = 0;
};
/// If it throws, what it has filled in is still shown.
using Illustrator = std::function<void(std::size_t row, StoredNetwork, Illustration&)>;

/// What the models draw of the median run of the leading settings, in at most `budget` bytes. Adds
/// to `notes` why some pictures are missing, or may mislead.
nlohmann::json draw_pictures(const Study& study, std::span<const Candidate> candidates,
                             const Illustrator& illustrate, std::size_t budget,
                             std::set<std::string>& notes);

/// The tensor that `view` names, of the median run of the leading settings that pass its filters,
/// in at most `budget` bytes.
nlohmann::json tensor_pictures(const Study& study, std::span<const Candidate> candidates,
                               const View& view, std::size_t budget);

}  // namespace trellis::analysis
