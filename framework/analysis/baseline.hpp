#pragma once

#include <optional>
#include <string>

#include "analysis/study.hpp"

// What a forecast must beat: repeating the last value that is known.
namespace trellis::analysis {

struct LastValue {
  /// `rmse` or `accuracy`.
  std::string quantity;
  /// The test rows, or without them the validation rows, or else the training rows.
  Split split = Split::test;
  /// The median over the folds.
  double score = no_value;
};

/// Whether any run has a `dataset.history`.
bool has_forecasts(const Results& results);
/// On the rows of this setting's runs; nothing unless they forecast.
std::optional<LastValue> last_value(const Study& study, std::size_t setting);
/// For each of the first few problems that forecast, a sentence that sets its best setting beside
/// that.
Words last_value_notes(const Study& study);

}  // namespace trellis::analysis
