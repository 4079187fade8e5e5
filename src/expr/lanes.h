#pragma once

#include "expr/expr.h"

/// The evaluator computes in four types only: float, double, int64 and uint64. An element of a
/// narrower type is widened to one of these *lanes*, and rounded or wrapped after each operation.
namespace tenon::expr::lanes {

/// Arrays of lanes are padded to a multiple of this, so that loops over them vectorise at -O2.
inline constexpr int64_t kGroup = 8;
inline constexpr int64_t kWidest = 8;

/// Calls `work` with a zero of the lane type for `dtype`.
template <class Work>
void visit(DType dtype, const Work& work) {
  if (dtype == DType::f64) return work(double{});
  if (is_float(dtype)) return work(float{});
  if (dtype == DType::u64) return work(uint64_t{});
  return work(int64_t{});
}

/// result[i] = function(operands[i]...), up to the end of the last group.
template <class Result, class Function, class... Operands>
void transform(int64_t count, Result* __restrict result, Function function,
               const Operands* __restrict... operands) {
  for (int64_t group = 0; group < count; group += kGroup) {
    for (int64_t i = 0; i < kGroup; ++i) result[group + i] = function(operands[group + i]...);
  }
}

/// Widens elements to lanes.
void load(DType dtype, const void* elements, void* lanes, int64_t count);
void store(DType dtype, const void* lanes, void* elements, int64_t count);
/// Rounds or wraps lanes to the values that `dtype` has.
void narrow(DType dtype, void* lanes, int64_t count);
/// The result has yet to be narrowed.
void cast(DType from, const void* input, DType to, void* result, int64_t count);

}  // namespace tenon::expr::lanes
