#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <trellis/dataset.hpp>
#include <trellis/plugin.hpp>

#include "data/split.hpp"
#include "records/roles.hpp"

namespace trellis {

/// What is known of a dataset once it is read, before any split.
struct DatasetFacts {
  Schema schema;
  /// A hash of the content: equal for equal data, wherever and however its file was saved.
  std::string content_hash;
  /// Values for keys that the user left unset, by full key: `train.loss`, `dataset.test`, ...
  Settings::Values defaults;
  Sampling sampling;
  /// Each value 1 ... count of these keys is a run: `dataset.fold`, `dataset.cv_fold` ...
  std::map<std::string, std::size_t> replicates;
  /// Of two classes, the one with fewer rows; the second if they have equally many.
  std::size_t rarer_class = 1;
};

/// A run's data as the dataset has it, unscaled, and the rows of each split.
struct SplitDataset {
  std::shared_ptr<const Dataset> data;
  SplitRule rule;
  RowPartition partition;
};

struct SeededSettings {
  Settings settings;
  std::uint64_t seed = 0;
};

/// Reads each dataset once, and splits and scales it for runs. Any thread may call it.
///
/// Every method takes a run's whole settings. Bad input is an InputError with its key.
class DataCache {
 public:
  explicit DataCache(const Catalog& catalog);
  ~DataCache();

  /// Needs only the `dataset.*` keys, and `train.loss` if the user gave it: a loss can settle the
  /// task. The defaults and the replicate keys that it returns need not be in `settings` yet.
  [[nodiscard]] std::shared_ptr<const DatasetFacts> facts(const Settings& settings) const;

  /// Checks the split and counts its rows. They depend on the seed only where rows are grouped.
  [[nodiscard]] SplitSizes sizes(const Settings& settings, std::uint64_t run_seed) const;

  /// Whether every run seed gives the same data, so that a pack's lanes can share one copy.
  [[nodiscard]] bool is_same_for_all_seeds(const Settings& settings) const;

  /// One line for the user: rows, features, target, task and split.
  [[nodiscard]] std::string describe(const Settings& settings, std::uint64_t run_seed) const;

  [[nodiscard]] SplitDataset split(const Settings& settings, std::uint64_t run_seed) const;

  /// Whether runs take their inputs from one table, so that a run needs no copy of them as long as
  /// its model reads them through a `BatchLoader`.
  [[nodiscard]] bool shares_inputs(const Settings& settings) const;

  /// Equal data that is in use at the same time is one object. T is float or double.
  /// `takes_tokens` is that of the model's plan. `kept` replaces the scaling that would be fitted.
  template <class T>
  [[nodiscard]] std::shared_ptr<const Data<T>> prepare(const Settings& settings,
                                                       std::uint64_t run_seed,
                                                       bool takes_tokens = false,
                                                       std::optional<InputScaling> kept = {}) const;

  /// Runs that split one large table in different ways are prepared faster together. `prepare` then
  /// finds their data, for as long as the result lives. It leaves all errors to `prepare`.
  template <class T>
  [[nodiscard]] std::vector<std::shared_ptr<void>> prepare_together(
      std::span<const SeededSettings> runs, bool takes_tokens) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trellis
