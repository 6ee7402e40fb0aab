#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>

#include <trellis/parameter.hpp>

namespace trellis::runner {

/// Slurm's commands, run through no shell, with the options that the user gave for `sbatch`.
class Slurm {
 public:
  /// An `--array` among `options` is taken out. It may only name all `tasks` and limit how many run
  /// at once; any other is an InputError.
  Slurm(std::span<const std::string> options, std::size_t tasks);

  /// The limit that the user's `--array` gave.
  [[nodiscard]] std::optional<std::size_t> tasks_at_once() const { return tasks_at_once_; }
  /// The most tasks that the cluster allows in one job array.
  [[nodiscard]] std::size_t largest_array() const;
  /// The numbers of the waiting and running jobs whose script is in `folder`.
  [[nodiscard]] std::set<std::string> jobs_of(const std::filesystem::path& folder) const;
  /// Gives `sbatch` the user's options between `defaults` and `rest`. Returns the job's number.
  [[nodiscard]] std::string submit(const Words& defaults, const Words& rest) const;

 private:
  [[nodiscard]] std::string ask(Words command) const;

  Words options_;
  std::optional<std::size_t> tasks_at_once_;
  std::string clusters_;
};

/// The option that sends a job's output to `folder`, in a file named by Slurm's `pattern`.
std::string log_option(const std::filesystem::path& folder, const std::string& pattern);

}  // namespace trellis::runner
