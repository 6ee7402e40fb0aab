#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "cli/support/job.hpp"
#include "engine/train.hpp"
#include "store/results_writer.hpp"

namespace trellis::cli {

/// `--threads`, for the commands that train.
void declare_threads(options::options_description& description);
/// The threads and the checkpoint interval that were asked for.
Training given_training(const Arguments& arguments);

/// `train`, with progress shown and crashes explained.
void train_in_view(const Plan& plan, std::span<const std::size_t> runs, Training training);

/// The number of runs and the size of their results. Throws an InputError past the limit.
std::string describe_size(const Manifest& manifest, const Plan& plan);
/// A line for each of the first few damaged runs.
std::string describe_damage(const store::ReuseCounts& counts);
/// What is stored already and what is left to do; nothing for a fresh start.
std::string describe_reuse(const store::ReusePlan& reuse);

/// Trains what `results` lacks of the manifest's runs and puts the file in place.
/// Returns its digest.
std::string fill_results(const std::filesystem::path& results, const Manifest& manifest,
                         const Plan& plan, Training training,
                         std::span<const std::filesystem::path> other_files = {});
/// Finishes the file, says which older ones were kept, and returns its digest.
std::string finish_results(store::ResultsWriter& writer);

}  // namespace trellis::cli
