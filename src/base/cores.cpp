#include "base/cores.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <thread>

#include "base/arithmetic.h"
#include "base/control_groups.h"

namespace tenon {
namespace {

// Two threads on one core share its multipliers and its cache, so siblings count once.
int cores_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
        siblings;
    cores.insert(siblings);
  }
  return static_cast<int>(cores.size());
}

// 0 if there is none. Control groups 2 write "max" for that, and control groups 1 write -1.
int64_t quota_of(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : 0;
}

}  // namespace

int cores_in_quota(const std::filesystem::path& root) {
  int64_t least = 0;
  for (const std::filesystem::path& group : control_groups("cpu", root)) {
    const int64_t quota = quota_of(group);
    if (quota > 0 && (least == 0 || quota < least)) least = quota;
  }
  return static_cast<int>(std::min<int64_t>(least, CPU_SETSIZE));
}

int usable_cores() {
  const int cores = std::max(1, cores_in_affinity_mask());
  const int quota = cores_in_quota();
  return quota > 0 ? std::min(cores, quota) : cores;
}

}  // namespace tenon
