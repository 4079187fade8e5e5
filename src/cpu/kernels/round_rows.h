#pragma once

#include "cpu/kernels/dot.h"

namespace tenon::cpu {

/// The length to which a row or a column is scaled before it is rounded to int16. No element can
/// then overflow, nor can the product of two such vectors in int32.
inline constexpr float kRoundedLength = 32000;

/// Rows of int16, `stride` apart, and what each has to be multiplied by.
struct RoundedRows {
  int16_t* values = nullptr;
  int64_t stride = 0;
  float* scales = nullptr;
};

/// Rounds `depth` inputs of each of the call's rows, from `first` on, times their `factors`. It
/// reads factors, and writes values, in whole pairs of vectors. A row that is not finite gets a
/// scale of NaN.
using RoundRowsKernel = void (*)(const DotCall& call, const float* first, int64_t depth,
                                 const float* factors, const RoundedRows& to);

RoundRowsKernel round_rows_kernel();

}  // namespace tenon::cpu
