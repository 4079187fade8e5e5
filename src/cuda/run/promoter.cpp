#include "cuda/run/promoter.h"

#include <utility>

namespace tenon::cuda {
namespace {

// Each costs seconds of compiling and a set of kernels. A model that meets more shapes than this
// all the time is served well enough by the generic ones.
constexpr size_t kMostPromoted = 16;

}  // namespace

void Promoter::promote(const std::shared_ptr<Slot>& slot,
                       const std::function<Executable()>& draft) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(promoted_, [](const auto& other) { return other.expired(); });
  std::erase_if(jobs_, [](const Job& job) { return job.slot.expired(); });
  if (promoted_.size() >= kMostPromoted) return;
  try {
    jobs_.push_back({slot, draft()});
    promoted_.push_back(slot);
    if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&Promoter::serve, this));
    wake_.notify_one();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the plan works as it is
  }
}

void Promoter::serve(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, stop, [&] { return !jobs_.empty(); });
    if (stop.stop_requested()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();

    try {
      factory_.compile(std::array{&std::as_const(job.draft)}, threads_, [&](int64_t, int64_t) {
        if (stop.stop_requested() || job.slot.expired()) throw Error("the plan is gone");
      });
      auto executable = factory_.load(std::move(job.draft), threads_);
      if (const auto slot = job.slot.lock()) slot->set(std::move(executable));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): as above, without NVRTC too
    }
  }
}

}  // namespace tenon::cuda
