#pragma once

#include <set>

#include <nlohmann/json.hpp>

#include <trellis/figure.hpp>

#include "report/shortlist.hpp"

namespace trellis::analysis {

/// What a model draws of one run.
struct Illustration {
  std::vector<Figure> figures;
  Words warnings;
  /// The numbers that were split and scaled again for it.
  std::size_t data_values = 0;
};
using Illustrator = std::function<Illustration(std::size_t row, const StoredNetwork&)>;

/// Rounded, to keep the page small. The library writes null for what is not finite.
double to_digits(double value, int digits);

/// What the models draw of the median run of the leading settings, in at most `budget` bytes. Adds
/// to `notes` why some pictures are missing, or may mislead.
nlohmann::json draw_pictures(const Study& study, std::span<const Candidate> candidates,
                             const Illustrator& illustrate, std::size_t budget,
                             std::set<std::string>& notes);

}  // namespace trellis::analysis
