#include "base/shape.h"

#include "base/fail.h"

namespace tenon {

int64_t element_count(std::span<const int64_t> shape) {
  // The other dimensions of an empty shape are checked too, since its strides multiply them.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) invalid("the shape {} has a negative dimension", shape);
    if (size == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(count, size, &count)) {
      invalid("the shape {} has too many elements", shape);
    }
  }
  return empty ? 0 : count;
}

Shape dense_strides(std::span<const int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

}  // namespace tenon
