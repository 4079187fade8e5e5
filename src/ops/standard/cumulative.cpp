#include "ops/standard/cumulative.h"

#include <numbers>

#include "ops/registry.h"
#include "ops/standard/computed_axes.h"

namespace tenon::ops {
namespace {

using Combine = Traced (*)(const Traced&, const Traced&);

constexpr int64_t kLongest = int64_t{1} << 28;

Traced add(const Traced& a, const Traced& b) {
  return a + b;
}

Traced multiply(const Traced& a, const Traced& b) {
  return a * b;
}

Traced log_add_exp(const Traced& a, const Traced& b) {
  // The difference of equal infinities is NaN.
  return where(a == b, a + std::numbers::ln2, max(a, b) + log1p(exp(-abs(a - b))));
}

/// Each step doubles the number of elements that a total covers, so rounding errors grow only with
/// the logarithm of the length. On a free size, the steps that a plan does not need fold away.
Array accumulate(Array x, int axis, Combine combine) {
  const DType dtype = x.dtype();
  const Dim length = x.dim(axis);
  if (is_float(dtype)) x = cast(x, working_type(dtype));
  if (!length.is_constant()) {
    x = assume(
        x, max(kLongest + 1 - length, 0),
        fmt::format("a free axis of over {} elements is too long for a running total", kLongest));
  }
  for (int64_t reach = 1; reach < (length.is_constant() ? length.value() : kLongest); reach *= 2) {
    const Dim done = min(length, reach);
    const Array rest =
        map(combine, slice(x, axis, {0, length - done}), slice(x, axis, {done, length - done}));
    x = concat({slice(x, axis, {0, done}), rest}, axis);
  }
  return cast(x, dtype);
}

auto running(Combine combine, double identity) {
  return [=](const Context& node) {
    const Array x = node.input(0);
    Array lines = around_axis(x, node.input(1), x.rank()).view;
    const Dim length = lines.dim(1);
    const auto in_order = [&](Array y) { return node.flag("reverse") ? reversed(y, 1) : y; };
    lines = in_order(lines);
    if (node.flag("exclusive")) lines = slice(pad(lines, 1, 1, 0, identity), 1, {0, length});
    return reshape(in_order(accumulate(lines, 1, combine)), x.shape());
  };
}

TENON_OPERATOR(kOnnx, "CumSum", 11, running(add, 0));
TENON_OPERATOR(kOnnx, "CumProd", 26, running(multiply, 1));
TENON_OPERATOR(kOnnx, "LogCumSumExp", 29, [](const Context& node) {
  const Array x = node.input(0);
  return accumulate(x, node.axis(x.rank(), 0), log_add_exp);
});

}  // namespace

Array cumulative_sum(Array x, int axis) {
  return accumulate(x, axis, add);
}

}  // namespace tenon::ops
