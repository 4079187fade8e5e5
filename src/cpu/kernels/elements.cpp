#include "cpu/kernels/elements.h"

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
using Integers = hn::RebindToSigned<Floats>;

constexpr int64_t kVectorBytes = hn::MaxLanes(Bytes());

/// Calls `convert(from, to)` for each group of `kGroup` elements. The last group is padded in a
/// copy, so that every element is read once and the arrays may be the same.
template <int64_t kGroup, class From, class To, class Convert>
HWY_INLINE void in_groups(const From* from, To* to, int64_t count, const Convert& convert) {
  const int64_t whole = count / kGroup * kGroup;
  for (int64_t i = 0; i < whole; i += kGroup) convert(from + i, to + i);
  if (whole == count) return;
  From padded[kGroup] = {};
  To results[kGroup];
  std::copy(from + whole, from + count, padded);
  convert(padded, results);
  std::copy_n(results, count - whole, to + whole);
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
          store(hn::PromoteTo(kFloats, stored), values + i * kLanes);
        }
      }
    };
    in_groups<4 * kLanes>(static_cast<const T*>(from), to, count, convert);
  });
}

void encode(Encoding encoding, const float* from, void* to, int64_t count) {
  // Adding this rounds a small number to an integer, and leaves that in the low bits.
  const Vector magic = splat(0x1.8p23F);
  const auto bias =
      hn::Sub(hn::BitCast(Integers(), magic), hn::Set(Integers(), encoding.zero_point));
  const auto steps = [&](Vector x) TENON_INLINE_LAMBDA {
    const Vector small = hn::Clamp(hn::IfThenZeroElse(hn::IsNaN(x), x), splat(-1e5F), splat(1e5F));
    return hn::Sub(hn::BitCast(Integers(), hn::Add(small, magic)), bias);
  };
  visit(encoding.dtype, [&]<class T>(T) TENON_INLINE_LAMBDA {
    const auto convert = [&](const float* values, T* elements) TENON_INLINE_LAMBDA {
      const hn::Rebind<T, Floats> single;
      const hn::Twice<decltype(single)> pair;
      const Vector first = load(values);
      const Vector second = load(values + kLanes);
      if constexpr (hwy::IsSame<T, hwy::bfloat16_t>()) {
        hn::StoreU(hn::OrderedDemote2To(pair, first, second), pair, elements);
      } else if constexpr (!hwy::IsInteger<T>()) {
        hn::StoreU(hn::DemoteTo(single, first), single, elements);
        hn::StoreU(hn::DemoteTo(single, second), single, elements + kLanes);
      } else if constexpr (sizeof(T) == 2) {
        hn::StoreU(hn::OrderedDemote2To(pair, steps(first), steps(second)), pair, elements);
      } else {
        const auto halves =
            hn::OrderedDemote2To(hn::ScalableTag<int16_t>(), steps(first), steps(second));
        hn::StoreU(hn::DemoteTo(pair, halves), pair, elements);
      }
    };
    in_groups<2 * kLanes>(from, static_cast<T*>(to), count, convert);
  });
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
    const auto choice = hn::ShiftLeft<kShift>(hn::BitCast(hn::ScalableTag<uint16_t>(), index));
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

void look_up_bytes(const LookUpCall& call) {
  HWY_ALIGN uint8_t table[256];
  std::memcpy(table, call.table, sizeof(table));
  const auto convert = [&](const uint8_t* indices, uint8_t* out) TENON_INLINE_LAMBDA {
    hn::StoreU(shuffle<256>(table, hn::LoadU(Bytes(), indices)), Bytes(), out);
  };
  in_groups<kVectorBytes>(static_cast<const uint8_t*>(call.indices),
                          static_cast<uint8_t*>(call.out), call.count, convert);
}

/// Plain loads, which no gather beats. Indices are read a word at a time to spare the load ports.
template <class Index, class Entry>
void look_up_singly(const LookUpCall& call) {
  constexpr int64_t kPerWord = sizeof(uint32_t) / sizeof(Index);
  constexpr int64_t kWords = 8;
  const auto* table = static_cast<const Entry*>(call.table);
  const auto convert = [&](const Index* indices, Entry* out) TENON_INLINE_LAMBDA {
    TENON_UNROLLED(i, kWords) {
      uint32_t word = 0;
      std::memcpy(&word, indices + i * kPerWord, sizeof(word));
      TENON_UNROLLED(j, kPerWord) {
        out[i * kPerWord + j] = table[static_cast<Index>(word >> (8 * sizeof(Index) * j))];
      }
    }
  };
  in_groups<kWords * kPerWord>(static_cast<const Index*>(call.indices),
                               static_cast<Entry*>(call.out), call.count, convert);
}

template <class Index>
void look_up_by(const LookUpCall& call) {
  switch (call.entry_bytes) {
    case 1: return look_up_singly<Index, uint8_t>(call);
    case 2: return look_up_singly<Index, uint16_t>(call);
    case 4: return look_up_singly<Index, uint32_t>(call);
    default: return look_up_singly<Index, uint64_t>(call);
  }
}

void look_up(const LookUpCall& call) {
  // The oldest targets only emulate shuffles of bytes.
  constexpr bool kShuffles = (HWY_TARGET & (HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)) == 0;
  if (call.index_bytes == 2) return look_up_by<uint16_t>(call);
  if (kShuffles && call.entry_bytes == 1) return look_up_bytes(call);
  look_up_by<uint8_t>(call);
}

void stream(const void* from, void* to, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += kVectorBytes) {
    hn::Stream(hn::Load(Bytes(), static_cast<const uint8_t*>(from) + i), Bytes(),
               static_cast<uint8_t*>(to) + i);
  }
}

const ElementKernels* element_table() {
  static constexpr ElementKernels kTable{decode, encode, look_up, stream};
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
