#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "expr/expr.h"

namespace tenon::expr {

/// Runs an expression in plain C++, in any type, one instruction at a time over a block of
/// elements. It holds working memory, so each thread needs its own.
class Evaluator {
 public:
  /// Enough to hide the cost of dispatch, while a few instructions' results still fit in L1.
  static constexpr int64_t kBlock = 512;

  /// `most` is the largest count that `run` will get. `expr` must outlive this.
  explicit Evaluator(const Expr& expr, int64_t most = kBlock);

  /// The inputs, by their numbers, and the output are dense arrays of `count` elements.
  void run(std::span<const void* const> inputs, void* output, int64_t count);

 private:
  std::byte* result_of(int position);

  const Expr& expr_;
  int64_t block_;
  std::vector<std::byte> results_;
};

/// The `constant` instruction for one element.
Instruction make_constant(DType dtype, const void* element);

/// The `constant` that `op` gives, as a `dtype`, on operands that are all `constant`s.
Instruction fold(Op op, DType dtype, std::span<const Instruction> operands);

/// `cast` on a dense array.
void convert(DType from, const void* input, DType to, void* output, int64_t count);

}  // namespace tenon::expr
