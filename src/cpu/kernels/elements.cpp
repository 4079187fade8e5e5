#include "cpu/kernels/elements.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/elements.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;

/// Adding this rounds a small number to an integer, and leaves that in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// Where Highway emulates this for float16, it takes the exponent of infinity and NaN for a
/// number's.
template <class Stored>
HWY_INLINE Vector promote(Stored stored) {
  const Vector x = hn::PromoteTo(kFloats, stored);
  if constexpr (kEmulates && hwy::IsSame<hn::TFromV<Stored>, hwy::float16_t>()) {
    return hn::Or(x, hn::IfThenElseZero(hn::Ge(hn::Abs(x), splat(0x1p16F)), hn::Inf(kFloats)));
  }
  return x;
}

/// Calls `work` with a zero of the element type.
template <class Work>
HWY_INLINE void visit(DType dtype, const Work& work) {
  switch (dtype) {
    case DType::f16: return work(hwy::float16_t{});
    case DType::bf16: return work(hwy::bfloat16_t{});
    case DType::i8: return work(int8_t{});
    case DType::u8: return work(uint8_t{});
    case DType::i16: return work(int16_t{});
    default: return work(uint16_t{});
  }
}

void decode(Encoding encoding, const void* from, float* to, int64_t count) {
  const auto zero_point = hn::Set(Integers(), encoding.zero_point);
  visit(encoding.dtype, [&]<class T>(T) TENON_INLINE_LAMBDA {
    const auto convert = [&](const T* elements, float* values, auto put) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, 4) {
        const auto stored = hn::LoadU(hn::Rebind<T, Floats>(), elements + i * kLanes);
        if constexpr (hwy::IsInteger<T>()) {
          const auto steps = hn::Sub(hn::PromoteTo(Integers(), stored), zero_point);
          put(hn::ConvertTo(kFloats, steps), values + i * kLanes);
        } else {
          put(promote(stored), values + i * kLanes);
        }
      }
    };
    in_groups<4 * kLanes, T, float>(from, {to, count}, convert);
  });
}

void encode(Encoding encoding, const float* from, const Results out) {
  if (encoding.dtype == DType::f32) {
    const auto copy = [&](const float* values, float* to, auto put) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, 4) put(load(values + i * kLanes), to + i * kLanes);
    };
    return in_groups<4 * kLanes, float>(from, out, copy);
  }
  const auto bias =
      hn::Sub(hn::BitCast(Integers(), splat(kRounder)), hn::Set(Integers(), encoding.zero_point));
  const auto steps = [&](Vector x) TENON_INLINE_LAMBDA {
    // The bits of a positive float grow with it, so a large x saturates without a bound.
    const Vector bounded = hn::Max(hn::IfThenZeroElse(hn::IsNaN(x), x), splat(-1e5F));
    return hn::Sub(hn::BitCast(Integers(), hn::Add(bounded, splat(kRounder))), bias);
  };
  visit(encoding.dtype, [&]<class T>(T) TENON_INLINE_LAMBDA {
    const auto convert = [&](const float* values, T* to, auto put) TENON_INLINE_LAMBDA {
      const hn::ScalableTag<T> whole;
      const auto at = [&](int64_t i) TENON_INLINE_LAMBDA { return load(values + i * kLanes); };
      if constexpr (hwy::IsSame<T, hwy::bfloat16_t>()) {
        put(hn::OrderedDemote2To(whole, at(0), at(1)), to);
      } else if constexpr (!hwy::IsInteger<T>()) {
        const hn::Half<decltype(whole)> half;
        put(hn::Combine(whole, hn::DemoteTo(half, at(1)), hn::DemoteTo(half, at(0))), to);
      } else if constexpr (sizeof(T) == 2) {
        put(hn::OrderedDemote2To(whole, steps(at(0)), steps(at(1))), to);
      } else {
        const hn::ScalableTag<int16_t> shorts;
        put(hn::OrderedDemote2To(whole, hn::OrderedDemote2To(shorts, steps(at(0)), steps(at(1))),
                                 hn::OrderedDemote2To(shorts, steps(at(2)), steps(at(3)))),
            to);
      }
    };
    in_groups<kVectorBytes / sizeof(T), float, T>(from, out, convert);
  });
}

void ramp(const Ramp ramp, DType dtype, const void* from, const Results out) {
  const auto apply = [&](Vector x) TENON_INLINE_LAMBDA {
    const Vector slope = hn::IfNegativeThenElse(x, splat(ramp.left_slope), splat(ramp.right_slope));
    return at_most(at_least(hn::MulAdd(x, slope, splat(ramp.offset)), splat(ramp.low)),
                   splat(ramp.high));
  };
  const auto each = [&](const auto& function) TENON_INLINE_LAMBDA {
    const auto convert = [&](const uint16_t* elements, uint16_t* to, auto put) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, 2)
      put(function(elements + 2 * i * kLanes), to + 2 * i * kLanes);
    };
    in_groups<4 * kLanes, uint16_t>(from, out, convert);
  };
  const Halves halves;
  const Integers words;
  // Even and odd elements are the two ends of words, so they need no shuffles.
  const auto even_and_odd = [&](auto low, auto high) TENON_INLINE_LAMBDA {
    return hn::OddEven(hn::BitCast(halves, high), hn::BitCast(halves, low));
  };

  if (dtype == DType::f16) {
    each([&](const uint16_t* elements) TENON_INLINE_LAMBDA {
      const hn::Half<Halves> bits;
      const hn::Rebind<hwy::float16_t, Floats> numbers;
      const auto half = [&](int64_t i) TENON_INLINE_LAMBDA {
        const Vector x = promote(hn::BitCast(numbers, hn::LoadU(bits, elements + i)));
        return hn::BitCast(bits, hn::DemoteTo(numbers, apply(x)));
      };
      return hn::Combine(halves, half(kLanes), half(0));
    });
  } else if (dtype == DType::bf16) {
    // Ties go to even. The low half of a NaN is 0 here, so no carry can spoil one.
    const auto rounded = [&](auto x) TENON_INLINE_LAMBDA {
      const auto y = hn::BitCast(words, apply(hn::BitCast(kFloats, x)));
      const auto odd = hn::And(hn::ShiftRight<16>(y), hn::Set(words, 1));
      return hn::Add(hn::Add(y, hn::Set(words, 0x7FFF)), odd);
    };
    each([&](const uint16_t* elements) TENON_INLINE_LAMBDA {
      const auto x = hn::BitCast(words, hn::LoadU(halves, elements));
      return even_and_odd(hn::ShiftRight<16>(rounded(hn::ShiftLeft<16>(x))),
                          rounded(hn::And(x, hn::Set(words, -0x10000))));
    });
  } else {
    const auto rounded = [&](auto x) TENON_INLINE_LAMBDA {
      const Vector y = apply(hn::ConvertTo(kFloats, hn::ShiftRight<16>(x)));
      return hn::BitCast(words, hn::Add(y, splat(kRounder)));
    };
    each([&](const uint16_t* elements) TENON_INLINE_LAMBDA {
      const auto x = hn::BitCast(words, hn::LoadU(halves, elements));
      return even_and_odd(rounded(hn::ShiftLeft<16>(x)), hn::ShiftLeft<16>(rounded(x)));
    });
  }
}

[[maybe_unused]] void spline(const Spline& spline, const void* from, const Results out) {
  constexpr int64_t kShorts = 2 * kLanes;
  const hn::RebindToSigned<Halves> shorts;
  const auto low = hn::Set(shorts, spline.low);
  const auto high = hn::Set(shorts, spline.high);
  const auto convert = [&](const int16_t* elements, int16_t* to, auto put) TENON_INLINE_LAMBDA {
    hn::Vec<decltype(shorts)> pieces[2];
    hn::Vec<decltype(shorts)> twice_t[2];
    TENON_UNROLLED(i, 2) {
      const auto x = hn::Clamp(hn::LoadU(shorts, elements + i * kShorts), low, high);
      pieces[i] = hn::BitCast(shorts, hn::ShiftRight<Spline::kPieceBits>(hn::BitCast(Halves(), x)));
      twice_t[i] = hn::Xor(hn::ShiftLeft<16 - Spline::kPieceBits>(x), hn::Set(shorts, INT16_MIN));
    }
    // One shuffle serves both vectors. Interleaving undoes the order in which this packs them.
    const auto index = hn::ReorderDemote2To(Bytes(), pieces[0], pieces[1]);
    hn::Vec<decltype(shorts)> sums[2];
    TENON_UNROLLED(step, Spline::kTerms) {
      const int64_t term = Spline::kTerms - 1 - step;
      const auto lows =
          hn::TableLookupBytes(hn::LoadDup128(Bytes(), spline.low_bytes[term].data()), index);
      const auto highs =
          hn::TableLookupBytes(hn::LoadDup128(Bytes(), spline.high_bytes[term].data()), index);
      TENON_UNROLLED(i, 2) {
        const auto coefficient =
            i == 0 ? hn::ZipLower(Halves(), lows, highs) : hn::ZipUpper(Halves(), lows, highs);
        const auto factor =
            term == 0 ? hn::ShiftRight<1>(twice_t[i]) : hn::ShiftRight<2>(twice_t[i]);
        const auto product = step == 0 ? hn::Zero(shorts) : hn::MulFixedPoint15(sums[i], factor);
        sums[i] = term == 0 ? hn::SaturatedAdd(product, hn::BitCast(shorts, coefficient))
                            : hn::Add(product, hn::BitCast(shorts, coefficient));
      }
    }
    TENON_UNROLLED(i, 2) put(sums[i], to + i * kShorts);
  };
  in_groups<2 * kShorts, int16_t>(from, out, convert);
}

/// Plain loads, which no gather beats. Indices are read a word at a time to spare the load ports.
template <class Index, class Entry>
void look_up_singly(const void* entries, const void* from, const Results out) {
  constexpr int64_t kGroup = 32;
  constexpr int64_t kPerWord = sizeof(uint32_t) / sizeof(Index);
  constexpr int64_t kPerVector = 16 / sizeof(Entry);
  const auto* table = static_cast<const Entry*>(entries);
  const auto convert = [&](const Index* indices, Entry* to, auto put) TENON_INLINE_LAMBDA {
    auto vector = hn::Zero(hn::Full128<Entry>());
    uint32_t word = 0;
    TENON_UNROLLED(i, kGroup) {
      if (i % kPerWord == 0) std::memcpy(&word, indices + i, sizeof(word));
      const auto index = static_cast<Index>(word >> (8 * sizeof(Index) * (i % kPerWord)));
      vector = hn::InsertLane(vector, i % kPerVector, table[index]);
      if ((i + 1) % kPerVector > 0) continue;
      put(vector, to + i + 1 - kPerVector);
      vector = hn::Zero(hn::Full128<Entry>());
    }
  };
  in_groups<kGroup, Index, Entry>(from, out, convert);
}

template <class Index>
void look_up_by(Table table, const void* indices, Results out) {
  switch (table.entry_bytes) {
    case 1: return look_up_singly<Index, uint8_t>(table.entries, indices, out);
    case 2: return look_up_singly<Index, uint16_t>(table.entries, indices, out);
    case 4: return look_up_singly<Index, uint32_t>(table.entries, indices, out);
    default: return look_up_singly<Index, uint64_t>(table.entries, indices, out);
  }
}

void look_up(Table table, const void* indices, Results out) {
  if (table.index_bytes == 2) return look_up_by<uint16_t>(table, indices, out);
  look_up_by<uint8_t>(table, indices, out);
}

const ElementKernels* element_table() {
  static constexpr ElementKernels kTable{decode, encode, look_up, ramp,
                                         kEmulates ? nullptr : spline};
  return &kTable;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(element_table);

const ElementKernels& element_kernels() {
  return *HWY_DYNAMIC_DISPATCH(element_table)();
}

}  // namespace tenon::cpu
#endif
