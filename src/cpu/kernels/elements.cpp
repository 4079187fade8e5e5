#include "cpu/kernels/elements.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/elements.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<uint8_t>;
using Halves = hn::ScalableTag<uint16_t>;
using Integers = hn::RebindToSigned<Floats>;

/// The oldest targets have no shuffles of bytes and no float16.
constexpr bool kEmulates = (HWY_TARGET & (HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)) != 0;
constexpr int64_t kBytesAhead = 1024;
constexpr int64_t kVectorBytes = hn::MaxLanes(Bytes());

/// Calls `convert(from, to)` for each group of `kGroup` elements. The last group is padded in a
/// copy, so that every element is read once and the arrays may be the same.
template <int64_t kGroup, class From, class To, class Convert>
HWY_INLINE void in_groups(const From* from, To* to, int64_t count, const Convert& convert) {
  const int64_t whole = count / kGroup * kGroup;
  for (int64_t i = 0; i < whole; i += kGroup) {
    // With so much work per line, the processor alone has too few of them on their way from memory.
    hwy::Prefetch(reinterpret_cast<const char*>(from + i) + kBytesAhead);
    convert(from + i, to + i);
  }
  if (whole == count) return;
  From padded[kGroup] = {};
  To results[kGroup];
  std::copy(from + whole, from + count, padded);
  convert(padded, results);
  std::copy_n(results, count - whole, to + whole);
}

template <class V, class T>
HWY_INLINE void put(V value, T* to, bool stream) {
  const hn::DFromV<V> tag;
  // Only vectors of 16 bytes and more can be streamed.
  if constexpr (hn::MaxLanes(tag) * sizeof(T) >= 16) {
    if (stream) return hn::Stream(value, tag, to);
  }
  hn::StoreU(value, tag, to);
}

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
    const auto convert = [&](const T* elements, float* values) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, 4) {
        const auto stored = hn::LoadU(hn::Rebind<T, Floats>(), elements + i * kLanes);
        if constexpr (hwy::IsInteger<T>()) {
          const auto steps = hn::Sub(hn::PromoteTo(Integers(), stored), zero_point);
          store(hn::ConvertTo(kFloats, steps), values + i * kLanes);
        } else {
          store(promote(stored), values + i * kLanes);
        }
      }
    };
    in_groups<4 * kLanes>(static_cast<const T*>(from), to, count, convert);
  });
}

void encode(Encoding encoding, const float* from, const Results out) {
  if (encoding.dtype == DType::f32) {
    const auto copy = [&](const float* values, float* to) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, 4) put(load(values + i * kLanes), to + i * kLanes, out.stream);
    };
    return in_groups<4 * kLanes>(from, static_cast<float*>(out.data), out.count, copy);
  }
  const auto bias =
      hn::Sub(hn::BitCast(Integers(), splat(kRounder)), hn::Set(Integers(), encoding.zero_point));
  const auto steps = [&](Vector x) TENON_INLINE_LAMBDA {
    const Vector small = hn::Clamp(hn::IfThenZeroElse(hn::IsNaN(x), x), splat(-1e5F), splat(1e5F));
    return hn::Sub(hn::BitCast(Integers(), hn::Add(small, splat(kRounder))), bias);
  };
  visit(encoding.dtype, [&]<class T>(T) TENON_INLINE_LAMBDA {
    const auto convert = [&](const float* values, T* to) TENON_INLINE_LAMBDA {
      const hn::Rebind<T, Floats> single;
      const hn::Twice<decltype(single)> pair;
      const Vector first = load(values);
      const Vector second = load(values + kLanes);
      if constexpr (hwy::IsSame<T, hwy::bfloat16_t>()) {
        put(hn::OrderedDemote2To(pair, first, second), to, out.stream);
      } else if constexpr (!hwy::IsInteger<T>()) {
        put(hn::Combine(pair, hn::DemoteTo(single, second), hn::DemoteTo(single, first)), to,
            out.stream);
      } else if constexpr (sizeof(T) == 2) {
        put(hn::OrderedDemote2To(pair, steps(first), steps(second)), to, out.stream);
      } else {
        const auto halves =
            hn::OrderedDemote2To(hn::ScalableTag<int16_t>(), steps(first), steps(second));
        put(hn::DemoteTo(pair, halves), to, out.stream);
      }
    };
    in_groups<2 * kLanes>(from, static_cast<T*>(out.data), out.count, convert);
  });
}

void ramp(const Ramp ramp, DType dtype, const void* from, const Results out) {
  const auto apply = [&](Vector x) TENON_INLINE_LAMBDA {
    const Vector slope = hn::IfNegativeThenElse(x, splat(ramp.left_slope), splat(ramp.right_slope));
    return at_most(at_least(hn::MulAdd(x, slope, splat(ramp.offset)), splat(ramp.low)),
                   splat(ramp.high));
  };
  const auto each = [&](const auto& function) TENON_INLINE_LAMBDA {
    const auto convert = [&](const uint16_t* elements, uint16_t* to) TENON_INLINE_LAMBDA {
      TENON_UNROLLED(i, 2)
      put(function(elements + 2 * i * kLanes), to + 2 * i * kLanes, out.stream);
    };
    in_groups<4 * kLanes>(static_cast<const uint16_t*>(from), static_cast<uint16_t*>(out.data),
                          out.count, convert);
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

/// The entries that one shuffle can choose from.
constexpr bool kShufflesTwoVectors =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL);
constexpr int kShuffleEntries = kShufflesTwoVectors ? 2 * kVectorBytes : 16;

/// Looks the low bits of `index` up in `kEntries` entries, as a tree of selections between
/// shuffles.
template <int kEntries>
HWY_INLINE hn::Vec<Bytes> shuffle(const uint8_t* table, hn::Vec<Bytes> index) {
  const Bytes bytes;
  if constexpr (kEntries > kShuffleEntries) {
    // The bit that chooses a half is moved to the sign. Bits from the neighbour land below it.
    const hn::RebindToSigned<Bytes> signs;
    constexpr int kShift = 8 - hwy::FloorLog2(kEntries);
    const auto choice = hn::ShiftLeft<kShift>(hn::BitCast(Halves(), index));
    const auto low = hn::BitCast(signs, shuffle<kEntries / 2>(table, index));
    const auto high = hn::BitCast(signs, shuffle<kEntries / 2>(table + kEntries / 2, index));
    return hn::BitCast(bytes, hn::IfNegativeThenElse(hn::BitCast(signs, choice), high, low));
  } else {
    const auto within = hn::And(index, hn::Set(bytes, kEntries - 1));
    if constexpr (kShufflesTwoVectors) {
      return hn::TwoTablesLookupLanes(bytes, hn::LoadU(bytes, table),
                                      hn::LoadU(bytes, table + kVectorBytes),
                                      hn::IndicesFromVec(bytes, within));
    } else {
      return hn::TableLookupBytes(hn::LoadDup128(bytes, table), within);
    }
  }
}

void look_up_bytes(const void* entries, const void* from, const Results out) {
  HWY_ALIGN uint8_t table[256];
  std::memcpy(table, entries, sizeof(table));
  const auto convert = [&](const uint8_t* indices, uint8_t* to) TENON_INLINE_LAMBDA {
    put(shuffle<256>(table, hn::LoadU(Bytes(), indices)), to, out.stream);
  };
  in_groups<kVectorBytes>(static_cast<const uint8_t*>(from), static_cast<uint8_t*>(out.data),
                          out.count, convert);
}

/// Plain loads, which no gather beats. Indices are read a word at a time to spare the load ports.
template <class Index, class Entry>
void look_up_singly(const void* entries, const void* from, const Results out) {
  constexpr int64_t kGroup = 32;
  constexpr int64_t kPerWord = sizeof(uint32_t) / sizeof(Index);
  constexpr int64_t kPerVector = 16 / sizeof(Entry);
  const auto* table = static_cast<const Entry*>(entries);
  const auto convert = [&](const Index* indices, Entry* to) TENON_INLINE_LAMBDA {
    auto vector = hn::Zero(hn::Full128<Entry>());
    uint32_t word = 0;
    TENON_UNROLLED(i, kGroup) {
      if (i % kPerWord == 0) std::memcpy(&word, indices + i, sizeof(word));
      const auto index = static_cast<Index>(word >> (8 * sizeof(Index) * (i % kPerWord)));
      vector = hn::InsertLane(vector, i % kPerVector, table[index]);
      if ((i + 1) % kPerVector > 0) continue;
      put(vector, to + i + 1 - kPerVector, out.stream);
      vector = hn::Zero(hn::Full128<Entry>());
    }
  };
  in_groups<kGroup>(static_cast<const Index*>(from), static_cast<Entry*>(out.data), out.count,
                    convert);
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
  if (!kEmulates && table.entry_bytes == 1) return look_up_bytes(table.entries, indices, out);
  look_up_by<uint8_t>(table, indices, out);
}

const ElementKernels* element_table() {
  static constexpr ElementKernels kTable{decode, encode, look_up, ramp};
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
