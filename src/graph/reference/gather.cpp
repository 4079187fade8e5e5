// Gather and scatter.

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/shape.h"
#include "expr/scalar.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"

namespace tenon::reference {
namespace {

/// What a gather reads, in order: `length` elements at each offset.
struct Runs {
  Shape offsets;
  int64_t length = 1;
};

int64_t checked(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    invalid("the index {} is out of range for an axis of size {}", index, size);
  }
  return index < 0 ? index + size : index;
}

Runs slice_runs(int axis, const Shape& shape, const Tensor& indices) {
  Runs runs{.length = count_from(shape, axis + 1)};
  const int64_t outers = count_between(shape, 0, axis);
  runs.offsets.reserve(outers * indices.size());
  const std::span<const int64_t> values = indices.values<const int64_t>();
  for (int64_t outer = 0; outer < outers; ++outer) {
    for (const int64_t index : values) {
      runs.offsets.push_back((outer * shape[axis] + checked(index, shape[axis])) * runs.length);
    }
  }
  return runs;
}

Runs element_runs(int axis, const Shape& shape, const Tensor& indices) {
  const Shape strides = dense_strides(shape);
  Runs runs;
  runs.offsets.reserve(indices.size());
  Shape position(shape.size());
  for (const int64_t index : indices.values<const int64_t>()) {
    int64_t offset = 0;
    for (int i = 0; i < std::ssize(shape); ++i) {
      offset += strides[i] * (i == axis ? checked(index, shape[i]) : position[i]);
    }
    runs.offsets.push_back(offset);
    next_position(position, indices.shape());
  }
  return runs;
}

Runs point_runs(int batch_axes, const Shape& shape, const Tensor& indices) {
  const int64_t last_axis = batch_axes + indices.shape().back();
  const int64_t batches = count_between(shape, 0, batch_axes);
  const int64_t points = count_between(indices.shape(), batch_axes, indices.rank() - 1);
  Runs runs{.length = count_from(shape, last_axis)};
  runs.offsets.reserve(batches * points);
  const int64_t* index = indices.values<const int64_t>().data();
  for (int64_t batch = 0; batch < batches; ++batch) {
    for (int64_t point = 0; point < points; ++point) {
      int64_t row = batch;
      for (int64_t axis = batch_axes; axis < last_axis; ++axis) {
        row = row * shape[axis] + checked(*index++, shape[axis]);
      }
      runs.offsets.push_back(row * runs.length);
    }
  }
  return runs;
}

Runs runs_of(const prim::Gather& gather, const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const Tensor indices = cast(call.inputs[1], DType::i64);
  switch (gather.kind) {
    case prim::Gather::Kind::elements: return element_runs(gather.axis, shape, indices);
    case prim::Gather::Kind::points: return point_runs(gather.axis, shape, indices);
    case prim::Gather::Kind::slices: break;
  }
  return slice_runs(gather.axis, shape, indices);
}

template <class T>
T combined(prim::Scatter::Combine combine, T old, T update) {
  switch (combine) {
    case prim::Scatter::Combine::add: return expr::scalar::add(old, update);
    case prim::Scatter::Combine::multiply: return expr::scalar::multiply(old, update);
    case prim::Scatter::Combine::max: return std::max(old, update);
    case prim::Scatter::Combine::min: return std::min(old, update);
    case prim::Scatter::Combine::replace: break;
  }
  return update;
}

}  // namespace

Tensor run(const prim::Gather& gather, const Call& call) {
  Tensor result(call.dtype, call.shape);
  const Runs runs = runs_of(gather, call);
  if (result.size() == 0) return result;
  const size_t width = size_of(call.dtype);
  std::byte* destination = bytes_of(result);
  for (const int64_t offset : runs.offsets) {
    std::memcpy(destination, bytes_of(call.inputs[0]) + offset * width, runs.length * width);
    destination += runs.length * width;
  }
  return result;
}

Tensor run(const prim::Scatter& scatter, const Call& call) {
  const Runs runs = runs_of(scatter.where, call);
  if (scatter.combine == prim::Scatter::Combine::replace) {
    Tensor result = clone(call.inputs[0]);
    if (call.inputs[2].size() == 0) return result;
    const size_t width = size_of(call.dtype);
    const std::byte* update = bytes_of(call.inputs[2]);
    for (const int64_t offset : runs.offsets) {
      std::memcpy(bytes_of(result) + offset * width, update, runs.length * width);
      update += runs.length * width;
    }
    return result;
  }
  return with_accumulator(call.dtype, [&]<class T>(T) {
    const Tensor result = cast(clone(call.inputs[0]), dtype_of<T>());
    const Tensor updates = cast(call.inputs[2], dtype_of<T>());
    const std::span<T> values = result.values<T>();
    const T* update = updates.values<T>().data();
    for (const int64_t offset : runs.offsets) {
      for (T& value : values.subspan(offset, runs.length)) {
        value = combined(scatter.combine, value, *update++);
      }
    }
    return cast(result, call.dtype);
  });
}

}  // namespace tenon::reference
