#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <latch>
#include <thread>

#include "base/fail.h"

namespace tenon {
namespace {

bool runs_each_task_once(Team& team, int threads, int64_t tasks) {
  std::vector<std::atomic<int>> runs(tasks);
  team.for_each(tasks, [&](int64_t task, int member) { runs[task] += member < threads ? 1 : 2; });
  return std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 1; });
}

/// Returns only if two members work at the same time.
void meet(Team& team) {
  std::latch both(2);
  team.for_each(2, [&](int64_t /*task*/, int /*member*/) { both.arrive_and_wait(); });
}

TEST(Team, RunsEachTaskOnceWhileOtherTeamsWork) {
  std::vector<std::jthread> callers;
  for (int threads = 1; threads <= 4; ++threads) {
    callers.emplace_back([threads] {
      Team team(threads);
      for (int64_t tasks = 0; tasks < 200; ++tasks) {
        EXPECT_TRUE(runs_each_task_once(team, threads, tasks));
        if (tasks % 7 == 0) team.release();
      }
    });
  }
}

TEST(Team, WorksAgainAfterAnError) {
  Team team(3);
  EXPECT_THROW(team.for_each(50,
                             [](int64_t task, int /*member*/) {
                               if (task % 9 == 8) invalid("task {}", task);
                             }),
               InvalidError);
  EXPECT_TRUE(runs_each_task_once(team, 3, 50));
}

TEST(Team, SleepingWorkersWakeAndAForkedChildGetsItsOwn) {
  Team team(2);
  meet(team);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  meet(team);
  team.release();

  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    meet(team);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace tenon
