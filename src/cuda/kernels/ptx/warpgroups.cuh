#pragma once

#include "ptx/basics.cuh"

// Products by four warps together, which run beside them. Only sm_90a has these.

namespace tenon::cuda {

/// Names a matrix of 32 bytes by some columns in shared memory. It consists of pieces of 8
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

// So many sums as operands with the constraint `c`, and their names in the instruction.
#define TENON_SUMS_4(c, i) c(sums[i][0]), c(sums[i][1]), c(sums[i][2]), c(sums[i][3])
#define TENON_SUMS_8(c, i) TENON_SUMS_4(c, i), TENON_SUMS_4(c, (i) + 1)
#define TENON_SUMS_16(c, i) TENON_SUMS_8(c, i), TENON_SUMS_8(c, (i) + 2)
#define TENON_SUMS_32(c, i) TENON_SUMS_16(c, i), TENON_SUMS_16(c, (i) + 4)
#define TENON_SUMS_64(c, i) TENON_SUMS_32(c, i), TENON_SUMS_32(c, (i) + 8)
#define TENON_NAMES_4 "%0, %1, %2, %3"
#define TENON_NAMES_8 TENON_NAMES_4 ", %4, %5, %6, %7"
#define TENON_NAMES_16 TENON_NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define TENON_NAMES_32                                                                           \
  TENON_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, " \
                 "%31"
#define TENON_NAMES_64                                                               \
  TENON_NAMES_32                                                                     \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

#define TENON_PRODUCT(kind, count, constraint, rest)                                    \
  asm volatile("wgmma.mma_async.sync.aligned." kind " {" TENON_NAMES_##count "}, " rest \
               : TENON_SUMS_##count(constraint, 0)                                      \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
#define TENON_PRODUCTS(shape, count, operands)                                     \
  if constexpr (kSame<T, half>) {                                                  \
    TENON_PRODUCT(shape "k16.f32.f16.f16", count, "+f", operands ", 1, 1, 1, 0;"); \
  } else if constexpr (kSame<T, uint8_t>) {                                        \
    TENON_PRODUCT(shape "k32.s32.u8.s8", count, "+r", operands ", 1;");            \
  } else {                                                                         \
    TENON_PRODUCT(shape "k32.s32.s8.s8", count, "+r", operands ", 1;");            \
  }

/// For each warp, as `multiply_tile` on `kColumns` / 8 tiles side by side. `kColumns` is a power of
/// two from 8 to 128, and `T` is `half` or a byte.
template <int kColumns, class T>
__forceinline__ void start_product(SumOf<T> (*sums)[4], const uint32_t (&a)[4], uint64_t b) {
  if constexpr (kColumns == 128) {
    TENON_PRODUCTS("m64n128", 64, "{%64, %65, %66, %67}, %68")
  } else if constexpr (kColumns == 64) {
    TENON_PRODUCTS("m64n64", 32, "{%32, %33, %34, %35}, %36")
  } else if constexpr (kColumns == 32) {
    TENON_PRODUCTS("m64n32", 16, "{%16, %17, %18, %19}, %20")
  } else if constexpr (kColumns == 16) {
    TENON_PRODUCTS("m64n16", 8, "{%8, %9, %10, %11}, %12")
  } else if constexpr (kColumns == 8) {
    TENON_PRODUCTS("m64n8", 4, "{%4, %5, %6, %7}, %8")
  }
}

}  // namespace tenon::cuda
