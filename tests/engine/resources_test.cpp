#include "engine/resources.hpp"

#include <unistd.h>

#include <cmath>
#include <fstream>

#include <gtest/gtest.h>

namespace trellis {
namespace {

namespace fs = std::filesystem;

/// A folder that stands for /proc/self and holds the mounts.
class Cgroups : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(top_); }

  void write(const fs::path& file, const std::string& text) const {
    fs::create_directories((top_ / file).parent_path());
    std::ofstream(top_ / file, std::ios::app) << text << '\n';
  }
  void mount(const std::string& root, const std::string& place, const std::string& rest) const {
    write("mountinfo",
          "37 36 0:33 " + root + ' ' + (top_ / place).string() + " rw shared:9 - " + rest);
  }

  fs::path top_ = fs::temp_directory_path() / ("cgroups" + std::to_string(getpid()));
};

TEST_F(Cgroups, TheTightestAncestorCountsInVersion2) {
  write("cgroup", "0::/slurm/job:7/step");
  mount("/", "unified", "cgroup2 cgroup2 rw,nsdelegate");
  write("unified/slurm/memory.max", "8000000000");
  write("unified/slurm/cpu.max", "150000 100000");
  write("unified/slurm/job:7/memory.max", "2000000000");
  write("unified/slurm/job:7/cpu.max", "400000 100000");
  write("unified/slurm/job:7/step/memory.max", "max");
  write("unified/slurm/job:7/step/cpu.max", "max 100000");
  write("unified/slurm/other/memory.max", "4096");
  EXPECT_EQ(cgroup_limits(top_).bytes, 2e9);
  EXPECT_EQ(cgroup_limits(top_).cpus, 1.5);
}

TEST_F(Cgroups, AContainerSeesItsOwnGroupAtTheTopInVersion1) {
  write("cgroup",
        "5:cpuset:/\n4:memory:/docker/a\\x2db/inner\n3:cpu,cpuacct:/docker/c/inner\n0::/");
  mount("/docker/a\\134x2db", "the\\040memory", "cgroup cgroup rw,memory");
  mount("/docker/c", "cpu", "cgroup cgroup rw,cpu,cpuacct");
  write("the memory/memory.limit_in_bytes", "9223372036854771712");
  write("the memory/inner/memory.limit_in_bytes", "268435456");
  write("cpu/cpu.cfs_quota_us", "25000");
  write("cpu/cpu.cfs_period_us", "50000");
  write("cpu/inner/cpu.cfs_quota_us", "-1");
  write("cpu/inner/cpu.cfs_period_us", "100000");
  EXPECT_EQ(cgroup_limits(top_).bytes, 268435456);
  EXPECT_EQ(cgroup_limits(top_).cpus, 0.5);
}

TEST_F(Cgroups, AMountOfOtherGroupsSetsNoLimit) {
  write("cgroup", "0::/mine");
  mount("/theirs", "unified", "cgroup2 cgroup2 rw");
  write("unified/memory.max", "4096");
  write("unified/cpu.max", "1000 100000");
  EXPECT_TRUE(std::isinf(cgroup_limits(top_).bytes));
  EXPECT_TRUE(std::isinf(cgroup_limits(top_).cpus));
}

}  // namespace
}  // namespace trellis
