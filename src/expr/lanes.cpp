#include "expr/lanes.h"

#include <hwy/base.h>

#include <algorithm>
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

template <class To, class From>
To convert_one(From x) {
  if constexpr (std::integral<From>) {
    return static_cast<To>(x);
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
