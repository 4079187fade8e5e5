#include <utility>

#include "base/fail.h"
#include "graph/rules/rules.h"

namespace tenon::rules {
namespace {

std::vector<Type> as_list(std::vector<Type> types) {
  return types;
}

std::vector<Type> as_list(Type type) {
  std::vector<Type> types;
  types.push_back(std::move(type));
  return types;
}

void check_quantization(const Type& type, const Quantization& quantization) {
  if (is_float(type.dtype) || type.dtype == DType::boolean) {
    invalid("{} cannot be quantised", name_of(type.dtype));
  }
  if (quantization.axis) check_axis(*quantization.axis, type);
  const Dim wanted = quantization.axis ? type.shape[*quantization.axis] : 1;
  const size_t scales = quantization.scales.size();
  if (quantization.zero_points.size() != scales || differ(wanted, static_cast<int64_t>(scales))) {
    invalid("{} has {} scales and {} zero points but needs {} of each", to_string(type), scales,
            quantization.zero_points.size(), wanted);
  }
  // Kernels for bytes subtract them in narrow integers.
  for (const int32_t zero : quantization.zero_points) {
    if ((type.dtype == DType::i8 && !std::in_range<int8_t>(zero)) ||
        (type.dtype == DType::u8 && !std::in_range<uint8_t>(zero))) {
      invalid("the zero point {} is not a value of {}", zero, name_of(type.dtype));
    }
  }
}

}  // namespace

void check_count(Inputs inputs, size_t least, size_t most) {
  if (inputs.size() < least) invalid("it needs {} inputs but has {}", least, inputs.size());
  if (inputs.size() > most) invalid("it takes {} inputs but has {}", most, inputs.size());
}

void check_rank(const Type& type, size_t rank, std::string_view what) {
  if (type.shape.size() != rank) invalid("{} {} must have {} dimensions", what, type.shape, rank);
}

void check_axis(int axis, const Type& type) {
  if (axis < 0 || axis >= type.rank()) invalid("the shape {} has no axis {}", type.shape, axis);
}

void check_dtype(const Type& type, DType dtype, std::string_view what) {
  if (type.dtype != dtype) {
    invalid("{} must be {}, not {}", what, name_of(dtype), name_of(type.dtype));
  }
}

void check_float(const Type& type, std::string_view what) {
  if (!is_float(type.dtype)) invalid("{} must hold floats, not {}", what, name_of(type.dtype));
}

void check_one_element(const Type& type, std::string_view what) {
  for (const Dim& dim : type.shape) {
    if (differ(dim, 1)) invalid("{} must be one element, not of shape {}", what, type.shape);
  }
}

void check_type(const Type& type) {
  // NumPy's limit, and eight times what models use.
  constexpr int kMostRank = 64;
  if (type.rank() > kMostRank)
    unsupported("a tensor has {} axes, and Tenon allows {}", type.rank(), kMostRank);
  auto bytes = static_cast<int64_t>(size_of(type.dtype));
  for (const Dim& dim : type.shape) {
    if (!dim.is_constant() || dim.value() == 0) continue;
    if (dim.value() < 0) invalid("the shape {} has a negative dimension", type.shape);
    if (__builtin_mul_overflow(bytes, dim.value(), &bytes)) {
      invalid("the shape {} has too many elements", type.shape);
    }
  }
  if (type.quantization) check_quantization(type, *type.quantization);
}

bool broadcast_into(Dims& shape, const Dims& other) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& dim = shape[axis];
    if (dim == other[axis]) continue;
    if (differ(dim, 1) && !may_broadcast_to(other[axis], dim)) return false;
    dim = broadcast(dim, other[axis]);
  }
  return true;
}

Type rearranged(const Type& input, Dims shape, std::optional<int> axis) {
  Type type{input.dtype, std::move(shape), input.quantization};
  if (type.quantization && type.quantization->axis) {
    if (!axis) {
      unsupported("this breaks up axis {} of {}, which has a scale per index; dequantise it first",
                  *type.quantization->axis, input.shape);
    }
    type.quantization->axis = axis;
  }
  return type;
}

}  // namespace tenon::rules

namespace tenon {

std::vector<Type> infer(const Primitive& primitive, std::span<const Type* const> inputs) {
  std::vector<Type> types = std::visit(
      [&](const auto& each) { return rules::as_list(rules::rule(each, inputs)); }, primitive);
  for (const Type& type : types) rules::check_type(type);
  return types;
}

}  // namespace tenon
