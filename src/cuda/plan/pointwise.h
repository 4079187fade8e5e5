#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "expr/expr.h"
#include "layout/view.h"

namespace tenon::cuda {

/// Splits, reorders or slices axes. It must not merge any, which not every view allows.
using Arrangement = std::function<View(const View&)>;

/// An expression with its operands, which all have one shape. Kernels see that shape as a matrix:
/// the last axis gives the columns, and all others together the rows.
struct Pointwise {
  expr::Expr expr;
  /// By input number. An absent one is the value that the kernel itself computes.
  std::vector<std::optional<View>> operands;

  /// The elements of `view`, as they are.
  static Pointwise of(const View& view);
  /// The kernel's own value, of this type, as it is.
  static Pointwise own(DType dtype);

  /// The views among `operands`.
  std::vector<View> views() const;
  /// The one operand, if the expression only passes it on.
  const View* plain() const;
  Pointwise arranged(const Arrangement& arrange) const;
};

/// Where a kernel's results go, and what is done to them on the way.
struct Sink {
  Pointwise function;
  View output;
  /// 256 constant bytes. The function gets the entry nearest to the kernel's value, a float32.
  std::optional<View> table;

  Sink arranged(const Arrangement& arrange) const {
    return {function.arranged(arrange), arrange(output), table};
  }
};

/// About how many instructions the sink spends on one element.
int work_of(const Sink& sink);

/// The greatest power of two, up to 16, for which each run of that many columns that starts at a
/// multiple of it is whole and contiguous, and aligned to its size or to 16 bytes.
int vector_width(const View& view);

}  // namespace tenon::cuda
