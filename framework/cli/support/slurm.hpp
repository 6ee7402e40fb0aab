#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace trellis::cli {

/// Runs `sbatch` with these words, through no shell, and returns the job's number.
std::string sbatch(std::vector<std::string> words);

/// The option that sends a job's output to `folder`, in a file named by Slurm's `pattern`.
std::string log_option(const std::filesystem::path& folder, const std::string& pattern);

}  // namespace trellis::cli
