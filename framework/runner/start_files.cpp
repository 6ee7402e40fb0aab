#include "runner/start_files.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/ranking.hpp"
#include "engine/network.hpp"
#include "records/coverage.hpp"

namespace trellis::runner {
namespace {

/// The best setting of one results file.
class StartFile {
 public:
  explicit StartFile(const std::string& path) : results_(path, Results::Parts::ignored) {
    const analysis::Query query{.rows = analysis::indices(results_.rows())};
    if (query.rows.empty()) {
      throw InputError("it holds no run");
    }
    const analysis::Study study(results_, query);
    if (const std::size_t datasets = study.problems_across_folds().size(); datasets > 1) {
      throw InputError(fmt::format(
          "it holds {} datasets or losses, each with its own best setting; run its experiment with "
          "one of them and with `--reuse` into a new file, and start from that",
          datasets));
    }
    // In nested cross-validation, each outer fold has a best setting of its own.
    const analysis::Ranking ranking(study);
    setting_ = ranking.order.size() == 1 ? study.describe(ranking.order[0].front(), false) : "";
    for (const auto& best_first : ranking.order) {
      for (const std::size_t row : study.settings()[best_first.front()]) {
        rows_of_seed_.emplace(results_.seed(row), row);
      }
    }
    for (const std::string& key : results_.parameter_keys()) {
      if (key != "seed" && is_replicate(results_.role(key))) {
        replicates_.push_back(results_.parameter(key));
      }
    }
  }

  std::shared_ptr<const TrainedRuns> runs_for(const Settings& settings,
                                              std::span<const std::uint64_t> seeds,
                                              const Registry& registry) {
    Words replicate;
    for (const KeyColumn& column : replicates_) {
      replicate.push_back(settings.has(column.key) ? settings.text(column.key) : "");
    }
    auto& known = known_[replicate];
    if (!known) {
      TrainedRuns trained{.origin = origin()};
      for (const std::uint64_t seed : seeds) {
        add_run(row_of(seed, replicate), trained, registry);
      }
      known = std::make_shared<const TrainedRuns>(std::move(trained));
    }
    return known;
  }

 private:
  [[nodiscard]] std::string origin() const {
    const bool is_partial = results_.rows() < results_.planned_runs();
    return results_.path().filename().string() +
           (setting_.empty() ? "" : fmt::format(" (best setting: {})", setting_)) +
           (is_partial ? ", which holds only part of its grid" : "");
  }

  /// `replicate` has a value for each of `replicates_`, empty where the new run has none.
  [[nodiscard]] std::size_t row_of(std::uint64_t seed, const Words& replicate) const {
    std::vector<std::size_t> rows;
    for (auto [each, end] = rows_of_seed_.equal_range(seed); each != end; ++each) {
      rows.push_back(each->second);
    }
    std::string wanted = fmt::format("seed {}", seed);
    for (std::size_t index = 0; index < replicates_.size(); ++index) {
      const KeyColumn& column = replicates_[index];
      const std::string& value = replicate[index];
      if (!value.empty()) {
        wanted += fmt::format(" and {} = {}", column.key, value);
        std::erase_if(rows, [&](auto row) { return !column[row].empty() && column[row] != value; });
      } else if (std::ranges::any_of(rows,
                                     [&](auto row) { return column[row] != column[rows[0]]; })) {
        throw InputError(fmt::format(
            "it has a run with seed {} for each {}, and this experiment has no {} to choose by",
            seed, column.key, column.key));
      }
    }
    const std::string setting = setting_.empty() ? "it" : "its best setting (" + setting_ + ")";
    if (rows.empty()) {
      throw InputError(fmt::format("{} has no run with {}", setting, wanted));
    }
    if (const Status status = results_.status(rows[0]); analysis::is_failure(status)) {
      throw InputError(fmt::format("{} has no trained weights for {}: that run {}", setting, wanted,
                                   status_names[static_cast<std::size_t>(status)]));
    }
    return rows[0];
  }

  void add_run(std::size_t row, TrainedRuns& trained, const Registry& registry) const {
    Record record;
    results_.read(row, record);
    if (trained.runs.empty()) {
      describe_network(row, trained, registry);
    }
    if (record.weights.size() != numbers_in(trained.tensors)) {
      throw InputError(fmt::format("the weights of run {} do not fit its model", results_.id(row)));
    }
    std::erase_if(record.outputs, [](const Output& each) { return each.name == weight_history; });
    trained.runs.push_back({std::move(record.weights), std::move(record.outputs)});
  }

  void describe_network(std::size_t row, TrainedRuns& trained, const Registry& registry) const {
    const StoredNetwork network = results_.network(row);
    trained.schema = network.schema;
    const TensorRows rows = results_.cell(row).tensors;
    const auto weights = rows.weights_in(results_.tensors());
    const auto state = rows.state_in(results_.tensors());
    trained.tensors.assign(weights.begin(), weights.end());
    trained.state_tensors.assign(state.begin(), state.end());
    if (weights.empty()) {  // format 1 names no tensors
      trained.tensors = stored_plan(network, registry).tensors;
    }
  }

  Results results_;
  /// The keys that tell it from the file's other settings.
  std::string setting_;
  std::multimap<std::uint64_t, std::size_t> rows_of_seed_;
  /// The replicate keys besides the seed.
  std::vector<KeyColumn> replicates_;
  std::map<Words, std::shared_ptr<const TrainedRuns>> known_;
};

}  // namespace

StartSource start_files(const Registry& registry) {
  return [&registry, files = std::make_shared<std::map<std::string, StartFile>>()](
             const Settings& settings, std::span<const std::uint64_t> seeds) {
    const std::string& path = settings.text(start_key);
    try {
      return files->try_emplace(path, path).first->second.runs_for(settings, seeds, registry);
    } catch (const InputError& error) {
      throw InputError(start_key, error.what());
    }
  };
}

}  // namespace trellis::runner
