#include "engine/resources.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>

#include <oneapi/tbb/info.h>

namespace trellis {
namespace {

namespace fs = std::filesystem;

/// The kernel writes a space or a backslash in a mount's path as `\040` or `\134`.
fs::path unescaped(std::string path) {
  for (auto at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1)) {
    path.replace(at, 4, 1, static_cast<char>(std::stoi(path.substr(at + 1, 3), nullptr, 8)));
  }
  return path;
}

/// Where there is no limit, a file is absent or holds `max` or -1.
void tighten(CgroupLimits& limits, const fs::path& group) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(group / name) >> bytes) {
      limits.bytes = std::min(limits.bytes, bytes);
    }
  }
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (quota > 0 && period > 0) {
    limits.cpus = std::min(limits.cpus, quota / period);
  }
}

bool has_option(const std::string& options, const std::string& option) {
  return (',' + options + ',').find(',' + option + ',') != std::string::npos;
}

/// The process's group in the hierarchy that is mounted with `options`. Its lines are
/// `NUMBER:CONTROLLERS:GROUP`, and that of version 2 names no controllers.
fs::path own_group(const fs::path& process, const std::string& options) {
  std::ifstream lines(process / "cgroup");
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (has_option(options, controllers)) {
      return group;
    }
  }
  return {};
}

const CgroupLimits& own_limits() {
  static const CgroupLimits limits = cgroup_limits();
  return limits;
}

}  // namespace

CgroupLimits cgroup_limits(const fs::path& process) {
  CgroupLimits limits;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line, skipped, root, place, type, options; std::getline(mounts, line);) {
    std::istringstream(line) >> skipped >> skipped >> skipped >> root >> place;
    std::istringstream(line.substr(line.find(" - ") + 3)) >> type >> skipped >> options;
    // Version 1 has a hierarchy for each of a dozen controllers.
    if (type != "cgroup2" &&
        !(type == "cgroup" && (has_option(options, "cpu") || has_option(options, "memory")))) {
      continue;
    }
    // A container's mount shows only the groups from `root` down.
    const fs::path below =
        own_group(process, type == "cgroup2" ? "" : options).lexically_relative(unescaped(root));
    if (below.empty() || *below.begin() == "..") {
      continue;
    }
    fs::path group = unescaped(place);
    tighten(limits, group);
    for (const fs::path& name : below) {
      tighten(limits, group /= name);
    }
  }
  return limits;
}

double memory_limit() {
  static const double limit = [] {
    rlimit address_space{};
    getrlimit(RLIMIT_AS, &address_space);
    return std::min({static_cast<double>(address_space.rlim_cur), own_limits().bytes,
                     static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE)});
  }();
  return limit;
}

double cpu_seconds() {
  timespec own{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
  return static_cast<double>(own.tv_sec) + 1e-9 * own.tv_nsec + delegated_seconds;
}

std::size_t usable_cores() {
  return static_cast<std::size_t>(
      std::min<double>(tbb::info::default_concurrency(), std::ceil(own_limits().cpus)));
}

}  // namespace trellis
