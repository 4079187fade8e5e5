#include "base/cores.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <thread>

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
