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

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_as_floats(Tag tag, const T* from) {
  const auto stored = hn::LoadU(hn::Rebind<T, Tag>(), from);
  if constexpr (hwy::IsFloat<T>()) {
    return stored;
  } else {
    return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(), stored));
  }
}

template <class T, bool kTwoRows>
void mix_neighbours_of(const MixNeighboursCall call) {
  const Quad quad;
  const auto upper = hn::Set(quad, kTwoRows ? call.row_weights[0] : 1);
  const auto lower = hn::Set(quad, kTwoRows ? call.row_weights[1] : 0);
  const auto mix_rows = [&](const auto& read) TENON_INLINE_LAMBDA {
    const auto first = read(static_cast<const T*>(call.row));
    if constexpr (!kTwoRows) return first;
    return hn::MulAdd(read(static_cast<const T*>(call.second_row)), lower, hn::Mul(first, upper));
  };

  // The weighted neighbours of two pixels of one channel.
  const auto products = [&](int64_t pixel) TENON_INLINE_LAMBDA {
    const auto pairs = mix_rows([&](const T* row) TENON_INLINE_LAMBDA {
      const hn::Half<Quad> pair;
      return hn::Combine(quad, load_as_floats(pair, row + call.indices[2 * pixel + 2]),
                         load_as_floats(pair, row + call.indices[2 * pixel]));
    });
    return hn::Mul(pairs, hn::LoadU(quad, call.weights + 2 * pixel));
  };
  int64_t pixel = 0;
  for (; call.channels == 1 && pixel + 4 <= call.pixels; pixel += 4) {
    const auto low = products(pixel);
    const auto high = products(pixel + 2);
    hn::StoreU(hn::Add(hn::ConcatEven(quad, high, low), hn::ConcatOdd(quad, high, low)), quad,
               call.out + pixel);
  }

  const auto mix = [&](int64_t i, auto left_weight, auto right_weight) TENON_INLINE_LAMBDA {
    const int64_t left = call.indices[2 * i] * call.channels;
    const auto column = [&](int64_t offset) TENON_INLINE_LAMBDA {
      return mix_rows([&](const T* row)
                          TENON_INLINE_LAMBDA { return load_as_floats(quad, row + offset); });
    };
    hn::StoreU(
        hn::MulAdd(column(left + call.channels), right_weight, hn::Mul(column(left), left_weight)),
        quad, call.out + i * call.channels);
  };
  for (; pixel + 2 <= call.pixels; pixel += 2) {
    const auto weights = hn::LoadU(quad, call.weights + 2 * pixel);
    mix(pixel, hn::Broadcast<0>(weights), hn::Broadcast<1>(weights));
    mix(pixel + 1, hn::Broadcast<2>(weights), hn::Broadcast<3>(weights));
  }
  if (pixel < call.pixels) {
    mix(pixel, hn::Set(quad, call.weights[2 * pixel]), hn::Set(quad, call.weights[2 * pixel + 1]));
  }
}

void mix_neighbours(const MixNeighboursCall& call) {
  if (call.second_row == nullptr) return mix_neighbours_of<float, false>(call);
  call.bytes ? mix_neighbours_of<uint8_t, true>(call) : mix_neighbours_of<float, true>(call);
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
  static constexpr ResizeKernels kTable{kLanes,       mix_pixels, mix_neighbours,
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
