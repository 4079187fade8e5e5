#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <vector>

#include "base/memory.h"

namespace tenon {

class Worker;

/// The calling thread, with workers borrowed from the pool that the whole process shares. Any
/// number of teams may work at once. Workers spin briefly after a job, and then sleep.
class Team {
 public:
  /// It has at most `threads` members, and fewer while other teams hold the workers.
  explicit Team(int threads) : shares_(threads) { workers_.reserve(threads); }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { release(); }

  /// Calls `work(task, member)` once for each task, and returns when all are done. Each member
  /// starts on its own contiguous share of the tasks, and then takes from the ends of the others'.
  /// The first exception is thrown again here.
  template <class Work>
  void for_each(int64_t tasks, const Work& work) {
    run(tasks, &work, [](const void* state, int64_t task, int member) {
      (*static_cast<const Work*>(state))(task, member);
    });
  }

  /// Gives the workers back. The next job borrows again.
  void release();

 private:
  friend class Worker;
  using Call = void (*)(const void* state, int64_t task, int member);

  /// The tasks [begin, end) in one word, so that both ends can be taken from without a lock.
  struct alignas(kCacheLine) Share {
    std::atomic<uint64_t> range{0};
  };

  void run(int64_t tasks, const void* state, Call call);
  void contribute(int member);

  std::vector<Share> shares_;
  std::vector<Worker*> workers_;
  bool borrowed_ = false;
  int members_ = 1;
  const void* state_ = nullptr;
  Call call_ = nullptr;
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

}  // namespace tenon
