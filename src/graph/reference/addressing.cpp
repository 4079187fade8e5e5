// Primitives that move elements to places that their attributes decide.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/shape.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"
#include "graph/resample.h"

namespace tenon::reference {
namespace {

int64_t modulo(int64_t a, int64_t period) {
  return (a % period + period) % period;
}

/// The input position that a padded position shows, or -1 for the fill value.
int64_t padded_source(prim::Pad::Mode mode, int64_t position, int64_t size) {
  if (position >= 0 && position < size) return position;
  switch (mode) {
    case prim::Pad::Mode::edge: return position < 0 ? 0 : size - 1;
    case prim::Pad::Mode::wrap: return modulo(position, size);
    case prim::Pad::Mode::reflect: {
      const int64_t period = std::max<int64_t>(2 * (size - 1), 1);
      const int64_t phase = modulo(position, period);
      return phase < size ? phase : period - phase;
    }
    case prim::Pad::Mode::constant: break;
  }
  return -1;
}

/// Applies a table along one axis of a float64 tensor.
Tensor interpolate(const Tensor& source, int axis, const Resampling& table, int64_t outputs) {
  Shape shape = source.shape();
  shape[axis] = outputs;
  Tensor result(DType::f64, shape);
  std::ranges::fill(result.values<double>(), 0.0);

  const int64_t outers = count_between(shape, 0, axis);
  const int64_t inner = count_from(shape, axis + 1);
  const double* in = source.values<double>().data();
  double* out = result.values<double>().data();
  for (int64_t outer = 0; outer < outers; ++outer, in += source.shape()[axis] * inner) {
    for (int64_t output = 0; output < outputs; ++output, out += inner) {
      for (int64_t tap = output * table.taps; tap < (output + 1) * table.taps; ++tap) {
        const double* row = in + table.indices[tap] * inner;
        for (int64_t i = 0; i < inner; ++i) out[i] += table.weights[tap] * row[i];
      }
    }
  }
  return result;
}

Tensor extrapolate(const Tensor& source, int axis, const std::vector<bool>& outside, double value) {
  Shape positions(outside.size());
  for (int64_t i = 0; i < std::ssize(outside); ++i) positions[i] = outside[i] ? -1 : i;
  return take(source, axis, positions, rounded(Tensor::from<double>({}, {value}), source.dtype()));
}

}  // namespace

Tensor run(const prim::Reshape& /*reshape*/, const Call& call) {
  return call.inputs[0].reshaped(call.shape);
}

Tensor run(const prim::Annotate& /*annotate*/, const Call& call) {
  return call.inputs[0];
}

Tensor run(const prim::Transpose& transpose, const Call& call) {
  return transposed(call.inputs[0], transpose.order);
}

Tensor run(const prim::Slice& slice, const Call& call) {
  // The starts of an empty slice, and the step of a single element, may be any number.
  if (element_count(call.shape) == 0) return {call.dtype, call.shape};
  Shape strides = dense_strides(call.inputs[0].shape());
  int64_t offset = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    offset += slice.ranges[axis].start.value() * strides[axis];
    if (call.shape[axis] > 1) strides[axis] *= slice.ranges[axis].step;
  }
  return copy_view(call.inputs[0], call.shape, strides, offset);
}

Tensor run(const prim::Broadcast& /*broadcast*/, const Call& call) {
  return copy_view(call.inputs[0], call.shape, broadcast_strides(call.inputs[0].shape()));
}

Tensor run(const prim::Concat& concat, const Call& call) {
  Tensor result(call.dtype, call.shape);
  const int64_t rows = count_between(call.shape, 0, concat.axis);
  std::byte* column = bytes_of(result);
  for (const Tensor& input : call.inputs) {
    if (input.size() == 0) continue;
    const size_t piece = input.bytes() / rows;
    const size_t pitch = result.bytes() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(column + row * pitch, bytes_of(input) + row * piece, piece);
    }
    column += piece;
  }
  return result;
}

Tensor run(const prim::Pad& pad, const Call& call) {
  Tensor result = call.inputs[0];
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    const int64_t size = result.shape()[axis];
    if (size == call.shape[axis]) continue;
    Shape positions(call.shape[axis]);
    std::iota(positions.begin(), positions.end(), -pad.before[axis].value());
    for (int64_t& position : positions) position = padded_source(pad.mode, position, size);
    result = take(result, axis, positions, call.inputs[1]);
  }
  return result;
}

Tensor run(const prim::Resize& resize, const Call& call) {
  if (element_count(call.shape) == 0) return {call.dtype, call.shape};
  const bool nearest = resize.mode == prim::Resize::Mode::nearest;
  Tensor result = nearest ? call.inputs[0] : cast(call.inputs[0], DType::f64);
  std::vector<std::vector<bool>> outside(result.rank());
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (!resize.axes[axis]) continue;
    Resampling table = resampling(resize, axis, result.shape()[axis]);
    result = nearest ? take(result, axis, Shape(table.indices.begin(), table.indices.end()))
                     : interpolate(result, axis, table, call.shape[axis]);
    outside[axis] = std::move(table.outside);
  }
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (outside[axis].empty()) continue;
    result = extrapolate(result, axis, outside[axis], resize.extrapolation);
  }
  return nearest ? result : rounded(result, call.dtype);
}

Tensor run(const prim::Sizes& sizes, const Call& /*call*/) {
  return Tensor::from(sizes.shape, to_shape(sizes.values));
}

Tensor run(const prim::Iota& iota, const Call& /*call*/) {
  Tensor result(DType::i64, {iota.count.value()});
  const std::span<int64_t> values = result.values<int64_t>();
  std::iota(values.begin(), values.end(), int64_t{0});
  return result;
}

}  // namespace tenon::reference
