#include "core/windows.h"

#include <algorithm>
#include <atomic>
#include <exception>

namespace tenon::hosts {

void for_windows(int64_t units, int64_t elements, const Task::Parallel& parallel,
                 const std::function<void(int64_t begin, int64_t end)>& work) {
  // At a cycle for each element a window takes some 10 µs, several times the waking of a thread.
  constexpr int64_t kLeastElements = 1 << 15;
  // Hosts do not say how many threads they have.
  constexpr int64_t kMostWindows = 64;
  const int64_t count = std::min({units, elements / kLeastElements, kMostWindows});
  if (count < 2 || !parallel) return work(0, units);

  std::atomic_flag failed;
  std::exception_ptr failure;
  parallel(count, [&](int64_t index) {
    try {
      work(units * index / count, units * (index + 1) / count);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tenon::hosts
