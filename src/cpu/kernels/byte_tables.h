#pragma once

#include "cpu/kernels/elements.h"

namespace tenon::cpu {

/// From bytes to bytes. Where a shuffle chooses from only sixteen entries, the table is cut into
/// sixteen *segments* and stored in a form that needs fewer shuffles than that.
using ByteTable = std::array<uint8_t, 256>;

/// Segments that differ only by a constant, as flat ones do, can share a shape, and each shape
/// costs a shuffle. The entry for x is `bases[x / 16]` plus entry number x + `moves[x / 16]` of the
/// shapes, both modulo 256.
struct SegmentedTable {
  /// More shapes save less than finding them costs. There are then sixteen, with no bases or moves.
  static constexpr int kMostShared = 12;
  /// Each shape is stored as its exclusive or with the one before it, in chains of this many.
  static constexpr int kChain = 4;

  int shape_count = 0;
  std::array<ShuffledBytes, kShuffled> shapes{};
  ShuffledBytes bases{};
  ShuffledBytes moves{};
};

/// For a smooth function: each segment is a straight line, and a rest of a bit or two that makes it
/// exact. The entry for x is `bases[x / 16]` + `rise(slopes[x / 16], x % 16)` + the rest, modulo
/// 256.
struct SlopedTable {
  static constexpr int kFractionBits = 5;
  static constexpr int kMostPlanes = 2;

  /// The slope is signed.
  static constexpr int rise(uint8_t slope, int place) {
    return static_cast<int8_t>(slope) * place >> kFractionBits;
  }

  int plane_count = 1;
  ShuffledBytes bases{};
  ShuffledBytes slopes{};
  /// Bit p of the rest for x is bit number x / 16 % 8 of `planes[p][x / 128][x % 16]`.
  std::array<std::array<ShuffledBytes, 2>, kMostPlanes> planes{};
};

/// An instruction set has the first, or the other two, or none.
struct ByteTableKernels {
  void (*whole)(const ByteTable&, const void* indices, Results) = nullptr;
  void (*segments)(const SegmentedTable&, const void* indices, Results) = nullptr;
  void (*slopes)(const SlopedTable&, const void* indices, Results) = nullptr;
};

ByteTableKernels byte_table_kernels();

}  // namespace tenon::cpu
