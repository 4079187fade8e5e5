#include "graph/reference/arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/shape.h"
#include "expr/evaluate.h"

namespace tenon::reference {
namespace {

template <size_t kWidth>
void copy_run(const std::byte* source, int64_t stride, std::byte* destination, int64_t count) {
  constexpr auto kStep = static_cast<int64_t>(kWidth);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(destination + i * kStep, source + i * stride * kStep, kWidth);
  }
}

void copy_run(int64_t width, const std::byte* source, int64_t stride, std::byte* destination,
              int64_t count) {
  if (stride == 1) {
    std::memcpy(destination, source, count * width);
    return;
  }
  switch (width) {
    case 1: return copy_run<1>(source, stride, destination, count);
    case 2: return copy_run<2>(source, stride, destination, count);
    case 4: return copy_run<4>(source, stride, destination, count);
    default: return copy_run<8>(source, stride, destination, count);
  }
}

/// In blocks that stay in cache, since the matrices of fully connected layers are large.
Tensor transposed_matrix(const Tensor& source) {
  constexpr int64_t kBlock = 64;
  const int64_t rows = source.shape()[0];
  const int64_t columns = source.shape()[1];
  const auto width = static_cast<int64_t>(size_of(source.dtype()));
  Tensor result(source.dtype(), {columns, rows});
  std::vector<std::byte> block(kBlock * kBlock * width);
  for (int64_t left = 0; left < columns; left += kBlock) {
    for (int64_t top = 0; top < rows; top += kBlock) {
      const int64_t height = std::min(kBlock, rows - top);
      const int64_t count = std::min(kBlock, columns - left);
      for (int64_t i = 0; i < height; ++i) {
        copy_run(width, bytes_of(source) + ((top + i) * columns + left) * width, 1,
                 &block[i * kBlock * width], count);
      }
      for (int64_t i = 0; i < count; ++i) {
        copy_run(width, &block[i * width], kBlock,
                 bytes_of(result) + ((left + i) * rows + top) * width, height);
      }
    }
  }
  return result;
}

Shape permuted(const Shape& values, std::span<const int> order) {
  Shape result(order.size());
  std::ranges::transform(order, result.begin(), [&](int axis) { return values[axis]; });
  return result;
}

}  // namespace

int64_t count_between(const Shape& shape, size_t first, size_t last) {
  return element_count(std::span(shape).subspan(first, last - first));
}

bool next_position(std::span<int64_t> position, std::span<const int64_t> shape) {
  for (size_t axis = position.size(); axis-- > 0;) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

Shape broadcast_strides(std::span<const int64_t> shape) {
  Shape strides = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

StridedReader::StridedReader(const Tensor& source, const Shape& shape, const Shape& strides,
                             int64_t offset)
    : source_(bytes_of(source)),
      width_(static_cast<int64_t>(size_of(source.dtype()))),
      offset_(offset) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (!axes_.empty() && strides[axis] == axes_.back().size * axes_.back().stride) {
      axes_.back().size *= shape[axis];
    } else {
      axes_.push_back({shape[axis], strides[axis]});
    }
  }
  if (axes_.empty()) axes_.push_back({1, 1});
}

void StridedReader::read(std::byte* destination, int64_t count) {
  const Axis& inner = axes_.front();
  while (count > 0) {
    const int64_t run = std::min(count, inner.size - inner.position);
    copy_run(width_, source_ + offset_ * width_, inner.stride, destination, run);
    destination += run * width_;
    count -= run;

    int64_t steps = run;
    for (Axis& axis : axes_) {
      axis.position += steps;
      offset_ += steps * axis.stride;
      if (axis.position < axis.size) break;
      axis.position = 0;
      offset_ -= axis.size * axis.stride;
      steps = 1;
    }
  }
}

Tensor copy_view(const Tensor& source, const Shape& shape, const Shape& strides, int64_t offset) {
  Tensor result(source.dtype(), shape);
  StridedReader(source, shape, strides, offset).read(bytes_of(result), result.size());
  return result;
}

Tensor clone(const Tensor& source) {
  return copy_view(source, source.shape(), dense_strides(source.shape()));
}

Tensor transposed(const Tensor& source, std::span<const int> order) {
  if (source.rank() == 2 && order[0] == 1 && source.size() > 0) return transposed_matrix(source);
  return copy_view(source, permuted(source.shape(), order),
                   permuted(dense_strides(source.shape()), order));
}

Tensor take(const Tensor& source, int axis, std::span<const int64_t> positions,
            const Tensor& fill) {
  Shape shape = source.shape();
  const int64_t size = std::exchange(shape[axis], std::ssize(positions));
  Tensor result(source.dtype(), shape);
  if (result.size() == 0) return result;

  const auto width = static_cast<int64_t>(size_of(source.dtype()));
  const int64_t outers = count_between(shape, 0, axis);
  const int64_t inner = count_from(shape, axis + 1);
  std::byte* destination = bytes_of(result);
  for (int64_t outer = 0; outer < outers; ++outer) {
    for (const int64_t position : positions) {
      if (position < 0) {
        copy_run(width, bytes_of(fill), 0, destination, inner);
      } else {
        const int64_t offset = (outer * size + position) * inner;
        copy_run(width, bytes_of(source) + offset * width, 1, destination, inner);
      }
      destination += inner * width;
    }
  }
  return result;
}

Tensor cast(const Tensor& source, DType dtype) {
  if (source.dtype() == dtype) return source;
  Tensor result(dtype, source.shape());
  expr::convert(source.dtype(), source.data(), dtype, result.data(), source.size());
  return result;
}

Tensor rounded(const Tensor& source, DType dtype) {
  if (is_float(dtype)) return cast(source, dtype);
  const Tensor whole = clone(source);
  for (double& value : whole.values<double>()) value = std::rint(value);
  return cast(whole, dtype);
}

Rows::Rows(const Shape& shape, std::span<const int> axes) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool along_rows = std::ranges::contains(axes, axis);
    (along_rows ? length_ : count_) *= shape[axis];
    if (!along_rows) order_.push_back(axis);
  }
  order_.insert(order_.end(), axes.begin(), axes.end());
}

Tensor Rows::gather(const Tensor& tensor, DType dtype) const {
  return cast(transposed(tensor, order_), dtype);
}

Tensor Rows::scatter(const Tensor& matrix, const Shape& shape) const {
  std::vector<int> inverse(order_.size());
  for (int axis = 0; axis < std::ssize(order_); ++axis) inverse[order_[axis]] = axis;
  return transposed(matrix.reshaped(permuted(shape, order_)), inverse);
}

}  // namespace tenon::reference
