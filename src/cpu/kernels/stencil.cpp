#include "cpu/kernels/stencil.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/stencil.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

struct Convolve {
  static HWY_INLINE Vector start(const StencilCall& call, int64_t channel) {
    return load(call.bias + channel);
  }
  static HWY_INLINE Vector weight(const float* weights, int64_t offset) {
    return load(weights + offset);
  }
  static HWY_INLINE Vector combine(Vector sum, Vector x, Vector weight) {
    return hn::MulAdd(x, weight, sum);
  }
  static HWY_INLINE Vector finish(const StencilCall& /*call*/, Vector sum, int64_t /*x*/) {
    return sum;
  }
};

struct Maximum : Convolve {
  static HWY_INLINE Vector start(const StencilCall& /*call*/, int64_t /*channel*/) {
    return splat(-std::numeric_limits<float>::infinity());
  }
  static HWY_INLINE Vector weight(const float* /*weights*/, int64_t /*offset*/) { return splat(0); }
  static HWY_INLINE Vector combine(Vector most, Vector x, Vector /*weight*/) {
    return at_least(most, x);
  }
};

struct Average : Maximum {
  static HWY_INLINE Vector start(const StencilCall& /*call*/, int64_t /*channel*/) {
    return splat(0);
  }
  static HWY_INLINE Vector combine(Vector sum, Vector x, Vector /*weight*/) {
    return hn::Add(sum, x);
  }
  static HWY_INLINE Vector finish(const StencilCall& call, Vector sum, int64_t x) {
    return hn::Mul(sum, splat(call.row_scale * call.column_scales[x]));
  }
};

/// Up to `kOutputs` neighbouring outputs from `x` on, for whole vectors of channels or, unless
/// `kWhole`, for the last few. With `kTaps` known, each input is loaded once for all windows that
/// hold it; 0 takes any window.
template <class Kind, int kTaps, int kStride, int kOutputs, bool kWhole, bool kInside>
HWY_NOINLINE void outputs(const StencilCall& shared, int64_t x, Interval channels) {
  // A copy, which the compiler knows that no store changes.
  const StencilCall call = shared;
  const int64_t count = kInside ? kOutputs : std::min<int64_t>(kOutputs, call.width - x);
  const int64_t first = x * call.stride - call.pad;
  const int64_t lanes = kWhole ? kLanes : channels.size();
  const auto inside = [&](int64_t column) {
    return kInside || static_cast<uint64_t>(column) < static_cast<uint64_t>(call.input_width);
  };
  constexpr int kInputs = kTaps > 0 ? (kOutputs - 1) * kStride + kTaps : 0;
  uint32_t present = 0;
  TENON_UNROLLED(j, kInputs) present |= static_cast<uint32_t>(inside(first + j)) << j;

  for (int64_t channel = channels.begin; channel < channels.end; channel += kLanes) {
    Vector sums[kOutputs];
    TENON_UNROLLED(i, kOutputs) sums[i] = Kind::start(call, channel);
    int64_t next_weight = channel / kLanes * call.weight_stride;
    for (const float* row : call.rows) {
      row += call.offset;
      if constexpr (kTaps > 0) {
        Vector weights[kTaps];
        TENON_UNROLLED(tap, kTaps)
        weights[tap] = Kind::weight(call.weights, next_weight + tap * kLanes);
        next_weight += kTaps * kLanes;
        const float* from = row + channel + first * call.pixel_stride;
        TENON_UNROLLED(j, kInputs) {
          if (HWY_LIKELY(present >> j & 1U)) {
            const Vector input = load(from, lanes);
            TENON_UNROLLED(tap, kTaps) {
              const int64_t i = (j - tap) / kStride;
              if (j >= tap && (j - tap) % kStride == 0 && i < kOutputs)
                sums[i] = Kind::combine(sums[i], input, weights[tap]);
            }
          }
          from += call.pixel_stride;
          keep_in_register(from);
        }
      } else {
        for (int64_t tap = 0; tap < call.taps; ++tap, next_weight += kLanes) {
          const Vector weight = Kind::weight(call.weights, next_weight);
          int64_t column = first + tap * call.dilation;
          TENON_UNROLLED(i, kOutputs) {
            if (HWY_LIKELY(inside(column))) {
              sums[i] = Kind::combine(
                  sums[i], load(row + channel + column * call.pixel_stride, lanes), weight);
            }
            column += call.stride;
          }
        }
      }
    }
    float* out = call.out + x * call.out_stride + channel;
    TENON_UNROLLED(i, kOutputs) {
      if (i >= count) break;
      const Vector value = Kind::finish(call, sums[i], x + i);
      store(at_most(at_least(value, splat(call.low)), splat(call.high)), out, lanes);
      out += call.out_stride;
      keep_in_register(out);
    }
  }
}

template <class Kind, int kTaps, int kStride, int kOutputs>
void row_in_blocks(const StencilCall& call) {
  const int64_t whole = round_down(call.channels, kLanes);
  for (int64_t x = 0; x < call.width; x += kOutputs) {
    const int64_t first = x * call.stride - call.pad;
    const int64_t last = first + (kOutputs - 1) * call.stride + (call.taps - 1) * call.dilation;
    if (first >= 0 && last < call.input_width && x + kOutputs <= call.width) {
      outputs<Kind, kTaps, kStride, kOutputs, true, true>(call, x, {0, whole});
    } else {
      outputs<Kind, kTaps, kStride, kOutputs, true, false>(call, x, {0, whole});
    }
    if (whole < call.channels)
      outputs<Kind, kTaps, kStride, kOutputs, false, false>(call, x, {whole, call.channels});
  }
}

bool has_window(const StencilCall& call, int64_t taps, int64_t stride) {
  return call.taps == taps && call.stride == stride && call.dilation == 1;
}

// Eight sums fill two FMA pipes. Seven nearly do, and waste less on many widths.
template <int kTaps, int kStride>
void convolve_row(const StencilCall& call) {
  if (divide_up(call.width, 7) == divide_up(call.width, 8)) {
    row_in_blocks<Convolve, kTaps, kStride, 7>(call);
  } else {
    row_in_blocks<Convolve, kTaps, kStride, 8>(call);
  }
}

void maximum(const StencilCall& call) {
  if (has_window(call, 3, 2)) return row_in_blocks<Maximum, 3, 2, 8>(call);
  if (has_window(call, 5, 1)) return row_in_blocks<Maximum, 5, 1, 7>(call);
  row_in_blocks<Maximum, 0, 0, 8>(call);
}

void convolve(const StencilCall& call);

/// With a stride of 1, outputs that lie a dilation apart see an undilated window on every so many
/// inputs.
void convolve_by_phases(const StencilCall& call) {
  const int64_t phases = call.dilation;
  for (int64_t phase = 0; phase < std::min(phases, call.width); ++phase) {
    StencilCall part = call;
    part.dilation = 1;
    part.pad = call.pad / phases;
    part.input_width = divide_up(std::max<int64_t>(0, call.input_width - phase), phases);
    part.offset += phase * call.pixel_stride;
    part.pixel_stride *= phases;
    part.out += phase * call.out_stride;
    part.width = divide_up(call.width - phase, phases);
    part.out_stride *= phases;
    convolve(part);
  }
}

void convolve(const StencilCall& call) {
  if (has_window(call, 3, 1)) return convolve_row<3, 1>(call);
  if (has_window(call, 3, 2)) return convolve_row<3, 2>(call);
  if (has_window(call, 5, 1)) return convolve_row<5, 1>(call);
  if (has_window(call, 5, 2)) return convolve_row<5, 2>(call);
  if (has_window(call, 7, 1)) return convolve_row<7, 1>(call);
  if (call.dilation > 1 && call.stride == 1 && call.pad % call.dilation == 0)
    return convolve_by_phases(call);
  row_in_blocks<Convolve, 0, 0, 8>(call);
}

}  // namespace

const StencilKernels* stencil_table() {
  static constexpr StencilKernels kTable{&convolve, &maximum, &row_in_blocks<Average, 0, 0, 8>};
  return &kTable;
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(stencil_table);

const StencilKernels& stencil_kernels() {
  return *HWY_DYNAMIC_DISPATCH(stencil_table)();
}

}  // namespace tenon::cpu
#endif
