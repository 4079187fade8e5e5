#include "cpu/kernels/resize.h"

#include <hwy/cache_control.h>

#include <array>
#include <utility>

#include "base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/resize.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

template <class Tag>
struct Tap {
  const float* from;
  hn::Vec<Tag> weight;
};

/// Fills `count` elements with the weighted sum of the runs `tap_at(t)`. `kTaps` is `taps`, which
/// keeps them in registers, or 0.
template <int kTaps, bool kStream = false, class Tag, class TapAt>
HWY_INLINE void mix_run(Tag tag, int taps, const TapAt& tap_at, int64_t count, float* to) {
  constexpr int kHeld = kTaps > 0 ? kTaps : 1;
  // A default constructor of `Tap` would lack the instruction set that NEON's vectors need.
  const auto held = [&]<int... kTap>(std::integer_sequence<int, kTap...>) TENON_INLINE_LAMBDA {
    return std::array{tap_at(kTap)...};
  }(std::make_integer_sequence<int, kHeld>());
  const auto mix = [&](int64_t i) TENON_INLINE_LAMBDA {
    auto sum = hn::Mul(hn::LoadU(tag, held[0].from + i), held[0].weight);
    const auto add = [&](const Tap<Tag>& tap) TENON_INLINE_LAMBDA {
      sum = hn::MulAdd(hn::LoadU(tag, tap.from + i), tap.weight, sum);
    };
    TENON_UNROLLED(t, kHeld - 1) add(held[t + 1]);
    if constexpr (kTaps == 0) {
      for (int t = 1; t < taps; ++t) add(tap_at(t));
    }
    kStream ? hn::Stream(sum, tag, to + i) : hn::StoreU(sum, tag, to + i);
  };
  // Most of a long run goes four vectors at a time, in stores that straddle no cache lines.
  constexpr int64_t kStep = kLanesOf<Tag>;
  int64_t done = 0;
  if (kStep == kLanes && kTaps > 0 && count >= 32 * kStep) {
    done = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) / sizeof(float) % kStep);
    if (done > 0) mix(0);
    for (; done + 5 * kStep <= count; done += 4 * kStep) {
      TENON_UNROLLED(i, 4) mix(done + i * kStep);
    }
  }
  cover(count - done, kStep, [&](int64_t i) TENON_INLINE_LAMBDA { mix(done + i); });
}

template <int kTaps>
void mix_pixels_with(const MixPixelsCall call) {
  const int taps = kTaps > 0 ? kTaps : call.taps;
  with_widest_tag<Floats>(call.channels, [&]<class Tag>(Tag tag) TENON_INLINE_LAMBDA {
    for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
      const auto tap_at = [&](int64_t t) TENON_INLINE_LAMBDA {
        const int64_t entry = pixel * taps + t;
        return Tap<Tag>{call.input + call.indices[entry] * call.input_stride,
                        hn::Set(tag, call.weights[entry])};
      };
      mix_run<kTaps>(tag, taps, tap_at, call.channels, call.out + pixel * call.out_stride);
    }
  });
}

void mix_pixels(const MixPixelsCall& call) {
  switch (call.taps) {
    case 1: return mix_pixels_with<1>(call);
    case 2: return mix_pixels_with<2>(call);
    default: return mix_pixels_with<0>(call);
  }
}

using Quad = hn::FixedTag<float, kNeighbourLanes>;

/// With two offsets, half of the lanes come from each.
template <class Tag, class T, class... Offset>
HWY_INLINE hn::Vec<Tag> load_as_floats(Tag tag, const T* row, int64_t low, Offset... high) {
  const hn::Rebind<T, Tag> whole;
  const auto stored = [&]() TENON_INLINE_LAMBDA {
    if constexpr (sizeof...(high) == 0) {
      return hn::LoadU(whole, row + low);
    } else {
      const hn::Half<hn::Rebind<T, Tag>> half;
      return hn::Combine(whole, hn::LoadU(half, row + high)..., hn::LoadU(half, row + low));
    }
  }();
  if constexpr (hwy::IsFloat<T>()) {
    return stored;
  } else {
    return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), stored));
  }
}

/// Each step is done for all `kPixels` before the next, since one pixel alone is a long chain of
/// latencies.
template <class T, bool kTwoRows, int64_t kChannels, int64_t kPixels>
HWY_INLINE void mix_group(const MixNeighboursCall& call, const hn::Vec<Quad> (&row_weights)[2],
                          int64_t first) {
  // With one channel a vector holds both neighbours of two pixels, and else one neighbour of one.
  constexpr bool kPairs = kChannels == 1 && kPixels == kNeighbourLanes;
  constexpr int64_t kVectors = kPairs ? 2 : 2 * kPixels;
  const Quad quad;
  const int32_t* indices = call.indices + 2 * first;
  const float* weights = call.weights + 2 * first;
  float* out = call.out + first * kChannels;
  const auto read = [&](const void* row, int64_t i) TENON_INLINE_LAMBDA {
    const auto* elements = static_cast<const T*>(row);
    if constexpr (kPairs) return load_as_floats(quad, elements, indices[4 * i], indices[4 * i + 2]);
    return load_as_floats(quad, elements, (indices[i / 2 * 2] + i % 2) * kChannels);
  };

  hn::Vec<Quad> values[kVectors];
  TENON_UNROLLED(i, kVectors) values[i] = read(call.row, i);
  if constexpr (kTwoRows) {
    TENON_UNROLLED(i, kVectors) values[i] = hn::Mul(values[i], row_weights[0]);
    TENON_UNROLLED(i, kVectors)
    values[i] = hn::MulAdd(read(call.second_row, i), row_weights[1], values[i]);
  }
  if constexpr (kPairs) {
    TENON_UNROLLED(i, 2) values[i] = hn::Mul(values[i], hn::LoadU(quad, weights + 4 * i));
    hn::StoreU(hn::Add(hn::ConcatEven(quad, values[1], values[0]),
                       hn::ConcatOdd(quad, values[1], values[0])),
               quad, out);
  } else {
    TENON_UNROLLED(i, kPixels)
    values[2 * i] = hn::Mul(values[2 * i], hn::Set(quad, weights[2 * i]));
    TENON_UNROLLED(i, kPixels) {
      hn::StoreU(hn::MulAdd(values[2 * i + 1], hn::Set(quad, weights[2 * i + 1]), values[2 * i]),
                 quad, out + i * kChannels);
    }
  }
}

template <class T, bool kTwoRows, int64_t kChannels>
void mix_neighbours_of(const MixNeighboursCall call) {
  const hn::Vec<Quad> row_weights[] = {hn::Set(Quad(), kTwoRows ? call.row_weights[0] : 1),
                                       hn::Set(Quad(), kTwoRows ? call.row_weights[1] : 0)};
  int64_t pixel = 0;
  for (; pixel + 4 <= call.pixels; pixel += 4)
    mix_group<T, kTwoRows, kChannels, 4>(call, row_weights, pixel);
  for (; pixel < call.pixels; ++pixel)
    mix_group<T, kTwoRows, kChannels, 1>(call, row_weights, pixel);
}

template <int64_t kChannels = 1>
void mix_neighbours(const MixNeighboursCall& call) {
  if constexpr (kChannels < kNeighbourLanes) {
    if (call.channels > kChannels) return mix_neighbours<kChannels + 1>(call);
  }
  if (call.second_row == nullptr) return mix_neighbours_of<float, false, kChannels>(call);
  if (call.bytes) return mix_neighbours_of<uint8_t, true, kChannels>(call);
  mix_neighbours_of<float, true, kChannels>(call);
}

template <int kTaps>
void mix_rows_with(const MixRowsCall call) {
  const bool dense = call.out_stride == call.channels;
  const int64_t runs = dense ? 1 : call.pixels;
  const int64_t count = dense ? call.pixels * call.channels : call.channels;
  const bool whole_lines = reinterpret_cast<uintptr_t>(call.out) % kCacheLine == 0 &&
                           count * sizeof(float) % kCacheLine == 0;
  const bool stream = call.stream && dense && whole_lines;
  with_widest_tag<Floats>(count, [&]<class Tag>(Tag tag) TENON_INLINE_LAMBDA {
    for (int64_t run = 0; run < runs; ++run) {
      const auto tap_at = [&](int64_t t) TENON_INLINE_LAMBDA {
        return Tap<Tag>{call.rows[t] + (call.first + run) * call.channels,
                        hn::Set(tag, call.weights[t])};
      };
      if constexpr (kLanesOf<Tag> == kLanes) {
        if (stream) return mix_run<kTaps, true>(tag, call.taps, tap_at, count, call.out);
      }
      mix_run<kTaps>(tag, call.taps, tap_at, count, call.out + run * call.out_stride);
    }
  });
}

void mix_rows(const MixRowsCall& call) {
  switch (call.taps) {
    case 1: return mix_rows_with<1>(call);
    case 2: return mix_rows_with<2>(call);
    default: return mix_rows_with<0>(call);
  }
}

template <int kTaps>
void mix_elements_with(const MixElementsCall call) {
  const int taps = kTaps > 0 ? kTaps : call.taps;
  const auto values = [&](int64_t entry) TENON_INLINE_LAMBDA {
    const auto indices = hn::LoadU(hn::RebindToSigned<Floats>(), call.indices + entry * kLanes);
    return hn::TableLookupLanes(load(call.input + call.windows[entry]),
                                hn::IndicesFromVec(kFloats, indices));
  };
  for (int64_t vector = 0; vector < call.vectors; ++vector) {
    const int64_t first = vector * taps;
    Vector sum = hn::Mul(values(first), load(call.weights + first * kLanes));
    for (int64_t entry = first + 1; entry < first + taps; ++entry) {
      sum = hn::MulAdd(values(entry), load(call.weights + entry * kLanes), sum);
    }
    store(sum, call.out + vector * kLanes);
  }
}

void mix_elements(const MixElementsCall& call) {
  call.taps == 2 ? mix_elements_with<2>(call) : mix_elements_with<0>(call);
}

const ResizeKernels* resize_table() {
  static constexpr ResizeKernels kTable{kLanes,       mix_pixels, mix_neighbours<>,
                                        mix_elements, mix_rows,   hwy::FlushStream};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(resize_table);

const ResizeKernels& resize_kernels() {
  return *HWY_DYNAMIC_DISPATCH(resize_table)();
}

}  // namespace tenon::cpu
#endif
