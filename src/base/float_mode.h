#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tenon {

/// While it lives, this thread rounds to nearest, traps nothing, and takes denormal numbers for
/// zero: trained networks make them, and many processors are far slower on them.
class KernelFloatMode {
 public:
  KernelFloatMode() : saved_(get()) { set(kMode); }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode() { set(saved_); }

 private:
#if defined(__x86_64__)
  // Flush to zero, all exceptions masked, and denormals are zero.
  static constexpr uint64_t kMode = 0x8000 | 0x1F80 | 0x40;
  static uint64_t get() { return _mm_getcsr(); }
  static void set(uint64_t mode) { _mm_setcsr(mode); }
#else
  // Flush to zero.
  static constexpr uint64_t kMode = 1U << 24U;
  static uint64_t get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  uint64_t saved_;
};

}  // namespace tenon
