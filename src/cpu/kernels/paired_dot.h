#pragma once

#include "base/arithmetic.h"
#include "cpu/kernels/dot.h"

namespace tenon::cpu {

// A float product for cores whose two adders work beside their two multipliers, by Winograd's inner
// product:
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms belong to one row or one column alone. A *step* takes one such pair and one
// ordinary product: two additions and two FMAs for three products.
//
// The sums a + b lose the smaller operand, so rows and columns are first scaled to one size. Where
// that cannot keep the accuracy of an ordinary product, the same data go through ordinary products.

/// How the operands of one piece of the depth lie. Sizes count floats.
struct PairedLayout {
  int64_t lanes = 0;
  int64_t tile_rows = 0;

  /// The depth is cut into groups of whole steps that are whole vectors.
  constexpr int64_t group() const { return 3 * lanes; }
  constexpr int64_t padded(int64_t depth) const { return round_up(depth, group()); }
  /// Two vectors of this many rows stay in L1.
  constexpr int64_t deepest() const { return lanes > 8 ? 192 : 288; }

  /// A term and a scale for each row, and then [group][row][3 * lanes].
  constexpr int64_t tile_size(int64_t depth) const { return tile_rows * (2 + padded(depth)); }
  constexpr int64_t rows_size(int64_t rows, int64_t depth) const {
    return divide_up(rows, tile_rows) * tile_size(depth);
  }
  /// A panel has this many rows: the terms, the scales, and three for each step.
  static constexpr int64_t panel_rows(int64_t depth) { return 2 + round_up(depth, 3); }
};

struct PairedKernels {
  PairedLayout layout;
  /// From [depth][width] to a panel, for rows that get these `factors`.
  void (*pack)(const float* weights, int64_t depth, int64_t width, const float* factors,
               float* panel) = nullptr;
  /// Copies `depth` inputs of each of the call's rows, from `first` on, times their `factors`: 0 or
  /// powers of two of either sign, up to 1. Those are padded with 0, and as many follow that hold
  /// the partner's factor at the start of each step and 0 elsewhere. Returns false if a row is not
  /// finite, too large or small to be scaled, or too uneven.
  bool (*prepare)(const DotCall& call, const float* first, int64_t depth, const float* factors,
                  float* tiles) = nullptr;
  /// The call's `input` is tiles, and its `weights` a panel of one or two vectors. `in_pairs` is
  /// what `prepare` returned.
  void (*multiply)(const DotCall& call, bool in_pairs) = nullptr;
};

/// Null for an instruction set without FMA, and on Arm, where additions take the multipliers' turn.
const PairedKernels* paired_kernels();

}  // namespace tenon::cpu
