#include "expr/lanes.h"

#include <hwy/base.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "expr/scalar.h"

namespace tenon::expr::lanes {
namespace {

/// Calls `work` with zeros of the element type and the lane type, if these differ.
template <class Work>
bool visit_narrow(DType dtype, const Work& work) {
  switch (dtype) {
    case DType::f16: work(hwy::float16_t{}, float{}); break;
    case DType::bf16: work(hwy::bfloat16_t{}, float{}); break;
    case DType::i8: work(int8_t{}, int64_t{}); break;
    case DType::boolean:
    case DType::u8: work(uint8_t{}, int64_t{}); break;
    case DType::i16: work(int16_t{}, int64_t{}); break;
    case DType::u16: work(uint16_t{}, int64_t{}); break;
    case DType::i32: work(int32_t{}, int64_t{}); break;
    case DType::u32: work(uint32_t{}, int64_t{}); break;
    default: return false;
  }
  return true;
}

// Where the build's baseline has no instructions for float16, the compiler's own conversions are
// calls that take ten times as long as these two.

hwy::float16_t to_half(float x) {
  const auto sign = std::bit_cast<uint32_t>(x) >> 16 & 0x8000;
  const float size = std::abs(x);
  const auto bits = std::bit_cast<uint32_t>(size);
  uint32_t half = std::isnan(x) ? 0x7E00 | (bits >> 13 & 0x3FF) : 0x7C00;
  if (size < 0x1p-14F) {
    // The last place of 0.5 is that of a denormal half.
    half = std::bit_cast<uint32_t>(size + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else if (size < 0x1p16F) {
    half = (bits - ((127 - 15) << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;
  }
  return hwy::BitCastScalar<hwy::float16_t>(static_cast<uint16_t>(sign | half));
}

float from_half(hwy::float16_t x) {
  const uint32_t half = hwy::BitCastScalar<uint16_t>(x);
  const uint32_t size = half & 0x7FFF;
  const uint32_t exponent_gap = size < 0x7C00 ? 127 - 15 : 255 - 31;
  const uint32_t bits = size < 0x400 ? std::bit_cast<uint32_t>(static_cast<float>(size) * 0x1p-24F)
                                     : (size << 13) + (exponent_gap << 23);
  return std::bit_cast<float>((half & 0x8000) << 16 | bits);
}

template <class To, class From>
To convert_one(From x) {
  if constexpr (std::integral<From>) {
    return static_cast<To>(x);
  } else if constexpr (std::same_as<To, hwy::float16_t>) {
    return to_half(x);
  } else if constexpr (std::same_as<From, hwy::float16_t>) {
    return from_half(x);
  } else {
    return hwy::ConvertScalarTo<To>(x);
  }
}

/// Elements in a mapped file need not be aligned, hence the copies.
template <class From, class To>
void convert_array(const void* input, void* output, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    From from;
    std::memcpy(&from, static_cast<const std::byte*>(input) + i * sizeof(From), sizeof(From));
    const To to = convert_one<To>(from);
    std::memcpy(static_cast<std::byte*>(output) + i * sizeof(To), &to, sizeof(To));
  }
}

/// Rounds to odd, after which rounding to 16 bits gives what a single rounding would.
float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  if (nearest == x || (hwy::BitCastScalar<uint32_t>(nearest) & 1) != 0) return nearest;
  return std::nextafter(nearest, x > nearest ? HUGE_VALF : -HUGE_VALF);
}

template <class From, class To>
void cast_lanes(const From* input, DType to, To* result, int64_t count) {
  const auto each = [&](auto function) { transform(count, result, function, input); };
  if constexpr (std::integral<To>) {
    if (to == DType::boolean) return each([](From x) { return x != 0; });
    if constexpr (std::floating_point<From>) {
      return each(
          [limits = scalar::limits_of(to)](From x) { return scalar::saturate<To>(x, limits); });
    }
  } else if constexpr (std::is_same_v<To, float> && !std::is_same_v<From, float>) {
    if (to != DType::f32) return each([](From x) { return round_to_odd(static_cast<double>(x)); });
  }
  each([](From x) { return static_cast<To>(x); });
}

}  // namespace

void load(DType dtype, const void* elements, void* lanes, int64_t count) {
  if (dtype == DType::boolean) {
    const auto* bytes = static_cast<const uint8_t*>(elements);
    std::transform(bytes, bytes + count, static_cast<int64_t*>(lanes),
                   [](uint8_t byte) { return byte != 0; });
    return;
  }
  const bool converted = visit_narrow(dtype, [&]<class Element, class Lane>(Element, Lane) {
    convert_array<Element, Lane>(elements, lanes, count);
  });
  if (!converted) std::memcpy(lanes, elements, count * size_of(dtype));
}

void store(DType dtype, const void* lanes, void* elements, int64_t count) {
  const bool converted = visit_narrow(dtype, [&]<class Element, class Lane>(Element, Lane) {
    convert_array<Lane, Element>(lanes, elements, count);
  });
  if (!converted) std::memcpy(elements, lanes, count * size_of(dtype));
}

void narrow(DType dtype, void* lanes, int64_t count) {
  if (dtype == DType::boolean) {
    for (int64_t& lane : std::span(static_cast<int64_t*>(lanes), count)) lane &= 1;
    return;
  }
  visit_narrow(dtype, [&]<class Element, class Lane>(Element, Lane) {
    for (Lane& lane : std::span(static_cast<Lane*>(lanes), count)) {
      lane = convert_one<Lane>(convert_one<Element>(lane));
    }
  });
}

void cast(DType from, const void* input, DType to, void* result, int64_t count) {
  visit(from, [&]<class From>(From) {
    visit(to, [&]<class To>(To) {
      cast_lanes(static_cast<const From*>(input), to, static_cast<To*>(result), count);
    });
  });
}

}  // namespace tenon::expr::lanes
