// Loops over any number of elements that need no masks, which are slow on most targets.
#if defined(TENON_CPU_KERNELS_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_KERNELS_LOOPS_INL_H
#undef TENON_CPU_KERNELS_LOOPS_INL_H
#else
#define TENON_CPU_KERNELS_LOOPS_INL_H
#endif

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

template <class Tag>
inline constexpr int64_t kLanesOf = hn::MaxLanes(Tag());

/// Calls `work(tag)` with the widest tag, from `Tag` down to `kLeast` lanes, that `count` fills.
template <class Tag, int64_t kLeast = 1, class Work>
HWY_INLINE void with_widest_tag(int64_t count, const Work& work) {
  if constexpr (kLanesOf<Tag> > kLeast) {
    if (count < kLanesOf<Tag>) return with_widest_tag<hn::Half<Tag>, kLeast>(count, work);
  }
  work(Tag());
}

/// Calls `work(start)` for pieces of `size` that cover [0, count), where count >= size. The last
/// piece may overlap the one before it, so doing the work twice must be harmless.
template <class Work>
HWY_INLINE void cover(int64_t count, int64_t size, const Work& work) {
  const int64_t last = count - size;
  for (int64_t start = 0; start < last; start += size) work(start);
  work(last);
}

/// Calls `work(tag, start)` for pieces that cover [begin, end) exactly once: whole vectors of
/// `Tag`, then ever narrower ones.
template <class Tag, class Work>
HWY_INLINE void partition(int64_t begin, int64_t end, const Work& work) {
  for (; begin + kLanesOf<Tag> <= end; begin += kLanesOf<Tag>) work(Tag(), begin);
  if constexpr (kLanesOf<Tag> > 1) {
    if (begin < end) partition<hn::Half<Tag> >(begin, end, work);
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
