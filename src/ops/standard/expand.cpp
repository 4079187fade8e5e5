#include "ops/registry.h"

namespace tenon::ops {
namespace {

Array expand(const Context& node) {
  Dims shape = node.dims("shape", 1);
  const Array x = with_rank(node.input(0), static_cast<int>(shape.size()));
  shape.insert(shape.begin(), x.rank() - shape.size(), 1);
  Dims result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim size = x.dim(axis);
    if (differ(size, shape[axis]) && differ(size, 1) && differ(shape[axis], 1)) {
      invalid("the shape {} does not broadcast with {}", x.shape(), shape);
    }
    result.push_back(tenon::broadcast(size, shape[axis]));
  }
  return broadcast(x, std::move(result));
}

Array tile(const Context& node) {
  const Array x = node.input(0);
  const Dims repeats = node.dims("repeats", 1);
  if (std::ssize(repeats) != x.rank()) {
    invalid("the repeats {} do not fit the shape {}", repeats, x.shape());
  }
  Dims spaced;
  Dims repeated;
  Dims result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] != 1) {
      spaced.emplace_back(1);
      repeated.push_back(repeats[axis]);
    }
    spaced.push_back(x.dim(axis));
    repeated.push_back(x.dim(axis));
    result.push_back(x.dim(axis) * repeats[axis]);
  }
  return reshape(broadcast(reshape(x, std::move(spaced)), std::move(repeated)), std::move(result));
}

TENON_OPERATOR(kOnnx, "Expand", 8, expand);
TENON_OPERATOR(kOnnx, "Tile", 6, tile);

}  // namespace
}  // namespace tenon::ops
