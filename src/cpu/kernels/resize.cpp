#include "cpu/kernels/resize.h"

#include <hwy/cache_control.h>

#include <array>
#include <cstring>
#include <type_traits>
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

/// A quad for each of one or two pixels. With more, joining them would cost what it saves.
using Quads = hn::CappedTag<float, 2 * kNeighbourLanes>;
constexpr int64_t kQuads = kLanesOf<Quads> / kNeighbourLanes;

/// The pixels that start `kShift` elements after `offsets`. Bytes become integers.
template <class T, int kShift>
HWY_INLINE auto load_pixels(const T* row, const int32_t* offsets) {
  using Tag = hn::Rebind<std::conditional_t<hwy::IsFloat<T>(), float, int32_t>, Quads>;
  const Tag tag;
  const hn::Rebind<T, Quad> stored;
  if constexpr (kQuads == 1 && hwy::IsFloat<T>()) {
    return hn::LoadU(stored, row + offsets[0] + kShift);
  } else if constexpr (kQuads == 1) {
    return hn::PromoteTo(tag, hn::LoadU(stored, row + offsets[0] + kShift));
  } else if constexpr (hwy::IsFloat<T>()) {
    return hn::Combine(tag, hn::LoadU(stored, row + offsets[1] + kShift),
                       hn::LoadU(stored, row + offsets[0] + kShift));
  } else {
    // Both neighbours come from the same loads. An index with its top bit set gives 0.
    const auto both = [&](int32_t offset) TENON_INLINE_LAMBDA {
      uint64_t bytes = 0;
      std::memcpy(&bytes, row + offset, sizeof(bytes));
      return hn::BitCast(tag, hn::Set(hn::Repartition<uint64_t, Tag>(), bytes));
    };
    constexpr int32_t kFirst = -256 + kShift;
    return hn::TableLookupBytesOr0(
        hn::ConcatUpperLower(tag, both(offsets[1]), both(offsets[0])),
        hn::Dup128VecFromValues(tag, kFirst, kFirst + 1, kFirst + 2, kFirst + 3));
  }
}

/// The same for four pixels of one channel. Both neighbours come from the same loads.
template <class T, int kShift>
HWY_INLINE auto load_singles(const T* row, const int32_t* offsets) {
  if constexpr (hwy::IsFloat<T>()) {
    const Quad quad;
    const auto pairs = [&](int i) TENON_INLINE_LAMBDA {
      const hn::Half<Quad> half;
      return hn::Combine(quad, hn::LoadU(half, row + offsets[i + 1]),
                         hn::LoadU(half, row + offsets[i]));
    };
    return kShift == 0 ? hn::ConcatEven(quad, pairs(2), pairs(0))
                       : hn::ConcatOdd(quad, pairs(2), pairs(0));
  } else {
    auto pairs = hn::Zero(hn::Repartition<uint16_t, Quad>());
    TENON_UNROLLED(i, kNeighbourLanes) {
      uint16_t pair = 0;
      std::memcpy(&pair, row + offsets[i], sizeof(pair));
      pairs = hn::InsertLane(pairs, 2 * i, pair);
    }
    const hn::RebindToSigned<Quad> words;
    return kShift == 0 ? hn::And(hn::BitCast(words, pairs), hn::Set(words, 0xFF))
                       : hn::ShiftRight<8>(hn::BitCast(words, pairs));
  }
}

/// Of four weights, those for vector number `index`, each in all lanes of its pixel.
template <class Tag>
HWY_INLINE hn::Vec<Tag> spread(Tag tag, const float* weights, int64_t index) {
  if constexpr (kQuads == 1) {
    return hn::Set(tag, weights[index]);
  } else {
    constexpr auto kLane = [](int32_t lane) { return 0x03020100 + 0x04040404 * lane; };
    alignas(32) static constexpr int32_t kPlaces[] = {
        kLane(0), kLane(0), kLane(0), kLane(0), kLane(1), kLane(1), kLane(1), kLane(1),
        kLane(2), kLane(2), kLane(2), kLane(2), kLane(3), kLane(3), kLane(3), kLane(3)};
    const hn::RebindToSigned<Tag> words;
    return hn::BitCast(tag, hn::TableLookupBytes(hn::BitCast(words, hn::LoadDup128(tag, weights)),
                                                 hn::Load(words, kPlaces + index * kLanesOf<Tag>)));
  }
}

template <class T, class V>
HWY_INLINE V mix_sides(V left, V left_weight, V right, V right_weight) {
  if constexpr (hwy::IsFloat<T>()) {
    right = hn::IfThenZeroElse(hn::Eq(right_weight, hn::Zero(hn::DFromV<V>())), right);
  }
  return hn::MulAdd(right, right_weight, hn::Mul(left, left_weight));
}

template <class T, bool kTwoRows, int64_t kChannels>
void mix_neighbours_of(const MixNeighboursCall call) {
  const float upper_weight = kTwoRows ? call.row_weights[0] : 1;
  const float lower_weight = kTwoRows ? call.row_weights[1] : 0;
  const auto mix_rows = [&](auto load_from, int64_t pixel) TENON_INLINE_LAMBDA {
    const auto upper = load_from(static_cast<const T*>(call.row), call.offsets + pixel);
    if constexpr (kTwoRows) {
      const auto lower = load_from(static_cast<const T*>(call.second_row), call.offsets + pixel);
      const hn::DFromV<decltype(upper)> stored;
      const hn::RebindToFloat<decltype(stored)> tag;
      if constexpr (hwy::IsFloat<T>()) {
        return hn::MulAdd(lower, hn::Set(tag, lower_weight),
                          hn::Mul(upper, hn::Set(tag, upper_weight)));
      } else {
        return hn::MulAdd(hn::ConvertTo(tag, hn::Sub(lower, upper)), hn::Set(tag, lower_weight),
                          hn::ConvertTo(tag, hn::Sub(upper, hn::Set(stored, call.zero_point))));
      }
    } else {
      return upper;
    }
  };

  cover(call.pixels, kNeighbourLanes, [&](int64_t first) TENON_INLINE_LAMBDA {
    const Quad quad;
    const float* left_weights = call.left_weights + first;
    const float* right_weights = call.right_weights + first;
    float* out = call.out + first * kChannels;
    if constexpr (kChannels == 1) {
      hn::StoreU(mix_sides<T>(mix_rows(load_singles<T, 0>, first), hn::LoadU(quad, left_weights),
                              mix_rows(load_singles<T, 1>, first), hn::LoadU(quad, right_weights)),
                 quad, out);
    } else {
      hn::Vec<Quads> results[kNeighbourLanes / kQuads];
      TENON_UNROLLED(i, kNeighbourLanes / kQuads) {
        results[i] = mix_sides<T>(mix_rows(load_pixels<T, 0>, first + i * kQuads),
                                  spread(Quads(), left_weights, i),
                                  mix_rows(load_pixels<T, kChannels>, first + i * kQuads),
                                  spread(Quads(), right_weights, i));
      }
      TENON_UNROLLED(i, kNeighbourLanes / kQuads) {
        hn::StoreU(hn::ExtractBlock<0>(results[i]), quad, out + i * kQuads * kChannels);
        if constexpr (kQuads > 1) {
          hn::StoreU(hn::ExtractBlock<kQuads - 1>(results[i]), quad,
                     out + (i * kQuads + 1) * kChannels);
        }
      }
    }
  });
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

template <int kTaps, bool kWithAbove = false>
void mix_elements_with(const MixElementsCall call) {
  const int taps = kTaps > 0 ? kTaps : call.taps;
  const MixWithAbove& then = call.then;
  const Vector above_weight = splat(kWithAbove ? then.weights[0] : 0);
  const Vector own_weight = splat(kWithAbove ? then.weights[1] : 0);
  for (int64_t vector = 0; vector < call.vectors; ++vector) {
    const int32_t* indices = call.indices + call.patterns[vector];
    const float* weights = call.weights + call.patterns[vector];
    const auto values = [&](int64_t tap) TENON_INLINE_LAMBDA {
      const auto lanes = hn::LoadU(hn::RebindToSigned<Floats>(), indices + tap * kLanes);
      return hn::TableLookupLanes(load(call.input + call.windows[vector * taps + tap]),
                                  hn::IndicesFromVec(kFloats, lanes));
    };
    Vector sum = hn::Mul(values(0), load(weights));
    for (int64_t tap = 1; tap < taps; ++tap)
      sum = hn::MulAdd(values(tap), load(weights + tap * kLanes), sum);
    const int64_t first = vector * kLanes;
    store(sum, call.out + first);
    if constexpr (kWithAbove) {
      store(hn::MulAdd(sum, own_weight, hn::Mul(load(then.above + first), above_weight)),
            then.out + first, then.floats - first);
    }
  }
}

void mix_elements(const MixElementsCall& call) {
  if (call.then.above != nullptr) return mix_elements_with<2, true>(call);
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
