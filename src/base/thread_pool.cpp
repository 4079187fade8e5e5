#include "base/thread_pool.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "base/arithmetic.h"
#include "base/cores.h"

namespace tenon {
namespace {

// Long enough to bridge a serial step, or the gap between two runs in a loop.
constexpr auto kSpinTime = std::chrono::microseconds(1000);

/// False if `ready` did not come true in time. It yields now and then, since on a busy machine the
/// thread that it waits for may need this very core.
template <class Ready>
bool spin_until(const Ready& ready) {
  constexpr int kPausesPerYield = 512;
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    for (int i = 0; i < kPausesPerYield; ++i) {
      if (ready()) return true;
      hwy::Pause();
    }
    std::this_thread::yield();
  }
  return false;
}

std::optional<int64_t> take(std::atomic<uint64_t>& range, bool from_front) {
  uint64_t old = range.load(std::memory_order_relaxed);
  while (true) {
    const uint64_t begin = old >> 32U;
    const uint64_t end = old & 0xFFFFFFFFU;
    if (begin >= end) return std::nullopt;
    const uint64_t rest = from_front ? old + (uint64_t{1} << 32U) : old - 1;
    if (range.compare_exchange_weak(old, rest, std::memory_order_relaxed)) {
      return static_cast<int64_t>(from_front ? begin : end - 1);
    }
  }
}

}  // namespace

/// A thread that lives as long as the process.
class alignas(kCacheLine) Worker {
 public:
  Worker() { std::thread(&Worker::serve, this).detach(); }

  void offer(Team& team, int member) {
    team_ = &team;
    member_ = member;
    if (state_.exchange(State::offered) == State::asleep) state_.notify_one();
  }

  /// Returns once the worker has left the job. One that has not begun is not waited for.
  void withdraw() {
    State expected = State::offered;
    if (state_.compare_exchange_strong(expected, State::idle)) return;
    while (!spin_until([this] { return state_.load() != State::working; })) {
    }
  }

 private:
  enum class State : int {
    idle,
    asleep,
    offered,
    working
  };  // NOLINT(performance-enum-size): a futex

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "tenon");
    while (true) {
      if (!spin_until([this] { return state_.load() == State::offered; })) {
        State expected = State::idle;
        if (state_.compare_exchange_strong(expected, State::asleep)) state_.wait(State::asleep);
      }
      State expected = State::offered;
      if (state_.compare_exchange_strong(expected, State::working)) {
        team_->contribute(member_);
        state_.store(State::idle, std::memory_order_release);
      }
    }
  }

  std::atomic<State> state_{State::idle};
  Team* team_ = nullptr;
  int member_ = 0;
};

namespace {

class Pool {
 public:
  /// Never destroyed, since its threads never end. A forked child has none of them, so it starts
  /// anew.
  static Pool& shared() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void lend(int count, std::vector<Worker*>& workers) {
    const std::scoped_lock lock(mutex_);
    if (cores_ == 0) cores_ = usable_cores();
    try {
      while (std::cmp_less(free_.size(), count) && started_ < std::max(count, cores_ - 1)) {
        free_.push_back(new Worker);
        ++started_;
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system allows no more threads. The team is smaller, and its results are the same.
    }
    while (std::cmp_less(workers.size(), count) && !free_.empty()) {
      workers.push_back(free_.back());
      free_.pop_back();
    }
  }

  /// In reverse, so that the next team finds each worker in the same place, with a warm cache.
  void take_back(std::vector<Worker*>& workers) {
    const std::scoped_lock lock(mutex_);
    free_.insert(free_.end(), workers.rbegin(), workers.rend());
    workers.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<Worker*> free_;
  int started_ = 0;
  int cores_ = 0;
};

}  // namespace

void Team::release() {
  if (!workers_.empty()) Pool::shared().take_back(workers_);
  borrowed_ = false;
}

void Team::run(int64_t tasks, const void* state, Call call) {
  if (tasks > 1 && shares_.size() > 1 && !std::exchange(borrowed_, true)) {
    Pool::shared().lend(static_cast<int>(shares_.size()) - 1, workers_);
  }
  members_ = static_cast<int>(std::min(tasks, std::ssize(workers_) + 1));
  if (members_ <= 1) {
    for (int64_t task = 0; task < tasks; ++task) call(state, task, 0);
    return;
  }

  state_ = state;
  call_ = call;
  for (int member = 0; member < members_; ++member) {
    const Interval share = part_of(tasks, members_, member);
    shares_[member].range.store(static_cast<uint64_t>(share.begin) << 32U | share.end,
                                std::memory_order_relaxed);
  }
  for (int member = 1; member < members_; ++member) workers_[member - 1]->offer(*this, member);
  contribute(0);
  for (int member = 1; member < members_; ++member) workers_[member - 1]->withdraw();
  if (failed_.load(std::memory_order_relaxed)) {
    failed_ = false;
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

void Team::contribute(int member) {
  try {
    for (int i = 0; i < members_; ++i) {
      Share& share = shares_[(member + i) % members_];
      while (const auto task = take(share.range, i == 0)) call_(state_, *task, member);
    }
  } catch (...) {
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }
}

}  // namespace tenon
