// The loop of the kernels on dense arrays of narrow elements.
#if defined(TENON_CPU_KERNELS_GROUPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_GROUPS_INL_H
#undef TENON_CPU_KERNELS_GROUPS_INL_H
#else
#define TENON_CPU_KERNELS_GROUPS_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

using Bytes = hn::ScalableTag<uint8_t>;
using Halves = hn::ScalableTag<uint16_t>;

/// The oldest targets have no shuffles of bytes and no float16.
inline constexpr bool kEmulates = (HWY_TARGET & (HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)) != 0;
inline constexpr int64_t kBytesAhead = 4096;
inline constexpr int64_t kVectorBytes = hn::MaxLanes(Bytes());

/// Calls `convert(from, to)` for each group of `kGroup` elements. The last group is padded in a
/// copy, so that every element is read once and the arrays may be the same.
template <int64_t kGroup, class From, class To, class Convert>
HWY_INLINE void in_groups(const From* from, To* to, int64_t count, const Convert& convert) {
  const int64_t whole = count / kGroup * kGroup;
  for (int64_t i = 0; i < whole; i += kGroup) {
    // With so much work per line, the processor alone has too few of them on their way from memory.
    hwy::Prefetch(reinterpret_cast<const char*>(from + i) + kBytesAhead);
    convert(from + i, to + i);
  }
  if (whole == count) return;
  From padded[kGroup] = {};
  To results[kGroup];
  std::copy(from + whole, from + count, padded);
  convert(padded, results);
  std::copy_n(results, count - whole, to + whole);
}

template <class V, class T>
HWY_INLINE void put(V value, T* to, bool stream) {
  const hn::DFromV<V> tag;
  // Only vectors of 16 bytes and more can be streamed.
  if constexpr (hn::MaxLanes(tag) * sizeof(T) >= 16) {
    if (stream) return hn::Stream(value, tag, to);
  }
  hn::StoreU(value, tag, to);
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
