#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <trellis/dataset.hpp>

#include "data/input_scaling.hpp"

namespace trellis {

enum class Scale { none, standard, minmax };

/// The split keys of a run. A count of 0 means that its key is not set.
struct SplitRule {
  double validation = 0;
  double test = 0;
  std::size_t folds = 0;
  /// The fold or the window, from 0.
  std::size_t replicate = 0;
  std::size_t train_size = 0;
  double label_noise = 0;
  Scale scale = Scale::none;
  /// The classes that have rows, and how many of them have only one.
  std::size_t classes = 1;
  std::size_t lone_classes = 0;
  /// Whether the model takes the inputs as tokens, so that `scale` leaves them alone.
  bool holds_tokens = false;
  /// That of the run that this one continues. If that filled no inputs, this one still may.
  std::optional<InputScaling> kept_scaling;

  /// `settings` is the view of the `dataset` section. Throws for keys that do not fit `data`.
  static SplitRule from(const Settings& settings, const Dataset& data);

  [[nodiscard]] bool replaces_test_set() const { return test > 0 || folds > 0; }
  [[nodiscard]] bool shuffles(const Dataset& data) const;
  auto operator<=>(const SplitRule&) const = default;
};

/// Row numbers per split, ascending.
struct Partition {
  std::array<std::vector<std::uint32_t>, 3> rows;
  /// Whether the test rows are those of `Dataset::test`.
  bool has_own_test = false;
};

Partition partition(const Dataset& data, const SplitRule& rule, std::uint64_t seed);
/// The sizes of `partition`, without its work unless rows are grouped or a class is rare.
SplitSizes count_rows(const Dataset& data, const SplitRule& rule, std::uint64_t seed);

}  // namespace trellis
