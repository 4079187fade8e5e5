// Winograd's transforms of a tile, in floats or integers, from those of a line.
#if defined(TENON_CPU_KERNELS_SQUARE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_SQUARE_INL_H
#undef TENON_CPU_KERNELS_SQUARE_INL_H
#else
#define TENON_CPU_KERNELS_SQUARE_INL_H
#endif

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

/// A transform along both axes, from get(row, column) to put(row, column, value). It goes down the
/// columns first, and holds them in L1.
template <int kFrom, int kTo, auto kTransform, class Get, class Put>
HWY_INLINE void transform_square(const Get& get, const Put& put) {
  using V = decltype(get(0, 0));
  V middle[kTo][kFrom];
  V result[kTo];
  TENON_ROLLED(column, kFrom) {
    V x[kFrom];
    TENON_UNROLLED(row, kFrom) x[row] = get(row, column);
    kTransform(x, result);
    TENON_UNROLLED(row, kTo) middle[row][column] = result[row];
  }
  TENON_ROLLED(row, kTo) {
    V x[kFrom];
    TENON_UNROLLED(column, kFrom) x[column] = middle[row][column];
    kTransform(x, result);
    TENON_UNROLLED(column, kTo) put(row, column, result[column]);
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
