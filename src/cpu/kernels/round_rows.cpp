#include "cpu/kernels/round_rows.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/round_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// For small numbers, with none of the checks that `NearestInt` needs.
HWY_INLINE auto nearest(Vector x) {
  const hn::RebindToSigned<Floats> integers;
  const Vector rounder = splat(0x1.8p23F);
  return hn::Sub(hn::BitCast(integers, hn::Add(x, rounder)), hn::BitCast(integers, rounder));
}

/// One row times its factors, two vectors at a time.
struct Row {
  const float* from;
  const float* factors;
  int64_t depth;

  template <class Work>
  HWY_INLINE void for_each_pair(const Work& work) const {
    int64_t k = 0;
    for (; k + 2 * kLanes <= depth; k += 2 * kLanes) {
      work(k, hn::Mul(load(from + k), load(factors + k)),
           hn::Mul(load(from + k + kLanes), load(factors + k + kLanes)));
    }
    if (k == depth) return;
    const Vector second =
        depth - k > kLanes ? load(from + k + kLanes, depth - k - kLanes) : splat(0);
    work(k, hn::Mul(load(from + k, depth - k), load(factors + k)),
         hn::Mul(second, load(factors + k + kLanes)));
  }

  /// Of the values as `change` makes them.
  template <class Change>
  HWY_INLINE float length(const Change& change) const {
    Vector sums[] = {splat(0), splat(0)};
    for_each_pair([&](int64_t /*k*/, Vector a, Vector b) TENON_INLINE_LAMBDA {
      sums[0] = hn::MulAdd(change(a), change(a), sums[0]);
      sums[1] = hn::MulAdd(change(b), change(b), sums[1]);
    });
    return hn::GetLane(hn::Sqrt(hn::SumOfLanes(kFloats, hn::Add(sums[0], sums[1]))));
  }

  /// What one step of the rounded row stands for.
  HWY_INLINE float scale() const {
    const float usual = length([](Vector x) TENON_INLINE_LAMBDA { return x; });
    if (HWY_LIKELY(usual > 0x1p-50F && usual < 0x1p60F)) return usual * (1 / kRoundedLength);
    // The squares may have vanished or overflowed.
    const float factor = usual < 1 ? 0x1p80F : 0x1p-80F;
    const float moved =
        length([&](Vector x) TENON_INLINE_LAMBDA { return hn::Mul(x, splat(factor)); });
    return std::isfinite(moved) ? moved * (1 / kRoundedLength) / factor : std::nanf("");
  }
};

void round_rows(const DotCall& call, const float* first, int64_t depth, const float* factors,
                const RoundedRows& to) {
  // A few rows wait for their scales together, and stay in L1 meanwhile.
  constexpr int64_t kRowsAtOnce = 6;
  const auto row_at = [&](int64_t row) {
    return Row{first + call.row_offset(row), factors, depth};
  };
  const hn::ScalableTag<int16_t> shorts;
  for (int64_t begin = 0; begin < call.rows; begin += kRowsAtOnce) {
    const int64_t end = std::min(call.rows, begin + kRowsAtOnce);
    for (int64_t row = begin; row < end; ++row) to.scales[row] = row_at(row).scale();
    for (int64_t row = begin; row < end; ++row) {
      const Vector inverse = splat(to.scales[row] > 0 ? 1 / to.scales[row] : 0);
      int16_t* values = to.values + row * to.stride;
      row_at(row).for_each_pair([&](int64_t k, Vector a, Vector b) TENON_INLINE_LAMBDA {
        hn::StoreU(hn::OrderedDemote2To(shorts, nearest(hn::Mul(a, inverse)),
                                        nearest(hn::Mul(b, inverse))),
                   shorts, values + k);
      });
    }
  }
}

RoundRowsKernel round_rows_entry() {
  return &round_rows;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(round_rows_entry);

RoundRowsKernel round_rows_kernel() {
  return HWY_DYNAMIC_DISPATCH(round_rows_entry)();
}

}  // namespace tenon::cpu
#endif
