#pragma once

#include "core/gpu.h"
#include "expr/expr.h"
#include "layout/view.h"

namespace tenon::hosts::gpu {

/// An expression of strided inputs, into a dense output.
class Map {
 public:
  /// The views have one shape. Their buffers and offsets are ignored.
  Map(const expr::Expr& expr, std::vector<View> inputs);
  /// Copies a dense array, with its axes put in this order.
  static Map transpose(DType dtype, const Shape& shape, std::span<const int> order);

  void load();
  void enqueue(std::span<const void* const> inputs, void* output, void* stream);

 private:
  /// It depends on no size, so one kernel serves all shapes.
  std::string source_;
  int64_t count_;
  /// The kernel's parameter.
  std::vector<int64_t> words_;
  Launcher launch_;
};

}  // namespace tenon::hosts::gpu
