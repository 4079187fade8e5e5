#include <algorithm>

#include "ops/registry.h"
#include "ops/standard/computed_axes.h"

namespace tenon::ops {
namespace {

/// The size that -1 stands for. Dimensions that both shapes have cancel first, which keeps the
/// expression simple, and defined when one of them turns out to be 0.
Dim remaining_size(Dims from, const Dims& others) {
  Dim divisor = 1;
  for (const Dim& dim : others) {
    const auto same = dim.is_constant() ? from.end() : std::ranges::find(from, dim);
    if (same == from.end()) {
      divisor = divisor * dim;
    } else {
      from.erase(same);
    }
  }
  if (divisor == 0) invalid("-1 has no meaning in a shape whose other sizes multiply to 0");
  return floor_divide(product(from), divisor);
}

/// For a shape that follows from constants and from other shapes, whose sizes are never 0 or -1 in
/// the sense of Reshape unless they are constants.
Dims resolve_known(const Dims& from, const Dims& given, bool zero_copies) {
  Dims shape;
  std::optional<size_t> free_axis;
  for (size_t axis = 0; axis < given.size(); ++axis) {
    const Dim& size = given[axis];
    if (size == -1 && !free_axis) {
      free_axis = axis;
    } else if (size == 0 && zero_copies) {
      if (axis >= from.size()) invalid("the shape {} copies an axis that {} lacks", given, from);
      shape.push_back(from[axis]);
    } else if (size.is_constant() && size.value() < 0) {
      invalid("the shape {} may have one -1, and no other negative size", given);
    } else {
      shape.push_back(size);
    }
  }
  if (free_axis) {
    const Dim size = remaining_size(from, shape);
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(*free_axis), size);
  }
  return shape;
}

/// For a shape that depends on data, in which any size may turn out to be 0 or -1. It is resolved
/// by nodes, so that the result's dimensions are plain symbols.
Dims resolve_computed(const Dims& from, Array given, bool zero_copies) {
  Builder& builder = given.builder();
  const int64_t rank = given.size().value();
  Dims copied = zero_copies ? from : Dims();
  copied.resize(rank, 0);
  const Array sizes = map([](auto size, auto old) { return where(size == 0, old, size); }, given,
                          ops::sizes(builder, copied));
  const Array others = emit(prim::Reduce{prim::Reduce::Kind::product, {0}}, {sizes});
  const auto resolve = [](auto size, auto signed_product, auto total) {
    return where(size == -1, total / max(-signed_product, 1), size);
  };
  return as_sizes(map(resolve, sizes, others, scalar(builder, product(from))));
}

Array lower_reshape(const Context& node) {
  const Array x = node.input(0);
  const Array shape = node.input(1);
  if (shape.dtype() != DType::i64 || shape.rank() != 1) {
    invalid("the shape must be a list of int64, not {}", to_string(shape.type()));
  }
  const bool zero_copies = !node.flag("allowzero");
  const std::optional<Dims> known = shape.known_elements();
  return reshape(x, known ? resolve_known(x.shape(), *known, zero_copies)
                          : resolve_computed(x.shape(), shape, zero_copies));
}

Array lower_flatten(const Context& node) {
  const Array x = node.input(0);
  return flatten(x, node.integer("axis", 1) == x.rank() ? x.rank() : node.axis(x.rank(), 1));
}

Array lower_squeeze(const Context& node) {
  const Array x = node.input(0);
  if (const std::optional<Array> axes = node.computed_integers(1)) {
    return reshape(x,
                   as_sizes(take(sizes(node.builder(), x.shape()), other_axes(*axes, x.rank()))));
  }
  const Integers given = node.fixed_integers("axes", 1).value_or(Integers());
  if (!given.empty()) return squeeze(x, resolve_axes(given, x.rank()));

  Axes axes;
  Array checked = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim size = x.dim(axis);
    if (size == 1) {
      axes.push_back(axis);
    } else if (!differ(size, 1)) {
      checked = assume(checked, size - 1,
                       fmt::format("without 'axes', Tenon keeps axis {} of {}, whose size is free, "
                                   "but here it is 1. Give the axes, or fix that size.",
                                   axis, x.shape()));
    }
  }
  return squeeze(checked, axes);
}

Array lower_unsqueeze(const Context& node) {
  const Array x = node.input(0);
  if (const std::optional<Array> axes = node.computed_integers(1)) {
    const int rank = x.rank() + static_cast<int>(axes->size().value());
    const Array ones = filled(node.builder(), DType::i64, 1, {rank});
    return reshape(
        x, as_sizes(placed(ones, other_axes(*axes, rank), sizes(node.builder(), x.shape()))));
  }
  const std::optional<Integers> axes = node.fixed_integers("axes", 1);
  if (!axes) invalid("'axes' is missing");
  return unsqueeze(x, resolve_axes(*axes, x.rank() + static_cast<int>(axes->size())));
}

TENON_OPERATOR(kOnnx, "Reshape", 5, lower_reshape);
TENON_OPERATOR(kOnnx, "Flatten", 1, lower_flatten);
TENON_OPERATOR(kOnnx, "Squeeze", 1, lower_squeeze);
TENON_OPERATOR(kOnnx, "Unsqueeze", 1, lower_unsqueeze);

}  // namespace
}  // namespace tenon::ops
