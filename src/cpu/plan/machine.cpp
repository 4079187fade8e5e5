#include "cpu/plan/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "cpu/kernels/dot.h"

namespace tenon::cpu {
namespace {

// The kernel's table works on x86 and on Arm, where the C library reports no sizes.
int64_t data_cache_bytes(int wanted_level, int64_t otherwise) {
  for (int index = 0;; ++index) {
    const auto folder = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/", index);
    int level = 0;
    std::string type;
    int64_t kibibytes = 0;
    if (!(std::ifstream(folder + "level") >> level)) return otherwise;
    std::ifstream(folder + "type") >> type;
    std::ifstream(folder + "size") >> kibibytes;
    if (level == wanted_level && type != "Instruction" && kibibytes > 0) return kibibytes * 1024;
  }
}

Pairing detect_pairing() {
  if (const char* setting = std::getenv("TENON_TWO_PIPE"); setting != nullptr && *setting != '\0')
    return std::string_view(setting) == "0" ? Pairing::never : Pairing::always;
#ifdef __x86_64__
  // All of AMD's cores with AVX-512 have the adders. So has Zen 3, but with 16 registers decoding
  // bounds the kernel: it gains 3% on a core of its own, and loses 15% on a busy machine.
  constexpr int kWideLanes = 16;
  if (__builtin_cpu_is("amd") && dot_kernels().lanes >= kWideLanes) return Pairing::if_faster;
#endif
  return Pairing::never;
}

}  // namespace

Machine Machine::detect(int threads) {
  static const int64_t l1_bytes = data_cache_bytes(1, Machine{}.l1_bytes);
  static const int64_t l2_bytes = data_cache_bytes(2, Machine{}.l2_bytes);
  return {threads, dot_kernels().lanes, l1_bytes, l2_bytes, detect_pairing()};
}

int64_t Machine::tasks_for(int64_t units, double cycles) const {
  constexpr double kLeastCyclesPerTask = 4000;
  constexpr int64_t kTasksPerThread = 4;
  if (threads == 1) return 1;
  const auto worthwhile = static_cast<int64_t>(std::min(cycles / kLeastCyclesPerTask, 1e9));
  const int64_t tasks = std::min({units, worthwhile, threads * kTasksPerThread});
  return std::max<int64_t>(1, tasks < threads ? tasks : tasks / threads * threads);
}

}  // namespace tenon::cpu
