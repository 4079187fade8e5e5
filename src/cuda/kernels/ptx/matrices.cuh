#pragma once

#include "ptx/basics.cuh"

// Tensor-core products by one warp. A *piece* is 8 rows of 16 bytes, held in one register of each
// lane: lane 4 * r + q has word q of row r.

namespace tenon::cuda {

/// Loads 2 or 4 pieces. Lane 8 * i + r gives the address of row r of piece i.
template <int kPieces>
inline void load_pieces(uint32_t (&pieces)[kPieces], uint32_t address) {
  if constexpr (kPieces == 4) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pieces[0]), "=r"(pieces[1]), "=r"(pieces[2]), "=r"(pieces[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(pieces[0]), "=r"(pieces[1])
                 : "r"(address)
                 : "memory");
  }
}

/// Adds to a tile of 16 rows by 8 columns the product over 32 bytes of `T`: `half`, `bfloat16`,
/// `float`, of which the top 19 bits count, or a byte. With either byte, `b0` and `b1` are signed.
///
/// `a` is rows 0-7 and rows 8-15 of the first 16 bytes, and then of the second. `b0` and `b1` have
/// a row for each column. Lane 4 * r + q has the sums of columns 2 * q and 2 * q + 1, first in row
/// r and then in row r + 8.
template <class T>
inline void multiply_tile(SumOf<T> (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define TENON_MULTIPLY(shape, types, sum)                                \
  asm("mma.sync.aligned." shape ".row.col." types                        \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (kSame<T, half>) {
    TENON_MULTIPLY("m16n8k16", "f32.f16.f16.f32", "+f");
  } else if constexpr (kSame<T, bfloat16>) {
    TENON_MULTIPLY("m16n8k16", "f32.bf16.bf16.f32", "+f");
  } else if constexpr (kSame<T, uint8_t>) {
    TENON_MULTIPLY("m16n8k32", "s32.u8.s8.s32", "+r");
  } else if constexpr (kSame<T, int8_t>) {
    TENON_MULTIPLY("m16n8k32", "s32.s8.s8.s32", "+r");
  } else {
    TENON_MULTIPLY("m16n8k8", "f32.tf32.tf32.f32", "+f");
  }
#undef TENON_MULTIPLY
}

}  // namespace tenon::cuda
