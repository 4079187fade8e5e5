#include "base/cores.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "base/memory_limit.h"
#include "tenon/error.h"

namespace tenon {
namespace {

class Quota : public testing::Test {
 protected:
  ~Quota() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << "\n";
  }
  int cores() const { return cores_in_quota(root_); }
  size_t memory() const { return usable_memory(root_); }

 private:
  std::filesystem::path root_ = testing::TempDir() + "tenon-quota-" + std::to_string(getpid());
};

TEST_F(Quota, IsTheTightestOfAGroupAndThoseAboveIt) {
  EXPECT_EQ(cores(), 0);
  write("proc/self/cgroup", "0::/batch.slice/job.service");
  write("sys/fs/cgroup/batch.slice/job.service/cpu.max", "max 100000");
  EXPECT_EQ(cores(), 0);
  write("sys/fs/cgroup/batch.slice/cpu.max", "250000 100000");
  write("sys/fs/cgroup/cpu.max", "800000 100000");
  EXPECT_EQ(cores(), 3);
}

TEST_F(Quota, IsFoundInAContainerOfControlGroups1) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(cores(), 0);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(cores(), 1);
}

TEST_F(Quota, OfMemoryIsTheTightestOfBothVersions) {
  const size_t machine = memory();
  write("proc/self/cgroup", "6:memory:/docker/abc\n0::/batch.slice/job.service");
  write("sys/fs/cgroup/batch.slice/job.service/memory.max", "max");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(memory(), machine);
  write("sys/fs/cgroup/batch.slice/memory.max", "5000");
  const size_t with_swap = memory();
  EXPECT_LT(with_swap, machine);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000");
  EXPECT_EQ(memory(), with_swap - 2000);
}

TEST(MemoryLimit, IsReadWithItsUnit) {
  EXPECT_EQ(parse_memory_limit("1000"), 1000);
  EXPECT_EQ(parse_memory_limit("512M"), size_t{512} << 20U);
  EXPECT_EQ(parse_memory_limit("6G"), size_t{6} << 30U);
  for (const char* text : {"G", "-1", "1.5G", "4 G", "4GB", "99999999999T"}) {
    EXPECT_THROW(parse_memory_limit(text), InvalidError) << text;
  }
}

TEST(Cores, FollowTheAffinityMask) {
  std::jthread([] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}

}  // namespace
}  // namespace tenon
