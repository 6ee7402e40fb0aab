#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "check/contract.hpp"
#include "engine/train.hpp"

namespace trellis::check {

inline constexpr std::array<std::string_view, 2> precisions{"float64", "float32"};

/// An experiment that is ready to train, in memory.
struct Trial {
  Trial(const std::filesystem::path& file, Words overrides, const Registry& registry)
      : data(registry),
        grid(expand(read_experiment(file, std::move(overrides)), registry, data)),
        plan(grid, registry, data) {}

  /// On one thread, so that the runs share packs. With no `runs` it trains all, in order.
  [[nodiscard]] std::vector<Record> train(std::vector<std::size_t> runs = {},
                                          Training training = {}) const;

  DataCache data;
  Grid grid;
  Plan plan;
};

/// Enough runs to fill the widest pack, in one precision, and how they ended when first trained.
struct FullPack {
  std::string_view precision;
  std::unique_ptr<const Trial> trial;
  std::vector<Record> records;
};

/// A shipped experiment in which the candidate takes the place of a built-in plugin.
class TestBench {
 public:
  /// Throws an InputError if the candidate does not fit. A plugin that is called needs its
  /// `call`.
  TestBench(std::filesystem::path file, const Candidate& candidate, const Registry& registry,
            const std::string& call = "");

  [[nodiscard]] const Candidate& candidate() const { return *candidate_; }
  [[nodiscard]] const Registry& registry() const { return *registry_; }
  [[nodiscard]] std::string name() const { return file_.stem().string(); }
  /// The key that chooses the candidate.
  [[nodiscard]] const std::string& key() const { return key_; }
  /// Its value: the candidate's name, or its call.
  [[nodiscard]] const std::string& choice() const { return choice_; }
  [[nodiscard]] const std::string& rival() const { return rival_; }

  [[nodiscard]] std::unique_ptr<const Trial> trial(const Words& overrides = {}) const;
  /// Overrides that give each real parameter of the candidate two values, so that lanes differ.
  [[nodiscard]] const Words& variation() const { return variation_; }
  /// In float64 and in float32, with that variation among their runs.
  [[nodiscard]] const std::vector<FullPack>& full_packs() const;
  /// The same experiment with the rival.
  [[nodiscard]] std::unique_ptr<const Trial> rival_trial(const Words& overrides) const;
  /// An override for about `seconds` of `runs` runs and at most `most` epochs, if epochs can be
  /// set.
  [[nodiscard]] Words epochs_for(double seconds, double runs, double most) const;

 private:
  void vary(const Settings& settings);
  void vary_call(const Parameter& list);
  /// Whether the override `axis` is accepted, and gives more than one cell.
  [[nodiscard]] bool varies(const std::string& axis) const;

  std::filesystem::path file_;
  const Candidate* candidate_;
  const Registry* registry_;
  std::string key_;
  std::string choice_;
  std::string rival_;
  Words variation_;
  /// Estimated nanoseconds; 0 if the method has no `train.epochs`.
  double epoch_cost_ = 0;
  mutable std::vector<FullPack> full_packs_;
};

/// The experiments in `share/trellis/FOLDER`, by name.
std::vector<std::filesystem::path> shipped_experiments(const std::string& folder);

}  // namespace trellis::check
