#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "cuda/run/executable.h"

namespace tenon::cuda {

/// The executable that a plan runs, which another thread may replace.
class Slot {
 public:
  explicit Slot(std::shared_ptr<const Executable> executable)
      : executable_(std::move(executable)) {}

  std::shared_ptr<const Executable> get() const {
    const std::scoped_lock lock(mutex_);
    return executable_;
  }
  void set(std::shared_ptr<const Executable> executable) {
    const std::scoped_lock lock(mutex_);
    executable_.swap(executable);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Executable> executable_;
};

/// Compiles exact kernels on a thread of its own, for a few plans whose shapes keep coming back.
/// Any thread may call it.
class Promoter {
 public:
  /// `factory` must outlive it. Its end waits for the kernels in hand, and drops the others.
  Promoter(Factory& factory, int threads) : factory_(factory), threads_(threads) {}

  /// Calls `draft` at once, and later puts the result in the slot. It does neither while too many
  /// promoted plans are alive. If the result cannot be had, the slot stays as it is.
  void promote(const std::shared_ptr<Slot>& slot, const std::function<Executable()>& draft);

 private:
  struct Job {
    std::weak_ptr<Slot> slot;
    Executable draft;
  };

  void serve(const std::stop_token& stop);

  Factory& factory_;
  int threads_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Job> jobs_;
  std::vector<std::weak_ptr<Slot>> promoted_;
  std::jthread thread_;
};

}  // namespace tenon::cuda
