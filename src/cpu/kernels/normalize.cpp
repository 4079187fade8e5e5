#include "cpu/kernels/normalize.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/normalize.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Doubles = hn::ScalableTag<double>;

/// The sums of deviations from a pivot, and of their squares.
template <class Tag>
struct Moments {
  hn::Vec<Tag> sum;
  hn::Vec<Tag> squares;

  HWY_INLINE Moments() : sum(hn::Zero(Tag())), squares(hn::Zero(Tag())) {}

  HWY_INLINE void add(const float* from, hn::Vec<hn::Rebind<float, Tag>> pivot) {
    const auto x = hn::LoadU(hn::Rebind<float, Tag>(), from);
    const auto deviation = hn::PromoteTo(Tag(), hn::Sub(x, pivot));
    sum = hn::Add(sum, deviation);
    squares = hn::MulAdd(deviation, deviation, squares);
  }

  HWY_INLINE void add(const Moments& other) {
    sum = hn::Add(sum, other.sum);
    squares = hn::Add(squares, other.squares);
  }
};

/// Independent sums, to hide the latency of adding.
constexpr int64_t kChains = 4;

HWY_INLINE Standardizer standardizer_of(const float* row, int64_t count, float epsilon) {
  constexpr int64_t kStep = kLanesOf<Doubles>;
  const auto pivot = hn::Set(hn::Rebind<float, Doubles>(), row[0]);
  Moments<Doubles> chains[kChains];
  int64_t i = 0;
  for (; i + kChains * kStep <= count; i += kChains * kStep) {
    TENON_UNROLLED(j, kChains) chains[j].add(row + i + j * kStep, pivot);
  }
  for (; i + kStep <= count; i += kStep) chains[0].add(row + i, pivot);
  TENON_UNROLLED(j, kChains - 1) chains[0].add(chains[j + 1]);
  double sum = hn::ReduceSum(Doubles(), chains[0].sum);
  double squares = hn::ReduceSum(Doubles(), chains[0].squares);
  for (; i < count; ++i) {
    const double deviation = row[i] - row[0];
    sum += deviation;
    squares += deviation * deviation;
  }
  const double share = 1 / static_cast<double>(count);
  const double offset = sum * share;
  return {row[0] + offset, squares * share - offset * offset, epsilon};
}

void normalize_each_row(const NormalizeCall& call, float epsilon) {
  const int64_t columns = call.columns;
  with_widest_tag<Floats>(columns, [&](auto tag) TENON_INLINE_LAMBDA {
    // Working one row ahead hides the latency of the square root and the division.
    Standardizer next(0, 1, 0);
    for (int64_t row = -1; row < call.rows; ++row) {
      const auto center = hn::Set(tag, next.center);
      const auto factor = hn::Set(tag, next.factor);
      const auto shift = hn::Set(tag, next.shift);
      if (row + 1 < call.rows) {
        next = standardizer_of(call.input + (row + 1) * call.input_stride, columns, epsilon);
      }
      if (row < 0) continue;
      const float* from = call.input + row * call.input_stride;
      float* to = call.out + row * call.out_stride;
      cover(columns, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        const auto x = hn::LoadU(tag, from + i);
        hn::StoreU(hn::MulAdd(hn::Sub(x, center), factor, shift), tag, to + i);
      });
    }
  });
}

template <int kRows>
HWY_INLINE void add_moments_of_rows(const MomentsCall call, int64_t first_row) {
  const float* from = call.input + first_row * call.input_stride;
  partition<Doubles>(0, call.columns, [&]<class Tag>(Tag tag, int64_t i) TENON_INLINE_LAMBDA {
    const auto pivot = hn::LoadU(hn::Rebind<float, Tag>(), call.pivots + i);
    Moments<Tag> moments;
    TENON_UNROLLED(row, kRows) moments.add(from + row * call.input_stride + i, pivot);
    hn::StoreU(hn::Add(hn::LoadU(tag, call.sums + i), moments.sum), tag, call.sums + i);
    hn::StoreU(hn::Add(hn::LoadU(tag, call.squares + i), moments.squares), tag, call.squares + i);
  });
}

void column_moments(const MomentsCall& call) {
  constexpr int kRows = 8;
  int64_t row = 0;
  for (; row + kRows <= call.rows; row += kRows) add_moments_of_rows<kRows>(call, row);
  for (; row < call.rows; ++row) add_moments_of_rows<1>(call, row);
}

void normalize_each_column(const NormalizeCall& call, const float* standardizers) {
  const int64_t columns = call.columns;
  const float* centers = standardizers;
  const float* factors = centers + columns;
  const float* shifts = factors + columns;
  with_widest_tag<Floats>(columns, [&](auto tag) TENON_INLINE_LAMBDA {
    for (int64_t row = 0; row < call.rows; ++row) {
      const float* from = call.input + row * call.input_stride;
      float* to = call.out + row * call.out_stride;
      cover(columns, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        const auto centered = hn::Sub(hn::LoadU(tag, from + i), hn::LoadU(tag, centers + i));
        hn::StoreU(hn::MulAdd(centered, hn::LoadU(tag, factors + i), hn::LoadU(tag, shifts + i)),
                   tag, to + i);
      });
    }
  });
}

const NormalizeKernels* normalize_table() {
  static constexpr NormalizeKernels kTable{normalize_each_row, column_moments,
                                           normalize_each_column};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(normalize_table);

const NormalizeKernels& normalize_kernels() {
  return *HWY_DYNAMIC_DISPATCH(normalize_table)();
}

}  // namespace tenon::cpu
#endif
