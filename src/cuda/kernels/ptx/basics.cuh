#pragma once

#include "types.cuh"

// All inline assembly is in this folder.

namespace tenon::cuda {

/// The block's `Call::shared_bytes`, aligned to 128 bytes.
inline char* shared_memory() {
  extern __shared__ __align__(128) char dynamic_shared[];
  return dynamic_shared;
}

/// The address of shared memory as PTX takes it.
inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

inline float widen(half x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
  return result;
}

/// Both numbers, rounded to `T`, which is `half` or `bfloat16`. The first is in the low bits.
template <class T>
inline uint32_t round_pair(float first, float second) {
  uint32_t pair;
  if constexpr (kSame<T, half>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  }
  return pair;
}

/// To the nearest float with 10 bits after the point.
inline uint32_t round_to_tf32(float x) {
  uint32_t result;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(result) : "f"(x));
  return result;
}

/// To the nearest `T`, which is a byte. A NaN gives 0.
template <class T>
inline T round_to_byte(float x) {
  uint32_t result;
  if constexpr (kSame<T, uint8_t>) {
    asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(result) : "f"(x));
  } else {
    // In just this form these become one instruction, several times as fast as a conversion to s8.
    asm("{ .reg .s32 high, low; cvt.rni.s32.f32 high, %1; cvt.rni.s32.f32 low, %1;\n"
        "cvt.pack.sat.s8.s32.b32 %0, high, low, 0; }"
        : "=r"(result)
        : "f"(x));
  }
  return static_cast<T>(result);
}

/// A NaN wins.
inline float maximum_or_nan(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

inline float minimum_or_nan(float a, float b) {
  float result;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

/// Within 2 ULP. Denormal results are 0.
inline float quick_exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/// Within 1 ULP. Denormal operands and results are 0.
inline float quick_reciprocal(float x) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/// Within a relative error of 2^-11.
inline float quick_tanh(float x) {
  float result;
  asm("tanh.approx.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

/// Makes the compiler have the value in its register by now, rather than load it where it is used.
inline void pin(float& value) {
  asm volatile("" : "+f"(value));
}

inline void pin(uint32_t& value) {
  asm volatile("" : "+r"(value));
}

inline void pin(int& value) {
  asm volatile("" : "+r"(value));
}

template <class T>
inline void pin(T*& address) {
  asm volatile("" : "+l"(address));
}

inline uint64_t nanoseconds() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

/// Once every block has called this or ended, the kernels that depend on this one may start.
inline void launch_dependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Returns when the kernels that this one depends on have ended and their writes can be seen.
inline void wait_for_dependencies() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace tenon::cuda
