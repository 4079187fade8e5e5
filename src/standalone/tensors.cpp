#include "standalone/tensors.h"

#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cpu/plan/copy.h"
#include "expr/scalar.h"

namespace tenon::kernels {
namespace {

/// Far beyond any machine's memory, and low enough that sums of offsets cannot overflow.
constexpr double kMostElements = 0x1p48;

void check_type(const Description& tensor) {
  const DType dtype = tensor.dtype;
  if (dtype != DType::f32 && (dtype >= DType::boolean || size_of(dtype) > 2)) {
    unsupported("the type must be float32, float16, bfloat16 or an integer of 8 or 16 bits, not {}",
                dtype > DType::boolean ? "unknown" : name_of(dtype));
  }
  if (is_float(dtype)) {
    if (tensor.scale == 1 && tensor.zero_point == 0) return;
    invalid("{} takes no scale or zero point", name_of(dtype));
  }
  if (!std::isnormal(tensor.scale) || tensor.scale < 0) {
    invalid("the scale must be positive and finite, not {}", tensor.scale);
  }
  const auto [lowest, highest] = expr::scalar::limits_of(dtype);
  if (tensor.zero_point < lowest || std::cmp_greater(tensor.zero_point, highest)) {
    invalid("the zero point {} is not a value of {}", tensor.zero_point, name_of(dtype));
  }
}

void complete_strides(Description& tensor) {
  const auto elements = static_cast<double>(element_count(tensor.shape));
  if (tensor.strides.empty()) tensor.strides = dense_strides(tensor.shape);
  if (tensor.strides.size() != tensor.shape.size()) {
    invalid("the strides {} do not suit the shape {}", tensor.strides, tensor.shape);
  }
  double span = 0;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    span += std::abs(static_cast<double>(tensor.strides[axis])) *
            std::max(static_cast<double>(tensor.shape[axis]) - 1, 1.0);
  }
  if (std::max(span, elements) > kMostElements) {
    invalid("the shape {} with strides {} does not fit in memory", tensor.shape, tensor.strides);
  }
}

/// The bytes that a tensor reaches, along all axes but those whose stride `period` divides.
Interval reach(const Description& tensor, const void* address, int64_t period) {
  const auto bytes = static_cast<int64_t>(size_of(tensor.dtype));
  const auto start = reinterpret_cast<intptr_t>(address);
  Interval result{start, start + bytes};
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t step = tensor.strides[axis] * bytes;
    if (period != 0 && step % period == 0) continue;
    (step < 0 ? result.begin : result.end) += step * (tensor.shape[axis] - 1);
  }
  return result;
}

}  // namespace

Description checked_input(Description tensor, std::string_view role) {
  with_context([&] { return role; },
               [&] {
                 check_type(tensor);
                 complete_strides(tensor);
               });
  return tensor;
}

Description checked_output(Description tensor) {
  tensor = checked_input(std::move(tensor), "the output");
  if (element_count(tensor.shape) == 0) return tensor;
  const std::vector<int> order = cpu::memory_order(view_of(tensor));
  int64_t reached = 0;
  for (auto axis = order.rbegin(); axis != order.rend() && tensor.shape[*axis] > 1; ++axis) {
    const int64_t step = std::abs(tensor.strides[*axis]);
    if (step <= reached) {
      invalid("the output: with the shape {} and the strides {}, its axes run into each other",
              tensor.shape, tensor.strides);
    }
    reached += step * (tensor.shape[*axis] - 1);
  }
  return tensor;
}

View view_of(const Description& tensor, BufferId buffer) {
  return {buffer, 0, tensor.dtype, tensor.shape, tensor.strides};
}

void check_address(const Description& tensor, const void* address, std::string_view role) {
  if (address == nullptr) invalid("the address of {} is null", role);
  if (reinterpret_cast<uintptr_t>(address) % size_of(tensor.dtype) != 0) {
    invalid("the address of {} is not aligned for {}", role, name_of(tensor.dtype));
  }
}

bool may_overlap(const Description& first, const void* first_address, const Description& second,
                 const void* second_address) {
  // Two tensors are apart if their addresses are, or the remainders of those by some period.
  const auto apart = [&](int64_t period) {
    const Interval a = reach(first, first_address, period);
    const Interval b = reach(second, second_address, period);
    if (period == 0) return a.end <= b.begin || b.end <= a.begin;
    const int64_t gap = ((b.begin - a.begin) % period + period) % period;
    return gap >= a.size() && gap + b.size() <= period;
  };
  const auto apart_by_a_stride_of = [&](const Description& tensor) {
    return std::ranges::any_of(tensor.strides, [&](int64_t stride) {
      return apart(std::abs(stride) * static_cast<int64_t>(size_of(tensor.dtype)));
    });
  };
  return !apart(0) && !apart_by_a_stride_of(first) && !apart_by_a_stride_of(second);
}

}  // namespace tenon::kernels
