#include "cpu/kernels/reduce.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/reduce.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

struct Sum {
  static constexpr float kIdentity = 0;

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::Add(a, b);
  }
};

struct Max {
  static constexpr float kIdentity = -std::numeric_limits<float>::infinity();

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
  }
};

struct Min {
  static constexpr float kIdentity = std::numeric_limits<float>::infinity();

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a);
  }
};

/// Combines `kCount` vectors that lie `stride` apart. As a tree, it has little latency and error.
template <class Op, int kCount, class Tag>
HWY_INLINE hn::Vec<Tag> combine_tree(Tag tag, const float* from, int64_t stride) {
  if constexpr (kCount == 1) {
    return hn::LoadU(tag, from);
  } else {
    return Op::combine(combine_tree<Op, kCount / 2>(tag, from, stride),
                       combine_tree<Op, kCount / 2>(tag, from + kCount / 2 * stride, stride));
  }
}

template <class Op, class Tag>
HWY_INLINE float combine_lanes(Tag /*tag*/, hn::Vec<Tag> value) {
  if constexpr (kLanesOf<Tag> == 1) {
    return hn::GetLane(value);
  } else {
    const hn::Half<Tag> half;
    return combine_lanes<Op>(half,
                             Op::combine(hn::LowerHalf(half, value), hn::UpperHalf(half, value)));
  }
}

/// As many streams as a set of the L1 cache has ways, so that no stride makes them collide.
constexpr int kTreeSize = 8;

template <class Op>
void reduce_each_row(const ReduceCall& call) {
  const int64_t columns = call.columns;
  const Vector identity = splat(Op::kIdentity);
  for (int64_t row = 0; row < call.rows; ++row) {
    const float* from = call.input + row * call.input_stride;
    Vector total = identity;
    int64_t i = 0;
    for (; i + kTreeSize * kLanes <= columns; i += kTreeSize * kLanes) {
      total = Op::combine(total, combine_tree<Op, kTreeSize>(kFloats, from + i, kLanes));
    }
    for (; i + kLanes <= columns; i += kLanes) total = Op::combine(total, load(from + i));
    if (i < columns) {
      total = Op::combine(total, hn::LoadNOr(identity, kFloats, from + i, columns - i));
    }
    call.out[row * call.out_stride] = combine_lanes<Op>(kFloats, total) * call.scale;
  }
}

/// Combines `kCount` rows into the results so far.
template <class Op, int kCount>
HWY_INLINE void accumulate_rows(const float* from, int64_t stride, int64_t columns, float* out) {
  partition<Floats>(0, columns, [&](auto tag, int64_t i) TENON_INLINE_LAMBDA {
    const auto rows = combine_tree<Op, kCount>(tag, from + i, stride);
    hn::StoreU(Op::combine(hn::LoadU(tag, out + i), rows), tag, out + i);
  });
}

template <class Op>
void reduce_each_column(const ReduceCall& call) {
  // The running results stay on the stack, as `out` may share a cache line with another thread's.
  constexpr int64_t kStrip = 1024;
  HWY_ALIGN float totals[kStrip];
  const int64_t stride = call.input_stride;
  for (int64_t first = 0; first < call.columns; first += kStrip) {
    const int64_t columns = std::min(kStrip, call.columns - first);
    const float* from = call.input + first;
    partition<Floats>(0, columns, [&](auto tag, int64_t i) TENON_INLINE_LAMBDA {
      hn::StoreU(hn::Set(tag, Op::kIdentity), tag, totals + i);
    });
    int64_t row = 0;
    for (; row + kTreeSize <= call.rows; row += kTreeSize) {
      accumulate_rows<Op, kTreeSize>(from + row * stride, stride, columns, totals);
    }
    for (; row < call.rows; ++row) {
      accumulate_rows<Op, 1>(from + row * stride, stride, columns, totals);
    }
    partition<Floats>(0, columns, [&](auto tag, int64_t i) TENON_INLINE_LAMBDA {
      const auto result = hn::Mul(hn::LoadU(tag, totals + i), hn::Set(tag, call.scale));
      hn::StoreU(result, tag, call.out + first + i);
    });
  }
}

template <class Op>
constexpr ReduceKernels::Operation kOperation{reduce_each_row<Op>, reduce_each_column<Op>};

const ReduceKernels* reduce_table() {
  static constexpr ReduceKernels kTable{kOperation<Sum>, kOperation<Max>, kOperation<Min>};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(reduce_table);

const ReduceKernels& reduce_kernels() {
  return *HWY_DYNAMIC_DISPATCH(reduce_table)();
}

}  // namespace tenon::cpu
#endif
