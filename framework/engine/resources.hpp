#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>

namespace trellis {

/// What a container or a cluster's job is allowed.
struct CgroupLimits {
  double bytes = std::numeric_limits<double>::infinity();
  double cpus = std::numeric_limits<double>::infinity();
};

/// The tightest limits of a process's cgroups, version 1 or 2, and of their ancestors.
CgroupLimits cgroup_limits(const std::filesystem::path& process = "/proc/self");

/// The memory that this process may use, in bytes.
double memory_limit();
/// The number of threads that this process can keep busy.
std::size_t usable_cores();
/// An option of 0 threads stands for every core.
inline std::size_t thread_count(std::size_t option) { return option > 0 ? option : usable_cores(); }

/// The CPU time that other threads have spent on parts of this thread's work.
inline constinit thread_local double delegated_seconds = 0;
/// The CPU time of this thread's work so far, wherever it was done.
double cpu_seconds();

}  // namespace trellis
