#include "cuda/plan/pointwise.h"

#include <algorithm>

#include "cuda/plan/expression.h"

namespace tenon::cuda {

Pointwise Pointwise::of(const View& view) {
  Pointwise function = own(view.dtype);
  function.operands[0] = view;
  return function;
}

Pointwise Pointwise::own(DType dtype) {
  return {{{{.op = expr::Op::input, .dtype = dtype}}}, {std::nullopt}};
}

std::vector<View> Pointwise::views() const {
  std::vector<View> present;
  for (const std::optional<View>& operand : operands) {
    if (operand) present.push_back(*operand);
  }
  return present;
}

const View* Pointwise::plain() const {
  if (expr.code.size() != 1 || expr.code[0].op != expr::Op::input) return nullptr;
  const std::optional<View>& operand = operands[expr.code[0].integer];
  return operand ? &*operand : nullptr;
}

Pointwise Pointwise::arranged(const Arrangement& arrange) const {
  Pointwise result = *this;
  for (std::optional<View>& operand : result.operands) {
    if (operand) operand = arrange(*operand);
  }
  return result;
}

int work_of(const Sink& sink) {
  constexpr int kLookup = 4;
  return instruction_count(sink.function.expr) + (sink.table ? kLookup : 0);
}

int vector_width(const View& view) {
  if (view.rank() == 0 || view.strides.back() != 1) return 1;
  const auto allows = [&](int64_t width) {
    const int64_t alignment = std::min(width, 16 / static_cast<int64_t>(size_of(view.dtype)));
    for (int axis = 0; axis + 1 < view.rank(); ++axis) {
      if (view.shape[axis] > 1 && view.strides[axis] % alignment != 0) return false;
    }
    return view.shape.back() % width == 0 && view.offset % alignment == 0;
  };
  int width = 16;
  while (!allows(width)) width /= 2;
  return width;
}

}  // namespace tenon::cuda
