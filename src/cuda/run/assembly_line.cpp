#include "cuda/run/assembly_line.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "base/thread_pool.h"

namespace tenon::cuda {
namespace {

/// A wait is usually shorter than waking a thread, but it may be for the compiler.
template <class Ready>
void wait_until(const Ready& ready) {
  constexpr int kPausesPerYield = 512;
  constexpr std::chrono::milliseconds kPatience(1);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (int64_t pauses = 1; !ready(); ++pauses) {
    hwy::Pause();
    if (pauses % kPausesPerYield != 0) continue;
    if (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kPatience / 10);
    }
  }
}

struct alignas(kCacheLine) Product {
  const Executable* executable = nullptr;
  std::exception_ptr error;
  std::atomic<bool> done = false;
};

}  // namespace

void make_and_use(int count, int threads,
                  const std::function<std::shared_ptr<const Executable>(int index)>& make,
                  const std::function<void(int index, const Executable&)>& use,
                  const std::function<void()>& meanwhile) {
  using Own = std::vector<std::shared_ptr<const Executable>>;
  std::vector<Product> products(count);
  std::atomic<int> taken = 0;
  std::atomic<int> used = 0;
  const auto produce = [&](int index, Own& own) {
    try {
      products[index].executable = own.emplace_back(make(index)).get();
    } catch (...) {
      products[index].error = std::current_exception();
    }
    products[index].done = true;
  };

  const auto help = [&](Own& own) {
    // It waits even if it made nothing. Otherwise it could go on to take the leader's task.
    int last = 0;
    for (int index = taken++; index < count; index = taken++) produce(last = index, own);
    wait_until([&] { return used > last; });
  };
  const auto lead = [&](Own& own) {
    if (used == 0) meanwhile();
    for (int index = used; index < count; used = ++index) {
      const Product& product = products[index];
      // With few helpers it makes some itself, but none so far ahead that the GPU would starve.
      for (int next = index; next < std::min(index + 2, count) && !product.done; ++next) {
        if (int untaken = next; taken.compare_exchange_strong(untaken, next + 1))
          produce(next, own);
      }
      wait_until([&] { return product.done.load(); });
      if (product.error) std::rethrow_exception(product.error);
      use(index, *product.executable);
    }
  };

  const int members = std::min(threads, count);
  Team(members).for_each(members, [&](int64_t /*task*/, int member) {
    Own own;
    if (member != 0) return help(own);
    try {
      lead(own);
    } catch (...) {
      taken = used = count;
      throw;
    }
  });
}

}  // namespace tenon::cuda
