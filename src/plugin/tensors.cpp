#include "plugin/tensors.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"

namespace tenon::plugin {
namespace {

Type transposed(const Type& type, const std::vector<int>& order) {
  Type result = type;
  for (int axis = 0; axis < type.rank(); ++axis) {
    result.shape[axis] = type.shape[order[axis]];
    if (type.quantization && result.quantization && type.quantization->axis == order[axis]) {
      result.quantization->axis = axis;
    }
  }
  return result;
}

}  // namespace

static_assert(static_cast<int>(DType::f32) == TENON_F32 &&
              static_cast<int>(DType::i8) == TENON_I8 &&
              static_cast<int>(DType::boolean) == TENON_BOOL);

DType to_dtype(TenonDType code) {
  if (code < TENON_F32 || code > TENON_BOOL) invalid("{} is not an element type", code);
  return static_cast<DType>(code);
}

Layout to_layout(TenonLayout code, int rank) {
  if (code != TENON_ROW_MAJOR && code != TENON_CHANNELS_LAST) invalid("{} is not a layout", code);
  return code == TENON_CHANNELS_LAST && rank >= 3 ? Layout::channels_last : Layout::row_major;
}

TenonDevice to_code(Device device) {
  return device.kind == Device::Kind::cuda ? TENON_CUDA : TENON_CPU;
}

bool runs_on(const TenonKernel& kernel, TenonDevice device) {
  return (kernel.devices & (1U << device)) != 0;
}

void check_rank(size_t rank) {
  if (rank > TENON_MAX_RANK) {
    unsupported("a plugin's tensors have at most {} dimensions, not {}", TENON_MAX_RANK, rank);
  }
}

std::vector<int> stored_order(Layout layout, int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout == Layout::channels_last && rank >= 3) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

std::vector<int> operator_order(Layout layout, int rank) {
  const std::vector<int> stored = stored_order(layout, rank);
  std::vector<int> order(rank);
  for (int axis = 0; axis < rank; ++axis) order[stored[axis]] = axis;
  return order;
}

Type to_stored(const Type& type, Layout layout) {
  return transposed(type, stored_order(layout, type.rank()));
}

Type from_stored(const Type& type, Layout layout) {
  return transposed(type, operator_order(layout, type.rank()));
}

TenonTensor describe(DType dtype, const Shape& shape, Layout layout, void* data, Device device) {
  check_rank(shape.size());
  TenonTensor tensor{.struct_size = sizeof tensor,
                     .data = data,
                     .dtype = static_cast<TenonDType>(dtype),
                     .rank = static_cast<int32_t>(shape.size()),
                     .device = to_code(device),
                     .device_index = device.index};
  const std::vector<int> order = stored_order(layout, tensor.rank);
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    tensor.shape[*axis] = shape[*axis];
    tensor.strides[*axis] = stride;
    if (__builtin_mul_overflow(stride, shape[*axis], &stride)) {
      invalid("the shape {} has too many elements", shape);
    }
  }
  return tensor;
}

TenonTensor describe(const Tensor& stored, Layout layout) {
  Shape shape;
  for (const int axis : operator_order(layout, stored.rank())) {
    shape.push_back(stored.shape()[axis]);
  }
  return describe(stored.dtype(), shape, layout, stored.data());
}

TenonQuantization describe(const Quantization& quantization) {
  return {sizeof(TenonQuantization), quantization.axis.value_or(-1),
          std::ssize(quantization.scales), quantization.scales.data(),
          quantization.zero_points.data()};
}

Quantization to_quantization(const TenonQuantization& quantization) {
  const auto& [struct_size, axis, count, scales, zero_points] = quantization;
  if (count < 1 || scales == nullptr || zero_points == nullptr) {
    invalid("a quantisation needs at least one scale and zero point");
  }
  return {{scales, scales + count},
          {zero_points, zero_points + count},
          axis < 0 ? std::nullopt : std::optional<int>(axis)};
}

}  // namespace tenon::plugin
