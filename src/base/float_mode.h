#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tenon {

/// Sets this thread's floating-point mode for as long as it lives. Both modes round to nearest and
/// trap nothing.
class FloatMode {
 public:
#if defined(__x86_64__)
  static constexpr uint64_t kStandard = 0x1F80;
  // Flush to zero, and denormals are zero.
  static constexpr uint64_t kWithoutDenormals = kStandard | 0x8000 | 0x40;
#else
  static constexpr uint64_t kStandard = 0;
  static constexpr uint64_t kWithoutDenormals = 1U << 24U;
#endif

  explicit FloatMode(uint64_t mode) : saved_(get()) { set(mode); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { set(saved_); }

 private:
#if defined(__x86_64__)
  static uint64_t get() { return _mm_getcsr(); }
  static void set(uint64_t mode) { _mm_setcsr(mode); }
#else
  static uint64_t get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  uint64_t saved_;
};

/// Kernels take denormal numbers for zero: trained networks make them, and many processors are far
/// slower on them.
struct KernelFloatMode : FloatMode {
  KernelFloatMode() : FloatMode(kWithoutDenormals) {}
};

}  // namespace tenon
