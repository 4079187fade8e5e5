#pragma once

#include "ptx/basics.cuh"

// Products by four warps together, which run beside them. Only sm_90a has these.

namespace tenon::cuda {

/// Names a matrix of 16 `half`s by some columns in shared memory. It consists of pieces of 8
/// columns by 16 bytes, each contiguous. The two strides are in bytes, from one piece to the next.
inline uint64_t matrix_descriptor(uint32_t address, int depth_stride, int column_stride) {
  const uint32_t low = (address & 0x3FFFF) >> 4 | depth_stride >> 4 << 16;
  return low | static_cast<uint64_t>(column_stride >> 4) << 32;
}

/// Comes between a write to registers and the first product that reads them.
inline void begin_products() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Until this says that they are done, products own their registers.
template <int kPending>
inline void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

#define TENON_SUMS_4(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define TENON_SUMS_8(i) TENON_SUMS_4(i), TENON_SUMS_4((i) + 1)
#define TENON_SUMS_16(i) TENON_SUMS_8(i), TENON_SUMS_8((i) + 2)
#define TENON_SUMS_32(i) TENON_SUMS_16(i), TENON_SUMS_16((i) + 4)
#define TENON_SUMS_64(i) TENON_SUMS_32(i), TENON_SUMS_32((i) + 8)

/// For each warp, as `multiply_tile` on `kColumns` / 8 tiles side by side. `kColumns` is a power of
/// two from 8 to 128.
template <int kColumns>
__forceinline__ void start_product(float (*sums)[4], const uint32_t (&a)[4], uint64_t b) {
  if constexpr (kColumns == 128) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, "
        "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34,"
        " %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, "
        "%51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, {%64, %65, %66, "
        "%67}, %68, 1, 1, 1, 0;"
        : TENON_SUMS_64(0)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  } else if constexpr (kColumns == 64) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, "
        "%18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, "
        "%34, %35}, %36, 1, 1, 1, 0;"
        : TENON_SUMS_32(0)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  } else if constexpr (kColumns == 32) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, "
        "%18, %19}, %20, 1, 1, 1, 0;"
        : TENON_SUMS_16(0)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  } else if constexpr (kColumns == 16) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11}, %12, 1, 1, 1, 0;"
        : TENON_SUMS_8(0)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  } else if constexpr (kColumns == 8) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1, 1, 1, 0;"
        : TENON_SUMS_4(0)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  }
}

}  // namespace tenon::cuda
