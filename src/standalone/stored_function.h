#pragma once

#include "cpu/plan/dense_map.h"
#include "tenon/kernels.h"

namespace tenon::kernels {

/// A function of real numbers, as one from stored elements to stored elements: dequantise, apply,
/// quantise. Of the descriptions it uses only types, scales and zero points.
class StoredFunction {
 public:
  /// Traces the function, which may throw.
  StoredFunction(const Function& function, std::vector<Description> inputs, Description output);

  /// The fastest way to compute it. With one input of 8 bits that is exact, and with one of 16 bits
  /// within one step; otherwise it has float32's accuracy.
  cpu::DenseMap prepare() const;
  /// A way with float32's accuracy, which needs no table.
  cpu::DenseMap in_float32() const;

 private:
  /// All of it as one expression, around `real`, which takes and gives `precision`.
  expr::Expr whole(const expr::Expr& real, DType precision) const;
  std::optional<cpu::DenseMap> by_machine() const;
  /// The ramp that touches the function at 0, if its types have a kernel. It may be far off.
  std::optional<cpu::DenseMap> by_ramp() const;

  std::vector<Description> inputs_;
  Description output_;
  expr::Expr in_float32_;
  /// For tables. Absent if there will be none, or the function insists on float32.
  std::optional<expr::Expr> in_float64_;
};

}  // namespace tenon::kernels
