#include "cpu/kernels/stencil.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/stencil.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

struct Convolve {
  /// Each lane meets so many input channels, and `Input` gives it the one at `member`.
  static HWY_INLINE int64_t members(const StencilCall& /*call*/) { return 1; }
  struct Input {
    HWY_INLINE Input(const StencilCall& /*call*/, int64_t /*member*/) {}
    HWY_INLINE Vector operator()(const float* from, int64_t lanes) const {
      return load(from, lanes);
    }
  };

  static HWY_INLINE Vector start(const StencilCall& call, int64_t channel) {
    return load(call.bias + channel);
  }
  static HWY_INLINE Vector next_weight(const float*& weights) {
    return load(std::exchange(weights, weights + kLanes));
  }
  static HWY_INLINE void combine(Vector& sum, Vector x, Vector weight) {
    accumulate_in_order(sum, x, weight);
  }
  static HWY_INLINE Vector finish(const StencilCall& /*call*/, Vector sum, int64_t /*x*/) {
    return sum;
  }
};

/// A group fills a vector.
struct ConvolveGroup : Convolve {
  static HWY_INLINE int64_t members(const StencilCall& call) { return call.group; }
  struct Input {
    HWY_INLINE Input(const StencilCall& /*call*/, int64_t member) : member_(member) {}
    HWY_INLINE Vector operator()(const float* from, int64_t /*lanes*/) const {
      return splat(from[member_]);
    }

   private:
    int64_t member_;
  };
};

/// A vector holds several groups.
struct ConvolveGroups : ConvolveGroup {
  struct Input {
    HWY_INLINE Input(const StencilCall& call, int64_t member) {
      const auto first = hn::And(hn::Iota(kIntegers, 0), hn::Set(kIntegers, -call.group));
      places_ = hn::Add(first, hn::Set(kIntegers, member));
      if constexpr (kWithinBlocks) {
        places_ = hn::MulAdd(hn::And(places_, hn::Set(kIntegers, 3)),
                             hn::Set(kIntegers, 0x04040404), hn::Set(kIntegers, 0x03020100));
      }
    }
    HWY_INLINE Vector operator()(const float* from, int64_t lanes) const {
      const Vector x = load(from, lanes);
      if constexpr (kWithinBlocks) {
        return hn::BitCast(kFloats, hn::TableLookupBytes(hn::BitCast(kIntegers, x), places_));
      } else {
        return hn::TableLookupLanes(x, hn::IndicesFromVec(kFloats, places_));
      }
    }

   private:
    static constexpr hn::RebindToSigned<Floats> kIntegers{};
    /// Whether no group is wider than 16 bytes, within which bytes move faster than lanes do.
    static constexpr bool kWithinBlocks = kLanes <= 8;

    hn::Vec<hn::RebindToSigned<Floats>> places_;
  };
};

struct Maximum : Convolve {
  static HWY_INLINE Vector start(const StencilCall& /*call*/, int64_t /*channel*/) {
    return splat(-std::numeric_limits<float>::infinity());
  }
  static HWY_INLINE Vector next_weight(const float*& /*weights*/) { return splat(0); }
  static HWY_INLINE void combine(Vector& most, Vector x, Vector /*weight*/) {
    most = at_least(most, x);
  }
};

struct Average : Maximum {
  static HWY_INLINE Vector start(const StencilCall& /*call*/, int64_t /*channel*/) {
    return splat(0);
  }
  static HWY_INLINE void combine(Vector& sum, Vector x, Vector /*weight*/) {
    sum = hn::Add(sum, x);
  }
  static HWY_INLINE Vector finish(const StencilCall& call, Vector sum, int64_t x) {
    return hn::Mul(sum, splat(call.row_scale * call.column_scales[x]));
  }
};

/// `kOutputs` neighbouring outputs, from `x` on, for one vector of channels after another. With
/// `kTaps` known, each input is loaded once for all windows that hold it; 0 takes any window.
///
/// A *usual* block has all its outputs and whole vectors, and lacks at most half a window of inputs
/// at either end. So few of its loads are guarded.
template <class Kind, int kTaps, int kStride, int kOutputs, bool kUsual>
class Block {
 public:
  HWY_INLINE Block(const StencilCall& call, int64_t x)
      : call_(call),
        x_(x),
        first_(x * call.stride - call.pad),
        inputs_(call.pixel_stride),
        outputs_(call.out_stride) {}

  HWY_INLINE void compute(int64_t channel, const float* weights) {
    const int64_t lanes = kUsual ? kLanes : call_.channels - channel;
    Vector sums[kOutputs];
    TENON_UNROLLED(i, kOutputs) sums[i] = Kind::start(call_, channel);
    int64_t offset = call_.offset + channel + first_ * call_.pixel_stride;
    keep_in_register(offset);
    for (const float* row : call_.rows) {
      if constexpr (kTaps > 0) {
        for (int64_t member = 0; member < Kind::members(call_); ++member)
          add_row(row + offset, lanes, {call_, member}, weights, sums);
      } else {
        add_any_row(row + offset, lanes, weights, sums);
      }
    }

    const int64_t count = kUsual ? kOutputs : call_.width - x_;
    TENON_UNROLLED(i, kOutputs) sums[i] = Kind::finish(call_, sums[i], x_ + std::min(i, count - 1));
    clamp_tile<kOutputs>(sums, call_.low, call_.high);
    outputs_.start(call_.out + x_ * call_.out_stride + channel);
    TENON_UNROLLED(i, kOutputs) {
      if (i >= count) break;
      store(sums[i], outputs_[i], lanes);
    }
  }

 private:
  HWY_INLINE void add_row(const float* first, int64_t lanes, const typename Kind::Input& read,
                          const float*& weights, Vector* sums) {
    constexpr int kInputs = (kOutputs - 1) * kStride + kTaps;
    constexpr int kGuarded = kUsual ? kTaps / 2 : kInputs;
    Vector taps[kTaps];
    TENON_UNROLLED(tap, kTaps) taps[tap] = Kind::next_weight(weights);
    inputs_.start(first);
    TENON_UNROLLED(j, kInputs) {
      const float* from = inputs_[j];
      if (HWY_UNLIKELY(j < kGuarded && j < before_)) continue;
      if (HWY_UNLIKELY(j >= kInputs - kGuarded && j >= until_)) continue;
      const Vector input = pinned(read(from, lanes));
      TENON_UNROLLED(tap, kTaps) {
        const int64_t i = (j - tap) / kStride;
        if (j >= tap && (j - tap) % kStride == 0 && i < kOutputs)
          Kind::combine(sums[i], input, taps[tap]);
      }
    }
  }

  HWY_INLINE void add_any_row(const float* first, int64_t lanes, const float*& weights,
                              Vector* sums) const {
    for (int64_t tap = 0; tap < call_.taps; ++tap) {
      const Vector weight = Kind::next_weight(weights);
      int64_t j = tap * call_.dilation;
      TENON_UNROLLED(i, kOutputs) {
        if (HWY_LIKELY(j >= before_ && j < until_))
          Kind::combine(sums[i], load(first + j * call_.pixel_stride, lanes), weight);
        j += call_.stride;
      }
    }
  }

  const StencilCall& call_;
  int64_t x_;
  /// The first window's first column. Counted from there, [before_, until_) are not padding.
  int64_t first_;
  int64_t before_ = -first_;
  int64_t until_ = call_.input_width - first_;
  Strided<const float> inputs_;
  Strided<float> outputs_;
};

/// Usual blocks stay within the row: the last overlaps the one before it.
template <class Kind, int kTaps, int kStride, int kOutputs, bool kUsual>
HWY_NOINLINE void blocks(const StencilCall& shared, Interval channels) {
  // A copy, which the compiler knows that no store changes.
  const StencilCall call = shared;
  const int64_t first_weight = channels.begin / kLanes * call.weight_stride;
  for (int64_t x = 0; x < call.width; x += kOutputs) {
    Block<Kind, kTaps, kStride, kOutputs, kUsual> block(
        call, kUsual ? std::min(x, call.width - kOutputs) : x);
    int64_t weight = first_weight;
    for (int64_t channel = channels.begin; channel < channels.end; channel += kLanes) {
      block.compute(channel, call.weights + weight);
      weight += call.weight_stride;
    }
  }
}

template <class Kind, int kTaps, int kStride, int kOutputs>
void row_in_blocks(const StencilCall& call) {
  const int64_t overhang = (call.width - 1) * kStride + kTaps - call.pad - call.input_width;
  const bool is_usual =
      call.width >= kOutputs && (kTaps == 0 || std::max(call.pad, overhang) <= kTaps / 2);
  const int64_t usual = is_usual ? round_down(call.channels, kLanes) : 0;
  if (usual > 0) blocks<Kind, kTaps, kStride, kOutputs, true>(call, {0, usual});
  if (usual < call.channels) blocks<Kind, kTaps, kStride, 7, false>(call, {usual, call.channels});
}

bool has_window(const StencilCall& call, int64_t taps, int64_t stride) {
  return call.taps == taps && call.stride == stride && call.dilation == 1;
}

// Eight sums fill two FMA pipes. Seven nearly do, and waste less on many widths.
template <int kTaps, int kStride, class Kind = Convolve>
void convolve_row(const StencilCall& call) {
  if (divide_up(call.width, 7) == divide_up(call.width, 8)) {
    row_in_blocks<Kind, kTaps, kStride, 7>(call);
  } else {
    row_in_blocks<Kind, kTaps, kStride, 8>(call);
  }
}

template <class Kind>
void convolve_groups(const StencilCall& call) {
  (call.stride == 1 ? convolve_row<3, 1, Kind> : convolve_row<3, 2, Kind>)(call);
}

void maximum(const StencilCall& call) {
  if (has_window(call, 2, 2)) return row_in_blocks<Maximum, 2, 2, 8>(call);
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
  if (call.group == kLanes) return convolve_groups<ConvolveGroup>(call);
  if (call.group > 1) return convolve_groups<ConvolveGroups>(call);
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
