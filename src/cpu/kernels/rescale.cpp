#include "cpu/kernels/rescale.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/rescale.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/loops-inl.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;

/// Adding this rounds a small number to an integer, and leaves that in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// Signed integers go through the code for unsigned ones, with this bit flipped.
int32_t sign_bit(DType dtype) {
  return dtype == DType::i8 ? 0x80 : dtype == DType::i16 ? 0x8000 : 0;
}

/// Reads elements as floats.
template <class T>
class Reader {
 public:
  explicit Reader(Encoding encoding)
      : flip_(hn::Set(Integers(), sign_bit(encoding.dtype))),
        zero_(hn::Set(Integers(), sign_bit(encoding.dtype) + encoding.zero_point)) {}

  HWY_INLINE Vector operator()(const T* from) const {
    const auto stored = hn::LoadU(hn::Rebind<T, Floats>(), from);
    if constexpr (std::is_same_v<T, float>) {
      return stored;
    } else if constexpr (std::is_same_v<T, int32_t>) {
      return hn::ConvertTo(kFloats, stored);
    } else {
      const auto wide = hn::Xor(hn::PromoteTo(Integers(), stored), flip_);
      return hn::ConvertTo(kFloats, hn::Sub(wide, zero_));
    }
  }

 private:
  hn::Vec<Integers> flip_;
  hn::Vec<Integers> zero_;
};

/// Clamps floats and writes them as elements.
template <class T, bool kMayBeNan>
class Writer {
 public:
  explicit Writer(const Rescaling& rescaling)
      : flip_(static_cast<T>(sign_bit(rescaling.output.dtype))),
        low_(splat(rescaling.low)),
        high_(splat(rescaling.high)) {
    if constexpr (!std::is_same_v<T, float>) {
      const int32_t zero = flip_ + rescaling.output.zero_point;
      const auto lowest = static_cast<float>(-zero);
      const auto highest = static_cast<float>(hwy::LimitsMax<T>() - zero);
      low_ = splat(std::clamp(rescaling.low, lowest, highest));
      high_ = splat(std::clamp(rescaling.high, lowest, highest));
      for_nan_ = splat(static_cast<float>(-rescaling.output.zero_point));
      bias_ = hn::Sub(hn::BitCast(Integers(), splat(kRounder)), hn::Set(Integers(), zero));
    }
  }

  HWY_INLINE void one(Vector x, T* to) const {
    if constexpr (std::is_same_v<T, float>) {
      store(clamped(x), to);
    } else {
      const hn::Rebind<T, Floats> tag;
      hn::StoreU(hn::Xor(hn::DemoteTo(tag, steps(x)), hn::Set(tag, flip_)), tag, to);
    }
  }

  HWY_INLINE void four(const Vector (&x)[4], T* to) const {
    if constexpr (sizeof(T) == 1) {
      const hn::ScalableTag<int16_t> shorts;
      const hn::ScalableTag<T> tag;
      const auto bytes =
          hn::OrderedDemote2To(tag, hn::OrderedDemote2To(shorts, steps(x[0]), steps(x[1])),
                               hn::OrderedDemote2To(shorts, steps(x[2]), steps(x[3])));
      hn::StoreU(hn::Xor(bytes, hn::Set(tag, flip_)), tag, to);
    } else {
      TENON_UNROLLED(i, 4) one(x[i], to + i * kLanes);
    }
  }

 private:
  HWY_INLINE Vector clamped(Vector x) const { return at_most(at_least(x, low_), high_); }

  HWY_INLINE hn::Vec<Integers> steps(Vector x) const {
    x = clamped(x);
    if constexpr (kMayBeNan) x = hn::IfThenElse(hn::IsNaN(x), for_nan_, x);
    return hn::Sub(hn::BitCast(Integers(), hn::Add(x, splat(kRounder))), bias_);
  }

  T flip_;
  Vector low_;
  Vector high_;
  Vector for_nan_ = splat(0);
  hn::Vec<Integers> bias_ = hn::Zero(Integers());
};

template <class First, bool kSecond, class Out>
HWY_NOINLINE void rescale_as(const Rescaling& rescaling, const RescaleCall& shared) {
  // A copy, which the compiler knows that no store changes.
  const RescaleCall call = shared;
  const Reader<First> read_first(rescaling.first);
  const Reader<uint8_t> read_second(rescaling.second);
  const Writer<Out, std::is_same_v<First, float>> write(rescaling);
  const Vector second_scale = splat(rescaling.second_scale);

  HWY_ALIGN float repeated[2][4 * kLanes];
  TENON_UNROLLED(i, 4) {
    store(splat(*call.scales), repeated[0] + i * kLanes);
    store(splat(*call.shifts), repeated[1] + i * kLanes);
  }
  const float* scales = call.per_column ? call.scales : repeated[0];
  const float* shifts = call.per_column ? call.shifts : repeated[1];
  const int64_t column_mask = call.per_column ? -1 : 0;

  for (int64_t row = 0; row < call.rows; ++row) {
    const auto* first = static_cast<const First*>(call.first.data) + row * call.first.row_stride;
    // Without a second term it is never read, but has to point somewhere.
    const auto* second =
        kSecond ? static_cast<const uint8_t*>(call.second.data) + row * call.second.row_stride
                : reinterpret_cast<const uint8_t*>(first);
    Out* out = static_cast<Out*>(call.out) + row * call.out_stride;
    int64_t column = 0;
    const auto value = [&](const First* a, const uint8_t* b, int64_t i) TENON_INLINE_LAMBDA {
      const int64_t at = (column & column_mask) + i;
      const Vector x = hn::MulAdd(read_first(a + i), load(scales + at), load(shifts + at));
      if constexpr (kSecond) return hn::MulAdd(read_second(b + i), second_scale, x);
      return x;
    };
    for (; column + 4 * kLanes <= call.columns; column += 4 * kLanes) {
      Vector values[4];
      TENON_UNROLLED(i, 4) values[i] = value(first + column, second + column, i * kLanes);
      write.four(values, out + column);
    }
    for (; column + kLanes <= call.columns; column += kLanes) {
      write.one(value(first + column, second + column, 0), out + column);
    }
    if (const int64_t rest = call.columns - column; rest > 0) {
      First a[kLanes] = {};
      uint8_t b[kLanes] = {};
      Out results[kLanes];
      std::copy_n(first + column, rest, a);
      if constexpr (kSecond) std::copy_n(second + column, rest, b);
      write.one(value(a, b, 0), results);
      std::copy_n(results, rest, out + column);
    }
  }
}

template <class First, bool kSecond>
void rescale_from(const Rescaling& rescaling, const RescaleCall& call) {
  switch (rescaling.output.dtype) {
    case DType::f32: return rescale_as<First, kSecond, float>(rescaling, call);
    case DType::i8:
    case DType::u8: return rescale_as<First, kSecond, uint8_t>(rescaling, call);
    default: return rescale_as<First, kSecond, uint16_t>(rescaling, call);
  }
}

template <class First>
void rescale_from(const Rescaling& rescaling, const RescaleCall& call) {
  if (rescaling.second.dtype == DType::f32) return rescale_from<First, false>(rescaling, call);
  rescale_from<First, true>(rescaling, call);
}

void rescale(const Rescaling& rescaling, const RescaleCall& call) {
  switch (rescaling.first.dtype) {
    case DType::f32: return rescale_from<float>(rescaling, call);
    case DType::i32: return rescale_from<int32_t>(rescaling, call);
    case DType::i8:
    case DType::u8: return rescale_from<uint8_t>(rescaling, call);
    default: return rescale_from<uint16_t>(rescaling, call);
  }
}

template <class To>
void center(const CenterCall& shared) {
  CenterCall call = shared;
  const auto flip = static_cast<uint8_t>(sign_bit(call.encoding.dtype));
  const auto zero = static_cast<To>(sizeof(To) == 1 ? 0 : flip + call.encoding.zero_point);
  const auto* from = static_cast<const uint8_t*>(call.from);
  auto* to = static_cast<To*>(call.to);
  if (call.channel_stride == 1 && call.pixel_stride == call.channels &&
      call.to_stride == call.channels) {
    call.channels *= std::exchange(call.pixels, 1);
  }
  const auto centered = [&](auto tag, const uint8_t* at) TENON_INLINE_LAMBDA {
    const hn::Rebind<uint8_t, decltype(tag)> bytes;
    const auto stored = hn::Xor(hn::LoadU(bytes, at), hn::Set(bytes, flip));
    if constexpr (sizeof(To) == 1) {
      return stored;
    } else {
      return hn::Sub(hn::PromoteTo(tag, stored), hn::Set(tag, zero));
    }
  };

  // The planes of a colour image. The fourth channel meets weights of zero.
  const hn::Full128<To> block;
  if (call.channels == 3 && call.to_stride == 4 && call.pixel_stride == 1 &&
      call.pixels >= int64_t{hn::MaxLanes(block)}) {
    const int64_t plane = call.channel_stride;
    cover(call.pixels, hn::MaxLanes(block), [&](int64_t x) TENON_INLINE_LAMBDA {
      hn::StoreInterleaved4(centered(block, from + x), centered(block, from + plane + x),
                            centered(block, from + 2 * plane + x), hn::Zero(block), block,
                            to + 4 * x);
    });
    return;
  }
  if (call.channel_stride != 1 || call.channels < 8) {
    for (int64_t channel = 0; channel < call.channels; ++channel) {
      const uint8_t* plane = from + channel * call.channel_stride;
      for (int64_t x = 0; x < call.pixels; ++x) {
        to[x * call.to_stride + channel] =
            static_cast<To>((plane[x * call.pixel_stride] ^ flip) - zero);
      }
    }
    return;
  }
  with_widest_tag<hn::ScalableTag<To>, 8>(call.channels, [&](auto tag) TENON_INLINE_LAMBDA {
    for (int64_t x = 0; x < call.pixels; ++x, from += call.pixel_stride, to += call.to_stride) {
      cover(call.channels, hn::MaxLanes(tag), [&](int64_t i) TENON_INLINE_LAMBDA {
        hn::StoreU(centered(tag, from + i), tag, to + i);
      });
    }
  });
}

const RescaleKernels* rescale_table() {
  static constexpr RescaleKernels kTable{rescale, center<int16_t>, center<uint8_t>};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(rescale_table);

const RescaleKernels& rescale_kernels() {
  return *HWY_DYNAMIC_DISPATCH(rescale_table)();
}

}  // namespace tenon::cpu
#endif
