#pragma once

#include "cpu/kernels/dot.h"

namespace tenon::cpu {

// A float product that skips the inputs that are 0, as most are after a ReLU. It takes one row at a
// time and loads a vector of weights for each FMA, so those weights have to be in L1.

/// The inputs that are not 0, row after row.
struct SparseRows {
  /// Where each row's entries end.
  int32_t* ends = nullptr;
  /// Both have room for all inputs and one vector more.
  float* values = nullptr;
  /// Bytes from the start of a panel of the best width to the weights of each value.
  int32_t* offsets = nullptr;
};

struct SparseKernels {
  /// The panels that fill the registers best, and the most that fit.
  int best_panels = 0;
  int most_panels = 0;
  /// How many of `count` values are not 0.
  int64_t (*count)(const float* values, int64_t count) = nullptr;
  /// Takes `depth` inputs of each of the call's rows, from `first` on.
  void (*compress)(const DotCall& call, const float* first, int64_t depth,
                   const SparseRows& to) = nullptr;
  /// The columns are whole panels of the best width. Their weights, and what is to be prefetched of
  /// them, lie `panel_bytes` apart.
  void (*multiply)(const DotCall& call, const SparseRows& rows, int64_t panel_bytes) = nullptr;
};

/// Null for vectors of 128 bits.
const SparseKernels* sparse_kernels();

}  // namespace tenon::cpu
