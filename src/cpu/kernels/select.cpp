#include "cpu/kernels/select.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/select.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

struct Equal {
  template <class V>
  static HWY_INLINE auto test(V x, V bar) {
    return hn::Or(hn::Eq(x, bar), hn::IsNaN(x));
  }
};

struct Above {
  template <class V>
  static HWY_INLINE auto test(V x, V bar) {
    return hn::Not(hn::Le(x, bar));
  }
};

struct Below {
  template <class V>
  static HWY_INLINE auto test(V x, V bar) {
    return hn::Not(hn::Ge(x, bar));
  }
};

template <class Relation>
int64_t find(const float* row, int64_t begin, int64_t end, float bar) {
  const Vector bars = splat(bar);
  // Most elements fail, so one branch serves two vectors.
  for (; begin + 2 * kLanes <= end; begin += 2 * kLanes) {
    const auto first = Relation::test(load(row + begin), bars);
    const auto second = Relation::test(load(row + begin + kLanes), bars);
    if (!hn::AllFalse(kFloats, hn::Or(first, second))) break;
  }
  for (; begin < end; begin += kLanes) {
    const int64_t lane =
        hn::FindFirstTrue(kFloats, Relation::test(load(row + begin, end - begin), bars));
    if (lane >= 0) return std::min(begin + lane, end);
  }
  return end;
}

template <class Relation>
void position_in_each_column(const PositionCall& call) {
  // Rows are read in order, while the best so far stay in the L1 cache.
  constexpr int64_t kStrip = 1024;
  HWY_ALIGN float best[kStrip];
  HWY_ALIGN int32_t positions[kStrip];
  for (int64_t first = 0; first < call.columns; first += kStrip) {
    const int64_t columns = std::min(kStrip, call.columns - first);
    std::copy_n(call.input + first, columns, best);
    std::fill_n(positions, columns, 0);
    for (int32_t row = 1; row < call.rows; ++row) {
      const float* from = call.input + row * call.input_stride + first;
      partition<Floats>(0, columns, [&](auto tag, int64_t i) TENON_INLINE_LAMBDA {
        const hn::Rebind<int32_t, decltype(tag)> integers;
        const auto x = hn::LoadU(tag, from + i);
        const auto old = hn::LoadU(tag, best + i);
        const auto wins = hn::AndNot(hn::IsNaN(old), Relation::test(x, old));
        hn::StoreU(hn::IfThenElse(wins, x, old), tag, best + i);
        hn::StoreU(hn::IfThenElse(hn::RebindMask(integers, wins), hn::Set(integers, row),
                                  hn::LoadU(integers, positions + i)),
                   integers, positions + i);
      });
    }
    std::copy_n(positions, columns, call.out + first);
  }
}

const SelectKernels* select_table() {
  static constexpr SelectKernels kTable{position_in_each_column<Above>,
                                        position_in_each_column<Below>, find<Equal>, find<Above>,
                                        find<Below>};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(select_table);

const SelectKernels& select_kernels() {
  return *HWY_DYNAMIC_DISPATCH(select_table)();
}

}  // namespace tenon::cpu
#endif
