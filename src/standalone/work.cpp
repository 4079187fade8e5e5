#include "standalone/work.h"

#include "base/cores.h"
#include "base/fail.h"
#include "cpu/plan/machine.h"

namespace tenon::kernels {
namespace {

int thread_count(int wanted) {
  constexpr int kMostThreads = 1024;
  if (wanted < 0 || wanted > kMostThreads) {
    invalid("the number of threads must be from 0 to {}, not {}", kMostThreads, wanted);
  }
  // Counting reads files, which takes longer than most kernels do.
  static const int cores = usable_cores();
  return wanted > 0 ? wanted : cores;
}

}  // namespace

Window Window::part(int64_t index, int64_t parts) const {
  if (index < 0 || index >= parts || begin < 0 || end < begin) {
    invalid("the window [{}, {}) has no part {} of {}", begin, end, index, parts);
  }
  const int64_t size = end - begin;
  const auto cut = [&](int64_t i) { return begin + size / parts * i + std::min(i, size % parts); };
  return {cut(index), cut(index + 1)};
}

Work::Work(int64_t units, int64_t grain, double cycles, int threads)
    : units_(units),
      grain_(grain),
      threads_(thread_count(threads)),
      tasks_(cpu::Machine::detect(threads_).tasks_for(divide_up(units, grain), cycles)) {}

Interval Work::checked(Window window) const {
  if (window.begin < 0 || window.end < window.begin || window.end > units_) {
    invalid("the window [{}, {}) is not within [0, {})", window.begin, window.end, units_);
  }
  return {window.begin, window.end};
}

}  // namespace tenon::kernels
