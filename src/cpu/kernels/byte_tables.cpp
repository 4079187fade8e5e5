#include "cpu/kernels/byte_tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/byte_tables.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/groups-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// Whether one shuffle can choose from two whole vectors, rather than from 16 bytes.
constexpr bool kShufflesTwoVectors =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL);

/// `high` in the lanes where `index` has the bit of value `kBit`, and else `low`.
template <int kBit>
HWY_INLINE hn::Vec<Bytes> choose(hn::Vec<Bytes> index, hn::Vec<Bytes> high, hn::Vec<Bytes> low) {
  // The bit is moved to the sign. Bits from the neighbour land below it.
  const hn::RebindToSigned<Bytes> signs;
  const auto choice = hn::ShiftLeft<7 - hwy::FloorLog2(kBit)>(hn::BitCast(Halves(), index));
  return hn::BitCast(Bytes(),
                     hn::IfNegativeThenElse(hn::BitCast(signs, choice), hn::BitCast(signs, high),
                                            hn::BitCast(signs, low)));
}

/// Looks the low bits of `index` up in `kEntries` entries, as a tree of choices between shuffles.
template <int kEntries>
HWY_INLINE hn::Vec<Bytes> shuffle(const uint8_t* table, hn::Vec<Bytes> index) {
  const Bytes bytes;
  if constexpr (kEntries > 2 * kVectorBytes) {
    constexpr int kHalf = kEntries / 2;
    return choose<kHalf>(index, shuffle<kHalf>(table + kHalf, index), shuffle<kHalf>(table, index));
  } else {
    const auto within = hn::And(index, hn::Set(bytes, kEntries - 1));
    return hn::TwoTablesLookupLanes(bytes, hn::LoadU(bytes, table),
                                    hn::LoadU(bytes, table + kVectorBytes),
                                    hn::IndicesFromVec(bytes, within));
  }
}

[[maybe_unused]] void look_up_whole(const ByteTable& entries, const void* from, const Results out) {
  HWY_ALIGN const ByteTable table = entries;
  const auto convert = [&](const uint8_t* indices, uint8_t* to, auto put) TENON_INLINE_LAMBDA {
    put(shuffle<256>(table.data(), hn::LoadU(Bytes(), indices)), to);
  };
  in_groups<kVectorBytes, uint8_t>(from, out, convert);
}

/// Two vectors that go through each step together, so that they share the load of its table.
struct Pair {
  hn::Vec<Bytes> first;
  hn::Vec<Bytes> second;
};

template <class Function, class... Pairs>
HWY_INLINE Pair both(const Function& function, Pairs... pairs) {
  return {function(pairs.first...), function(pairs.second...)};
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `function` is a name.
#define TENON_BOTH(function, ...) \
  both([](auto... x) TENON_INLINE_LAMBDA { return function(x...); }, __VA_ARGS__)

HWY_INLINE Pair repeated(uint8_t value) {
  return {hn::Set(Bytes(), value), hn::Set(Bytes(), value)};
}

/// Keeps the compiler from putting steps off, which would undo the sharing and spill registers.
HWY_INLINE void settle([[maybe_unused]] Pair& pair) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(pair.first.raw), "+v"(pair.second.raw));
#endif
}

/// x86's shuffle: the entries that the low four bits name, or 0 for a negative index.
HWY_INLINE Pair pick(const ShuffledBytes& entries, Pair index) {
  const auto table = hn::LoadDup128(Bytes(), entries.data());
  return {hn::TableLookupBytesOr0(table, index.first),
          hn::TableLookupBytesOr0(table, index.second)};
}

/// Entry number `index` of the first `kShapes` shapes. Along a chain the index falls by 16 until it
/// is negative, so the shuffles need no masks to undo the exclusive ors.
template <int kShapes>
HWY_INLINE Pair pick_from_shapes(const SegmentedTable& table, Pair index) {
  constexpr int kChain = SegmentedTable::kChain;
  constexpr int kEntries = kChain * kShuffled;
  Pair chains[4] = {index, index, index, index};
  Pair within = TENON_BOTH(hn::And, index, repeated(kEntries - 1));
  TENON_UNROLLED(link, kChain) {
    TENON_UNROLLED(chain, (kShapes - link + kChain - 1) / kChain) {
      const Pair picked = pick(table.shapes[chain * kChain + link], within);
      chains[chain] = link == 0 ? picked : TENON_BOTH(hn::Xor, chains[chain], picked);
      settle(chains[chain]);
    }
    within = TENON_BOTH(hn::Sub, within, repeated(kShuffled));
  }
  if constexpr (kShapes > 3 * kChain)
    chains[2] = TENON_BOTH(choose<kEntries>, index, chains[3], chains[2]);
  if constexpr (kShapes > kChain)
    chains[0] = TENON_BOTH(choose<kEntries>, index, chains[1], chains[0]);
  if constexpr (kShapes > 2 * kChain)
    return TENON_BOTH(choose<2 * kEntries>, index, chains[2], chains[0]);
  return chains[0];
}

/// Calls `entries_for` on each pair of vectors.
template <class EntriesFor>
HWY_INLINE void in_pairs(const void* from, const Results out, const EntriesFor& entries_for) {
  const auto convert = [&](const uint8_t* indices, uint8_t* to, auto put) TENON_INLINE_LAMBDA {
    const auto [first, second] =
        entries_for(Pair{hn::LoadU(Bytes(), indices), hn::LoadU(Bytes(), indices + kVectorBytes)});
    put(first, to);
    put(second, to + kVectorBytes);
  };
  in_groups<2 * kVectorBytes, uint8_t>(from, out, convert);
}

template <int kShapes = 4>
void look_up_segments(const SegmentedTable& table, const void* from, const Results out) {
  constexpr int kMostShared = SegmentedTable::kMostShared;
  if constexpr (kShapes <= kMostShared) {
    constexpr int kNext = kShapes < kMostShared ? kShapes + 2 : kShuffled;
    if (table.shape_count > kShapes) return look_up_segments<kNext>(table, from, out);
  }
  in_pairs(from, out, [&](Pair x) TENON_INLINE_LAMBDA {
    if constexpr (kShapes > kMostShared) return pick_from_shapes<kShapes>(table, x);
    const Pair segment = TENON_BOTH(hn::ShiftRight<4>, x);
    const Pair index = TENON_BOTH(hn::Add, x, pick(table.moves, segment));
    return TENON_BOTH(hn::Add, pick(table.bases, segment), pick_from_shapes<kShapes>(table, index));
  });
}

/// `SlopedTable::rise` of the low four bits of x. Only pairs of bytes can be multiplied, so even
/// and odd ones take turns.
HWY_INLINE hn::Vec<Bytes> rise(hn::Vec<Bytes> slope, hn::Vec<Bytes> x) {
  const hn::RebindToSigned<Halves> shorts;
  const auto product = [&](int16_t place) TENON_INLINE_LAMBDA {
    return hn::SatWidenMulPairwiseAdd(shorts,
                                      hn::And(x, hn::BitCast(Bytes(), hn::Set(shorts, place))),
                                      hn::BitCast(hn::RebindToSigned<Bytes>(), slope));
  };
  constexpr int kBits = SlopedTable::kFractionBits;
  return hn::OddEven(hn::BitCast(Bytes(), hn::ShiftLeft<8 - kBits>(product(0x0F00))),
                     hn::BitCast(Bytes(), hn::ShiftRight<kBits>(product(0x000F))));
}

/// -1 where `flags` has `bit`, and else 0.
HWY_INLINE hn::Vec<Bytes> minus_one_if(hn::Vec<Bytes> flags, hn::Vec<Bytes> bit) {
  return hn::VecFromMask(Bytes(), hn::TestBit(flags, bit));
}

template <int kPlanes = 1>
void look_up_slopes(const SlopedTable& given, const void* from, const Results out) {
  if constexpr (kPlanes < SlopedTable::kMostPlanes) {
    if (given.plane_count > kPlanes) return look_up_slopes<kPlanes + 1>(given, from, out);
  }
  static constexpr ShuffledBytes kBitOfSegment{1, 2, 4, 8, 16, 32, 64, 128,
                                               1, 2, 4, 8, 16, 32, 64, 128};
  // No store can alias a copy, so its parts stay in registers.
  const SlopedTable table = given;
  in_pairs(from, out, [&](Pair x) TENON_INLINE_LAMBDA {
    const Pair segment = TENON_BOTH(hn::ShiftRight<4>, x);
    const Pair line = TENON_BOTH(hn::Add, pick(table.bases, segment),
                                 TENON_BOTH(rise, pick(table.slopes, segment), x));
    const Pair bit = pick(kBitOfSegment, segment);
    const Pair flipped = TENON_BOTH(hn::Xor, x, repeated(0x80));
    Pair minus_rest = repeated(0);
    TENON_UNROLLED(step, kPlanes) {
      const auto& [lower, upper] = table.planes[kPlanes - 1 - step];
      const Pair flags = TENON_BOTH(hn::Or, pick(lower, x), pick(upper, flipped));
      minus_rest = TENON_BOTH(hn::Add, TENON_BOTH(hn::Add, minus_rest, minus_rest),
                              TENON_BOTH(minus_one_if, flags, bit));
    }
    return TENON_BOTH(hn::Sub, line, minus_rest);
  });
}

#undef TENON_BOTH

ByteTableKernels byte_table_entries() {
  if constexpr (kShufflesTwoVectors) return {.whole = look_up_whole};
  if constexpr (kEmulates) return {};
  return {.segments = look_up_segments<>, .slopes = look_up_slopes<>};
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(byte_table_entries);

ByteTableKernels byte_table_kernels() {
  return HWY_DYNAMIC_DISPATCH(byte_table_entries)();
}

}  // namespace tenon::cpu
#endif
