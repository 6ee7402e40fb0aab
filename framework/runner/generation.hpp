#pragma once

#include <optional>

#include "runner/prediction.hpp"

namespace trellis::runner {

struct TextRequest {
  std::size_t characters = 0;
  std::uint64_t seed = 1;
  /// Probabilities are raised to the power 1 / temperature; 0 takes the likeliest character.
  double temperature = 1;
  /// The text to continue. Without one, it continues a line's end, or else a space.
  std::optional<NewFile> prompt;
};

/// Draws each next character from the mean of the panel's probabilities, given as many of the
/// characters before it as the networks were trained on. The prompt is not part of the result.
std::string generate_text(const Results& results, const Panel& panel, const Registry& registry,
                          const TextRequest& request);

}  // namespace trellis::runner
