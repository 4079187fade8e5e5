// The loop of the kernels on dense arrays of narrow elements.
#if defined(TENON_CPU_KERNELS_GROUPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_GROUPS_INL_H
#undef TENON_CPU_KERNELS_GROUPS_INL_H
#else
#define TENON_CPU_KERNELS_GROUPS_INL_H
#endif

#include <hwy/cache_control.h>

#include <algorithm>

#include "cpu/kernels/elements.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

using Bytes = hn::ScalableTag<uint8_t>;
using Halves = hn::ScalableTag<uint16_t>;

/// The oldest targets have no shuffles of bytes and no float16.
inline constexpr bool kEmulates = (HWY_TARGET & (HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)) != 0;
inline constexpr int64_t kBytesAhead = 4096;
inline constexpr int64_t kVectorBytes = hn::MaxLanes(Bytes());

/// Stores a vector: if `kStreams`, past the caches.
template <bool kStreams>
struct Put {
  template <class V, class T>
  HWY_INLINE void operator()(V value, T* to) const {
    const hn::DFromV<V> tag;
    // Only vectors of 16 bytes and more can be streamed.
    if constexpr (kStreams && hn::MaxLanes(tag) * sizeof(T) >= 16) {
      hn::Stream(value, tag, to);
    } else {
      hn::StoreU(value, tag, to);
    }
  }
};

/// Calls `convert(from, to, put)` for each group of `kGroup` elements. The last group is padded in
/// a copy, so that every element is read once and the arrays may be the same.
template <int64_t kGroup, class From, class To = From, class Convert>
HWY_INLINE void in_groups(const void* input, const Results out, const Convert& convert) {
  const auto* from = static_cast<const From*>(input);
  auto* to = static_cast<To*>(out.data);
  const int64_t whole = out.count / kGroup * kGroup;
  const auto convert_whole = [&](auto put) TENON_INLINE_LAMBDA {
    for (int64_t i = 0; i < whole; i += kGroup) {
      // With so much work per line, the processor alone has too few of them on their way from
      // memory.
      hwy::Prefetch(reinterpret_cast<const char*>(from + i) + kBytesAhead);
      convert(from + i, to + i, put);
    }
  };
  if (out.stream) {
    convert_whole(Put<true>());
  } else {
    convert_whole(Put<false>());
  }
  if (whole == out.count) return;
  From padded[kGroup] = {};
  To results[kGroup];
  std::copy(from + whole, from + out.count, padded);
  convert(padded, results, Put<false>());
  std::copy_n(results, out.count - whole, to + whole);
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
