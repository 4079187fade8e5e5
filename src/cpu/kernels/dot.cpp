#include "cpu/kernels/dot.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/dot.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// Two FMA pipes with a latency of 4 need 8 accumulators. 12 of 16 registers, or 24 of 32, leave
// room for the operands; and each row takes a general register, which allows 8.
constexpr int kMaxVectors = kRegisters == 32 ? 4 : 3;
constexpr int max_rows(int vectors, int spare_registers = 0) {
  return std::min(8, (kRegisters * 3 / 4 - spare_registers) / vectors);
}

// A core that another thread shares has half its slots for instructions, and then the loop's own
// count. They count most with AVX2, whose steps are short.
constexpr int64_t kStepsPerPrefetch = HWY_TARGET == HWY_AVX2 ? 4 : 2;
constexpr int64_t kUnrolledSteps = kLanes > 4 ? 2 * kStepsPerPrefetch : 2;

// The part of a panel that all rows pass over before the next part: half of the smallest L1.
constexpr int64_t kChunkBytes = int64_t{16} << 10;

// Without VNNI, x86 multiplies bytes exactly only by widening them, which is better done once.
constexpr bool kHasDotProducts = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX3_DL;

/// Four bytes of inputs in every lane. As a member's, the index becomes a part of the instruction.
template <class T>
HWY_INLINE auto broadcast_group(const T* input, int64_t index) {
  struct [[gnu::may_alias, gnu::packed]] Groups {
    float values[kUnrolledSteps];
  };
  const float group = reinterpret_cast<const Groups*>(input)->values[index];
  return hn::BitCast(hn::ScalableTag<T>(), splat(group));
}

/// Arm's operands are left free, so that one load may serve several lanes or registers.
template <class V>
HWY_INLINE V in_order(V x) {
  if constexpr (HWY_ARCH_X86) return pinned(x);
  return x;
}

/// The arithmetic of one combination of types. A lane takes `kGroup` steps of depth at once.
struct FloatDot {
  using Input = float;
  using Weight = float;
  using Sum = float;
  using Result = Sum;
  static constexpr int64_t kGroup = 1;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE Vector broadcast(const float* input, int64_t index) {
    return broadcast_group(input, index);
  }
  static HWY_INLINE Vector accumulate(Vector input, Vector weights, Vector sum) {
    accumulate_in_order(sum, input, weights);
    return sum;
  }
};

struct ShortDot {
  using Input = int16_t;
  using Weight = int16_t;
  using Sum = int32_t;
  using Result = Sum;
  static constexpr int64_t kGroup = 2;
  /// For products on their way to the sums.
  static constexpr int kSpareRegisters = kRegisters == 16 ? 2 : 0;

  static HWY_INLINE auto broadcast(const int16_t* input, int64_t index) {
    return broadcast_group(input, index);
  }
  template <class Shorts, class Sums>
  static HWY_INLINE Sums accumulate(Shorts input, Shorts weights, Sums sum) {
    const hn::ScalableTag<int32_t> tag;
    if constexpr (kHasDotProducts && HWY_ARCH_X86) {
      // One instruction, which leaves the second sum alone.
      Sums unused = hn::Zero(tag);
      return pinned(hn::ReorderWidenMulAccumulate(tag, input, weights, sum, unused));
    } else {
      return pinned(hn::Add(sum, hn::WidenMulPairwiseAdd(tag, input, weights)));
    }
  }
};

struct ScaledShortDot : ShortDot {
  using Result = float;
};

struct ByteDot {
  using Input = uint8_t;
  using Weight = int8_t;
  using Sum = int32_t;
  using Result = Sum;
  static constexpr int64_t kGroup = 4;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE auto broadcast(const uint8_t* input, int64_t index) {
    const auto bytes = broadcast_group(input, index);
#if HWY_ARCH_ARM_A64
    // Taking 128 off allows one sdot, where mixed signs take two udots and three more steps.
    const hn::ScalableTag<int8_t> signed_tag;
    return hn::Xor(hn::BitCast(signed_tag, bytes), hn::SignBit(signed_tag));
#else
    return bytes;
#endif
  }
  template <class Inputs, class Weights, class Sums>
  static HWY_INLINE Sums accumulate(Inputs input, Weights weights, Sums sum) {
#if HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON_WITHOUT_AES
    // Highway's form needs ten spare registers, and this one two.
    const int16x8_t low = vmull_s8(vget_low_s8(input.raw), vget_low_s8(weights.raw));
    const int16x8_t high = vmull_high_s8(input.raw, weights.raw);
    return pinned(hn::Add(sum, Sums(vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)))));
#else
    return in_order(hn::SumOfMulQuadAccumulate(hn::ScalableTag<int32_t>(), input, weights, sum));
#endif
  }
};

struct Prefetch {
  const std::byte* next;
  int64_t step;
};

/// Sums that stay in registers.
template <class Dot, int kRows, int kVectors>
class Tile {
 public:
  using Input = typename Dot::Input;
  using Weight = typename Dot::Weight;
  using Sum = typename Dot::Sum;
  using Result = typename Dot::Result;
  static constexpr int64_t kGroup = Dot::kGroup;

  HWY_INLINE Tile(const DotCall& call, int64_t row)
      : call_(call), row_(row), weights_(static_cast<const Weight*>(call.weights)) {
    const auto* input = static_cast<const Input*>(call.input);
    if (call.row_offsets) {
      TENON_UNROLLED(i, kRows) inputs_[i] = input + call.row_offsets[row + i];
    } else {
      input += row * call.input_stride;
      TENON_UNROLLED(i, kRows) {
        keep_in_register(input);
        inputs_[i] = input;
        input += call.input_stride;
      }
    }
    TENON_UNROLLED(j, kVectors) {
      if constexpr (kScales) {
        TENON_UNROLLED(i, kRows) sums_[i][j] = hn::Zero(hn::ScalableTag<Sum>());
      } else {
        TENON_UNROLLED(i, kRows) sums_[i][j] = bias(j);
      }
    }
    if (call.addend && call.addend != call.out)
      prefetch_tile<kRows, kVectors>(addend(), call.addend_stride);
    prefetch_tile<kRows, kVectors>(out(), call.out_stride);
  }

  /// Takes the next weights, and the inputs `steps` after index `k` in each row.
  HWY_INLINE void step(int64_t& k, int64_t steps = 0) {
    keep_in_register(k);
    const hn::ScalableTag<Weight> tag;
    hn::Vec<decltype(tag)> panel[kVectors];
    TENON_UNROLLED(j, kVectors) panel[j] = in_order(hn::LoadU(tag, weights_ + j * kLanes * kGroup));
    weights_ += kVectors * kLanes * kGroup;
    TENON_UNROLLED(i, kRows) {
      const auto input = in_order(Dot::broadcast(inputs_[i] + k, steps));
      TENON_UNROLLED(j, kVectors) sums_[i][j] = Dot::accumulate(input, panel[j], sums_[i][j]);
    }
  }

  HWY_INLINE void finish() {
    Results results;
    TENON_UNROLLED(j, kVectors) {
      TENON_UNROLLED(i, kRows) {
        if constexpr (kScales) {
          const Vector scale =
              hn::Mul(splat(call_.row_scales[row_ + i]), load(call_.column_scales + j * kLanes));
          results[i * kVectors + j] =
              hn::MulAdd(hn::ConvertTo(kFloats, pinned(sums_[i][j])), scale, bias(j));
        } else {
          results[i * kVectors + j] = sums_[i][j];
        }
      }
    }
    const int64_t last_lanes = call_.columns - (kVectors - 1) * kLanes;
    if (HWY_LIKELY(last_lanes == kLanes)) {
      write(results, kLanes);
    } else {
      write(results, last_lanes);
    }
  }

 private:
  static constexpr bool kScales = !std::is_same_v<Sum, Result>;
  using Results = hn::Vec<hn::ScalableTag<Result>>[kRows * kVectors];

  HWY_INLINE auto bias(int64_t j) const {
    const hn::ScalableTag<Result> tag;
    return call_.bias ? hn::LoadU(tag, static_cast<const Result*>(call_.bias) + j * kLanes)
                      : hn::Zero(tag);
  }
  const Result* addend() const {
    return static_cast<const Result*>(call_.addend) + row_ * call_.addend_stride;
  }
  Result* out() const { return static_cast<Result*>(call_.out) + row_ * call_.out_stride; }

  HWY_INLINE void write(Results& results, int64_t last_lanes) const {
    if (call_.addend) {
      const Result* from = addend();
      TENON_UNROLLED(i, kRows) {
        TENON_UNROLLED(j, kVectors) {
          results[i * kVectors + j] =
              hn::Add(results[i * kVectors + j],
                      load(from + j * kLanes, j + 1 < kVectors ? kLanes : last_lanes));
        }
        from += call_.addend_stride;
        keep_in_register(from);
      }
    }
    if constexpr (std::is_same_v<Result, float>)
      clamp_tile<kRows * kVectors>(results, call_.low, call_.high);
    const int64_t stride = call_.out_stride;
    Result* to = out();
    TENON_UNROLLED(i, kRows) {
      TENON_UNROLLED(j, kVectors)
      store(results[i * kVectors + j], to + j * kLanes, j + 1 < kVectors ? kLanes : last_lanes);
      to += stride;
      keep_in_register(to);
    }
  }

  const DotCall& call_;
  int64_t row_;
  const Input* inputs_[kRows];
  const Weight* weights_;
  hn::Vec<hn::ScalableTag<Sum>> sums_[kRows][kVectors];
};

/// Rows [begin, end) of a call, in tiles of kRows x kVectors.
template <class Dot, int kRows, int kVectors>
HWY_NOINLINE void tiles(const DotCall& call, int64_t begin, int64_t end, Prefetch& prefetch) {
  constexpr int64_t kGroup = Dot::kGroup;
  const int64_t depth = call.depth;
  const int64_t unrolled = depth & -(kUnrolledSteps * kGroup);
  auto [ahead, prefetch_step] = prefetch;
  for (int64_t row = begin; row < end; row += kRows) {
    Tile<Dot, kRows, kVectors> tile(call, row);
    if (depth == kGroup) {
      for (int64_t run : call.runs) tile.step(run);
    } else {
      for (const int64_t run : call.runs) {
        int64_t k = run;
        for (const int64_t last = k + unrolled; k != last; k += kUnrolledSteps * kGroup) {
          TENON_UNROLLED(i, kUnrolledSteps) {
            if (i % kStepsPerPrefetch == 0) {
              __builtin_prefetch(ahead, 0, 2);
              ahead += prefetch_step;
              keep_in_register(ahead);
            }
            tile.step(k, i);
          }
        }
        for (const int64_t last = k + depth - unrolled; k != last; k += kGroup) tile.step(k);
      }
    }
    tile.finish();
  }
  prefetch.next = ahead;
}

/// All rows over one chunk of the panel. Tiles differ by at most one row, so that none is too small
/// to keep the pipes busy.
template <class Dot, int kVectors>
void pass(const DotCall& call) {
  constexpr int kMaxRows = max_rows(kVectors, Dot::kSpareRegisters);
  static constexpr auto kTiles = []<int... kRows>(std::integer_sequence<int, kRows...>) {
    return std::array{&tiles<Dot, kRows + 1, kVectors>...};
  }(std::make_integer_sequence<int, kMaxRows>());
  const int64_t count = divide_up(call.rows, kMaxRows);
  int64_t height = kMaxRows;
  while (count * height > call.rows) --height;
  const int64_t taller_end = (call.rows - count * height) * (height + 1);

  // The prefetches are spread over the pass, and skip no line.
  const int64_t iterations =
      count * std::ssize(call.runs) * (call.depth / (kStepsPerPrefetch * Dot::kGroup));
  int64_t step = call.prefetch.empty() ? 0 : 64;
  while (step > 4 && step / 2 * iterations >= std::ssize(call.prefetch)) step /= 2;
  Prefetch prefetch{step > 0 ? call.prefetch.data() : static_cast<const std::byte*>(call.weights),
                    step};
  if (taller_end > 0) kTiles[height](call, 0, taller_end, prefetch);
  kTiles[height - 1](call, taller_end, call.rows, prefetch);
}

/// A chunk is several short runs or a piece of a long one.
template <class Dot>
HWY_NOINLINE void pass_in_chunks(const DotCall& whole, int64_t step_bytes,
                                 void (*pass)(const DotCall&)) {
  DotCall call = whole;
  const std::span<const int64_t> runs = call.runs;
  const int64_t run_bytes = whole.depth * step_bytes;
  const int64_t runs_per_chunk = std::max<int64_t>(1, kChunkBytes / run_bytes);
  const int64_t pieces = std::max<int64_t>(1, run_bytes / kChunkBytes);
  for (int64_t run = 0; run < std::ssize(runs); run += runs_per_chunk) {
    call.runs = runs.subspan(run, std::min(runs_per_chunk, std::ssize(runs) - run));
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const Interval depth = part_of(whole.depth, pieces, piece, kUnrolledSteps * Dot::kGroup);
      const bool last = run + runs_per_chunk >= std::ssize(runs) && piece + 1 == pieces;
      call.input = static_cast<const typename Dot::Input*>(whole.input) + depth.begin;
      call.depth = depth.size();
      run_chunk(call, whole, std::ssize(call.runs) * depth.size() * step_bytes, last,
                [&] { pass(call); });
    }
  }
}

template <class Dot>
void dot(const DotCall& call) {
  static constexpr auto kPasses = []<int... kVectors>(std::integer_sequence<int, kVectors...>) {
    return std::array{&pass<Dot, kVectors + 1>...};
  }(std::make_integer_sequence<int, kMaxVectors>());
  if (call.rows == 0) return;
  const int64_t vectors = divide_up(call.columns, kLanes);
  const int64_t step_bytes = vectors * kLanes * static_cast<int64_t>(sizeof(typename Dot::Weight));
  if (std::ssize(call.runs) * call.depth * step_bytes < 2 * kChunkBytes ||
      call.rows <= max_rows(kMaxVectors)) {
    kPasses[vectors - 1](call);
  } else {
    pass_in_chunks<Dot>(call, step_bytes, kPasses[vectors - 1]);
  }
}

template <class Dot, bool kWanted>
constexpr decltype(DotKernels::bytes) dot_if() {
  if constexpr (kWanted) return &dot<Dot>;
  return nullptr;
}

}  // namespace

const DotKernels* dot_table() {
  static constexpr DotKernels kTable{HWY_TARGET,
                                     kLanes,
                                     kBestVectors,
                                     kMaxVectors,
                                     max_rows(kBestVectors),
                                     &dot<FloatDot>,
                                     &dot<ShortDot>,
                                     dot_if<ScaledShortDot, HWY_ARCH_X86>(),
                                     dot_if<ByteDot, kHasDotProducts>()};
  return &kTable;
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(dot_table);

const DotKernels& dot_kernels() {
  return *HWY_DYNAMIC_DISPATCH(dot_table)();
}

}  // namespace tenon::cpu
#endif
