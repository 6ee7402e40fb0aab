#pragma once

#include <cstdint>
#include <optional>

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
  std::size_t cv = 0;
  /// From 0.
  std::size_t cv_fold = 0;
  /// With `cv`, it stands for every run's seed in generating the data and in choosing test rows.
  std::uint64_t test_seed = 0;
  /// Whether the validation rows are trained on too.
  bool refits = false;
  bool is_in_time_order = false;
  std::size_t history = 0;
  std::size_t horizon = 1;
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
  /// Whether each split is a stretch of neighbouring rows.
  [[nodiscard]] bool keeps_order(const Dataset& data) const {
    return is_in_time_order || !data.windows.empty() || data.overlapping_rows;
  }
  [[nodiscard]] bool shuffles(const Dataset& data) const;
  /// How many of `rows` training rows `train_size` keeps. Throws if they are too few for it.
  [[nodiscard]] std::size_t limited_training(std::size_t rows) const;
  auto operator<=>(const SplitRule&) const = default;
};

std::size_t share_of(double fraction, std::size_t rows);
/// Throws unless some of `rows` are left to train on.
void require_training_rows(std::size_t rows, std::size_t validation, std::size_t test);

/// Whether the key `name` of a dataset only says how its rows are split, so that datasets which
/// differ in it are read once.
bool is_split_key(const DatasetPlugin& plugin, const Settings& settings, std::string_view name);
/// The view of the `dataset` section, without the keys to which the plugin gives its own meaning.
Settings split_settings(const DatasetPlugin& plugin, const Settings& settings);

}  // namespace trellis
