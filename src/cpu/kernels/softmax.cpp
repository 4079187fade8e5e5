#include "cpu/kernels/softmax.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"
#include "cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// A maximum may drop a NaN here, since the NaN reaches all results through the sum anyway.

constexpr float kLowest = -std::numeric_limits<float>::infinity();

/// The largest lane of `vector(i)` at any whole vector of a row, and of `last`, in every lane.
template <class VectorAt>
HWY_INLINE Vector row_maximum(int64_t whole, Vector last, const VectorAt& vector) {
  Vector even = last;
  Vector odd = last;
  int64_t i = 0;
  for (; i + 2 * kLanes <= whole; i += 2 * kLanes) {
    even = hn::Max(even, vector(i));
    odd = hn::Max(odd, vector(i + kLanes));
  }
  if (i < whole) even = hn::Max(even, vector(i));
  return hn::MaxOfLanes(kFloats, hn::Max(even, odd));
}

/// A sum of exp(x - maximum) that counts the maxima apart. Beside their 1s, the other terms would
/// be rounded away, and with them the logarithm of a probability that is close to 1.
struct SplitSum {
  Vector maxima;
  Vector others;

  // An implicit constructor would lack the instruction set.
  HWY_INLINE SplitSum() : maxima(splat(0)), others(splat(0)) {}

  HWY_INLINE void add(Vector shifted) {
    const auto is_maximum = hn::Eq(shifted, splat(0));
    maxima = hn::Add(maxima, hn::IfThenElseZero(is_maximum, splat(1)));
    others = hn::Add(others, hn::IfThenZeroElse(is_maximum, exp_non_positive(shifted)));
  }
};

/// Adds exp(x - maximum) of `whole` elements to `sum`, and stores them.
HWY_INLINE Vector exponentiate(const float* from, int64_t whole, Vector maximum, Vector sum,
                               float* to) {
  // Interleaving independent vectors hides the long latency of each.
  constexpr int64_t kGroup = 4;
  int64_t i = 0;
  for (; i + kGroup * kLanes <= whole; i += kGroup * kLanes) {
    Vector powers[kGroup];
    TENON_UNROLLED(j, kGroup) {
      powers[j] = exp_non_positive(hn::Sub(load(from + i + j * kLanes), maximum));
    }
    TENON_UNROLLED(j, kGroup) store(powers[j], to + i + j * kLanes);
    sum = hn::Add(sum, hn::Add(hn::Add(powers[0], powers[1]), hn::Add(powers[2], powers[3])));
  }
  for (; i < whole; i += kLanes) {
    const Vector power = exp_non_positive(hn::Sub(load(from + i), maximum));
    store(power, to + i);
    sum = hn::Add(sum, power);
  }
  return sum;
}

template <bool kLog>
void softmax_of_row(const float* from, int64_t count, float* to) {
  // The last 1 to `kLanes` elements stay in a register.
  const int64_t whole = (count - 1) / kLanes * kLanes;
  const Vector last = hn::LoadNOr(splat(kLowest), kFloats, from + whole, count - whole);
  const Vector maximum =
      row_maximum(whole, last, [&](int64_t i) TENON_INLINE_LAMBDA { return load(from + i); });
  const Vector last_powers = exp_non_positive(hn::Sub(last, maximum));
  Vector term;
  if constexpr (kLog) {
    SplitSum sum;
    sum.add(hn::Sub(last, maximum));
    for (int64_t i = 0; i < whole; i += kLanes) sum.add(hn::Sub(load(from + i), maximum));
    term = splat(
        std::log1p(hn::ReduceSum(kFloats, sum.maxima) - 1 + hn::ReduceSum(kFloats, sum.others)));
  } else {
    term = splat(1 / hn::ReduceSum(kFloats, exponentiate(from, whole, maximum, last_powers, to)));
  }
  const auto finish = [&](Vector x) TENON_INLINE_LAMBDA {
    return kLog ? hn::Sub(hn::Sub(x, maximum), term) : hn::Mul(x, term);
  };
  for (int64_t i = 0; i < whole; i += kLanes) store(finish(load((kLog ? from : to) + i)), to + i);
  store(finish(kLog ? last : last_powers), to + whole, count - whole);
}

void softmax_each_row(const SoftmaxCall& call) {
  const auto softmax = call.log ? softmax_of_row<true> : softmax_of_row<false>;
  for (int64_t row = 0; row < call.rows; ++row) {
    softmax(call.input + row * call.input_stride, call.columns, call.out + row * call.out_stride);
  }
}

Vector log_of_lanes(const SplitSum& sum) {
  float lanes[kLanes];
  store(hn::Add(hn::Sub(sum.maxima, splat(1)), sum.others), lanes);
  for (float& lane : lanes) lane = std::log1p(lane);
  return load(lanes);
}

/// `kVectors` vectors of columns from `first` on, each of which has `lanes` columns.
template <bool kLog, int kVectors>
HWY_INLINE void softmax_of_strip(const SoftmaxCall call, int64_t first, int64_t lanes) {
  const auto input = [&](int64_t row, int64_t vector) TENON_INLINE_LAMBDA {
    return load(call.input + row * call.input_stride + first + vector * kLanes, lanes);
  };
  const auto out = [&](int64_t row, int64_t vector) {
    return call.out + row * call.out_stride + first + vector * kLanes;
  };
  Vector maxima[kVectors];
  SplitSum sums[kVectors];
  TENON_UNROLLED(i, kVectors) maxima[i] = input(0, i);
  for (int64_t row = 1; row < call.rows; ++row) {
    TENON_UNROLLED(i, kVectors) maxima[i] = hn::Max(maxima[i], input(row, i));
  }
  for (int64_t row = 0; row < call.rows; ++row) {
    TENON_UNROLLED(i, kVectors) {
      const Vector shifted = hn::Sub(input(row, i), maxima[i]);
      if constexpr (kLog) {
        sums[i].add(shifted);
        store(shifted, out(row, i), lanes);
      } else {
        const Vector power = exp_non_positive(shifted);
        sums[i].others = hn::Add(sums[i].others, power);
        store(power, out(row, i), lanes);
      }
    }
  }
  Vector terms[kVectors];
  TENON_UNROLLED(i, kVectors) {
    terms[i] = kLog ? log_of_lanes(sums[i]) : hn::Div(splat(1), sums[i].others);
  }
  for (int64_t row = 0; row < call.rows; ++row) {
    TENON_UNROLLED(i, kVectors) {
      const Vector x = load(out(row, i), lanes);
      store(kLog ? hn::Sub(x, terms[i]) : hn::Mul(x, terms[i]), out(row, i), lanes);
    }
  }
}

template <bool kLog>
void softmax_of_columns(const SoftmaxCall& call) {
  constexpr int kVectors = 4;
  int64_t first = 0;
  for (; first + kVectors * kLanes <= call.columns; first += kVectors * kLanes) {
    softmax_of_strip<kLog, kVectors>(call, first, kLanes);
  }
  for (; first < call.columns; first += kLanes) {
    softmax_of_strip<kLog, 1>(call, first, call.columns - first);
  }
}

void softmax_each_column(const SoftmaxCall& call) {
  call.log ? softmax_of_columns<true>(call) : softmax_of_columns<false>(call);
}

/// Applies the scale and the mask, sets the padding to -inf, and leaves the maxima in `sums`.
template <bool kMasked>
void prepare_scores(const ScoresCall call) {
  const int64_t whole = (call.columns - 1) / kLanes * kLanes;
  const auto used = hn::FirstN(kFloats, call.columns - whole);
  const Vector scale = splat(call.scale);
  for (int64_t row = 0; row < call.rows; ++row) {
    float* scores = call.scores + row * call.scores_stride;
    const auto logits = [&](int64_t i, int64_t lanes) TENON_INLINE_LAMBDA {
      if constexpr (kMasked) {
        const Vector mask = load(call.mask + row * call.mask_stride + i, lanes);
        return hn::MulAdd(load(scores + i), scale, mask);
      } else {
        return hn::Mul(load(scores + i), scale);
      }
    };
    const Vector last = hn::IfThenElse(used, logits(whole, call.columns - whole), splat(kLowest));
    store(last, scores + whole);
    call.sums[row] = hn::GetLane(row_maximum(whole, last, [&](int64_t i) TENON_INLINE_LAMBDA {
      const Vector x = logits(i, kLanes);
      store(x, scores + i);
      return x;
    }));
  }
}

void exponentiate_scores(const ScoresCall& call) {
  // With all maxima found first, no row has to wait for its own.
  call.mask != nullptr ? prepare_scores<true>(call) : prepare_scores<false>(call);
  const int64_t padded = (call.columns + kLanes - 1) / kLanes * kLanes;
  for (int64_t row = 0; row < call.rows; ++row) {
    float* scores = call.scores + row * call.scores_stride;
    const Vector maximum = splat(call.sums[row]);
    call.sums[row] =
        hn::ReduceSum(kFloats, exponentiate(scores, padded, maximum, splat(0), scores));
  }
}

void divide_rows(const DivideCall& call) {
  with_widest_tag<Floats>(call.columns, [&](auto tag) TENON_INLINE_LAMBDA {
    for (int64_t row = 0; row < call.rows; ++row) {
      const float* from = call.input + row * call.input_stride;
      float* to = call.out + row * call.out_stride;
      const auto factor = hn::Set(tag, 1 / call.sums[row]);
      cover(call.columns, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        hn::StoreU(hn::Mul(hn::LoadU(tag, from + i), factor), tag, to + i);
      });
    }
  });
}

const SoftmaxKernels* softmax_table() {
  static constexpr SoftmaxKernels kTable{softmax_each_row, softmax_each_column, exponentiate_scores,
                                         divide_rows};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(softmax_table);

const SoftmaxKernels& softmax_kernels() {
  return *HWY_DYNAMIC_DISPATCH(softmax_table)();
}

}  // namespace tenon::cpu
#endif
