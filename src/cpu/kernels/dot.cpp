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

// The part of a panel that all rows pass over before the next part: half of the smallest L1.
constexpr int64_t kChunkBytes = int64_t{16} << 10;

// Without VNNI, x86 multiplies bytes exactly only by widening them, which is better done once.
constexpr bool kHasDotProducts = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX3_DL;

/// Four bytes of inputs in every lane.
template <class T>
HWY_INLINE auto broadcast_group(const T* input) {
  float group = 0;
  hwy::CopyBytes<4>(input, &group);
  return hn::BitCast(hn::ScalableTag<T>(), splat(group));
}

/// Else the compiler adds two steps' products to each other first, and spills the earlier ones.
template <class Sums>
HWY_INLINE Sums kept_apart(Sums sum) {
#if HWY_ARCH_ARM_A64
  asm("" : "+w"(sum.raw));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm("" : "+v"(sum.raw));
#endif
  return sum;
}

/// The arithmetic of one combination of types. A lane takes `kGroup` steps of depth at once.
struct FloatDot {
  using Input = float;
  using Weight = float;
  using Sum = float;
  using Result = Sum;
  static constexpr int64_t kGroup = 1;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE Vector broadcast(const float* input) { return splat(*input); }
  static HWY_INLINE Vector accumulate(Vector input, Vector weights, Vector sum) {
    return hn::MulAdd(input, weights, sum);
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

  static HWY_INLINE auto broadcast(const int16_t* input) { return broadcast_group(input); }
  template <class Shorts, class Sums>
  static HWY_INLINE Sums accumulate(Shorts input, Shorts weights, Sums sum) {
    const hn::ScalableTag<int32_t> tag;
    if constexpr (kHasDotProducts && HWY_ARCH_X86) {
      // One instruction, which leaves the second sum alone.
      Sums unused = hn::Zero(tag);
      return hn::ReorderWidenMulAccumulate(tag, input, weights, sum, unused);
    } else {
      return kept_apart(hn::Add(sum, hn::WidenMulPairwiseAdd(tag, input, weights)));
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

  static HWY_INLINE auto broadcast(const uint8_t* input) {
    const auto bytes = broadcast_group(input);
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
    return kept_apart(hn::Add(sum, Sums(vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)))));
#else
    return hn::SumOfMulQuadAccumulate(hn::ScalableTag<int32_t>(), input, weights, sum);
#endif
  }
};

struct Prefetch {
  const std::byte* next;
  int64_t step;
};

/// Rows [begin, end) of a call, in tiles of kRows x kVectors that stay in registers.
template <class Dot, int kRows, int kVectors>
HWY_NOINLINE void tiles(const DotCall& call, int64_t begin, int64_t end, Prefetch& prefetch) {
  using Input = typename Dot::Input;
  using Sum = typename Dot::Sum;
  using Result = typename Dot::Result;
  constexpr bool kScales = !std::is_same_v<Sum, Result>;
  constexpr int64_t kGroup = Dot::kGroup;
  const hn::ScalableTag<Sum> sum_tag;
  const hn::ScalableTag<typename Dot::Weight> weight_tag;
  const int64_t last_lanes = call.columns - (kVectors - 1) * kLanes;
  const int64_t depth = call.depth;
  auto [ahead, prefetch_step] = prefetch;
  const auto bias = [&](int64_t j) TENON_INLINE_LAMBDA {
    const hn::ScalableTag<Result> tag;
    return call.bias ? hn::LoadU(tag, static_cast<const Result*>(call.bias) + j * kLanes)
                     : hn::Zero(tag);
  };

  for (int64_t row = begin; row < end; row += kRows) {
    const Input* inputs[kRows];
    TENON_UNROLLED(i, kRows) {
      inputs[i] = static_cast<const Input*>(call.input) + call.row_offset(row + i);
    }
    hn::Vec<decltype(sum_tag)> sums[kRows][kVectors];
    TENON_UNROLLED(j, kVectors) {
      if constexpr (kScales) {
        TENON_UNROLLED(i, kRows) sums[i][j] = hn::Zero(sum_tag);
      } else {
        TENON_UNROLLED(i, kRows) sums[i][j] = bias(j);
      }
    }
    const auto* addend = static_cast<const Result*>(call.addend);
    if (addend) {
      addend += row * call.addend_stride;
      prefetch_tile<kRows, kVectors>(addend, call.addend_stride);
    }
    prefetch_tile<kRows, kVectors>(static_cast<const Result*>(call.out) + row * call.out_stride,
                                   call.out_stride);

    const auto* weights = static_cast<const typename Dot::Weight*>(call.weights);
    const auto step = [&](int64_t k) TENON_INLINE_LAMBDA {
      hn::Vec<decltype(weight_tag)> panel[kVectors];
      TENON_UNROLLED(j, kVectors) panel[j] = hn::LoadU(weight_tag, weights + j * kLanes * kGroup);
      weights += kVectors * kLanes * kGroup;
      TENON_UNROLLED(i, kRows) {
        const auto input = Dot::broadcast(inputs[i] + k);
        TENON_UNROLLED(j, kVectors) sums[i][j] = Dot::accumulate(input, panel[j], sums[i][j]);
      }
    };
    if (depth == kGroup) {
      for (const int64_t run : call.runs) step(run);
    } else {
      for (const int64_t run : call.runs) {
        int64_t k = run;
        for (const int64_t last = run + depth - kGroup; k < last; k += 2 * kGroup) {
          __builtin_prefetch(ahead, 0, 2);
          ahead += prefetch_step;
          step(k);
          step(k + kGroup);
        }
        if (k < run + depth) step(k);
      }
    }

    hn::Vec<hn::ScalableTag<Result>> results[kRows][kVectors];
    TENON_UNROLLED(j, kVectors) {
      TENON_UNROLLED(i, kRows) {
        if constexpr (kScales) {
          const Vector scale =
              hn::Mul(splat(call.row_scales[row + i]), load(call.column_scales + j * kLanes));
          results[i][j] = hn::MulAdd(hn::ConvertTo(kFloats, sums[i][j]), scale, bias(j));
        } else {
          results[i][j] = sums[i][j];
        }
      }
    }
    if (addend) {
      TENON_UNROLLED(i, kRows) {
        TENON_UNROLLED(j, kVectors) {
          results[i][j] = hn::Add(
              results[i][j], load(addend + j * kLanes, j + 1 < kVectors ? kLanes : last_lanes));
        }
        addend += call.addend_stride;
      }
    }
    if constexpr (std::is_same_v<Result, float>) {
      const Vector low = splat(call.low);
      const Vector high = splat(call.high);
      TENON_UNROLLED(i, kRows) {
        TENON_UNROLLED(j, kVectors) results[i][j] = at_most(at_least(results[i][j], low), high);
      }
    }
    const int64_t out_stride = call.out_stride;
    Result* out = static_cast<Result*>(call.out) + row * out_stride;
    TENON_UNROLLED(i, kRows) {
      TENON_UNROLLED(j, kVectors)
      store(results[i][j], out + j * kLanes, j + 1 < kVectors ? kLanes : last_lanes);
      out += out_stride;
    }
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
  const int64_t iterations = count * std::ssize(call.runs) * (call.depth / (2 * Dot::kGroup));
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
      const Interval depth = part_of(whole.depth, pieces, piece, 2 * Dot::kGroup);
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
