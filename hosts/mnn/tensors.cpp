#include "mnn/tensors.h"

#include <algorithm>
#include <core/TensorUtils.hpp>
#include <cstring>
#include <utility>

namespace tenon::hosts::mnn {
namespace {

using MNN::TensorUtils;

const std::pair<DType, halide_type_t> kTypes[] = {
    {DType::f32, halide_type_of<float>()},   {DType::i32, halide_type_of<int32_t>()},
    {DType::i8, halide_type_of<int8_t>()},   {DType::u8, halide_type_of<uint8_t>()},
    {DType::i16, halide_type_of<int16_t>()}, {DType::u16, halide_type_of<uint16_t>()}};

DType type_of(const MNN::Tensor& tensor) {
  for (const auto& [dtype, type] : kTypes) {
    if (type == tensor.getType()) return dtype;
  }
  throw UnsupportedError("a tensor has an element type that Tenon lacks");
}

/// MNN's models hold all other floats as float32, and all other integers and booleans as int32.
halide_type_t stored_type(DType wanted) {
  for (const auto& [dtype, type] : kTypes) {
    if (dtype == wanted) return type;
  }
  return stored_type(is_float(wanted) ? DType::f32 : DType::i32);
}

Shape shape_of(const MNN::Tensor& tensor) {
  const std::vector<int> shape = tensor.shape();
  return {shape.begin(), shape.end()};
}

/// Shows MNN the elements of `dense`, with the axes as `tensor` has them.
std::unique_ptr<MNN::Tensor> view(const Tensor& dense, const MNN::Tensor& tensor) {
  return std::unique_ptr<MNN::Tensor>(MNN::Tensor::create(tensor.shape(), tensor.getType(),
                                                          dense.data(), tensor.getDimensionType()));
}

template <class T, class Stored>
std::vector<T> to_vector(const flatbuffers::Vector<Stored>* stored) {
  if (stored == nullptr) return {};
  return {stored->data(), stored->data() + stored->size()};
}

Tensor to_tensor(const MNN::Blob& blob) {
  const Shape shape = to_vector<int64_t>(blob.dims());
  switch (blob.dataType()) {
    case MNN::DataType_DT_FLOAT: return Tensor::from(shape, to_vector<float>(blob.float32s()));
    case MNN::DataType_DT_INT8: return Tensor::from(shape, to_vector<int8_t>(blob.int8s()));
    case MNN::DataType_DT_UINT8: return Tensor::from(shape, to_vector<uint8_t>(blob.uint8s()));
    case MNN::DataType_DT_INT32: return Tensor::from(shape, to_vector<int32_t>(blob.int32s()));
    case MNN::DataType_DT_INT64: return Tensor::from(shape, to_vector<int64_t>(blob.int64s()));
    default: throw UnsupportedError("a tensor attribute has an element type that Tenon lacks");
  }
}

}  // namespace

Input to_input(const MNN::Tensor& tensor) {
  Input input{type_of(tensor), shape_of(tensor)};
  const auto* facts = TensorUtils::getDescribe(&tensor);
  if (facts->usage == MNN::TensorUsage::CONSTANT && !facts->isMutable)
    input.constant = read(tensor);
  return input;
}

void describe(MNN::Tensor& output, DType dtype, const Shape& shape, const MNN::Tensor& like) {
  const auto rank = static_cast<int>(shape.size());
  output.buffer().type = stored_type(dtype);
  output.buffer().dimensions = rank;
  for (int axis = 0; axis < rank; ++axis) {
    if (!std::in_range<int>(shape[axis])) throw UnsupportedError("an output is too large for MNN");
    output.setLength(axis, static_cast<int>(shape[axis]));
  }
  const bool alike = rank == like.dimensions() && output.getType() == like.getType();
  TensorUtils::getDescribe(&output)->dimensionFormat =
      alike ? TensorUtils::getDescribe(&like)->dimensionFormat : MNN::MNN_DATA_FORMAT_NCHW;
}

Tensor read(const MNN::Tensor& tensor) {
  Tensor dense(type_of(tensor), shape_of(tensor));
  if (dense.size() == 0 || tensor.copyToHostTensor(view(dense, tensor).get())) return dense;
  // It belongs to no back end, so it is as the model has it.
  if (tensor.host<void>() == nullptr ||
      TensorUtils::getDescribe(&tensor)->dimensionFormat == MNN::MNN_DATA_FORMAT_NC4HW4) {
    throw Error("MNN could not copy an input");
  }
  std::memcpy(dense.data(), tensor.host<void>(), dense.bytes());
  return dense;
}

void write(const Tensor& values, MNN::Tensor& tensor) {
  Tensor dense = converted(values, type_of(tensor));
  if (const Shape shape = shape_of(tensor); shape != dense.shape()) {
    const Tensor padded(dense.dtype(), shape);
    auto* bytes = static_cast<std::byte*>(padded.data());
    std::fill(std::copy_n(static_cast<const std::byte*>(dense.data()), dense.bytes(), bytes),
              bytes + padded.bytes(), std::byte{});
    dense = padded;
  }
  if (dense.size() > 0 && !tensor.copyFromHostTensor(view(dense, tensor).get())) {
    throw Error("MNN could not copy an output");
  }
}

Attribute to_attribute(const MNN::Attribute& attribute, int32_t kind) {
  if (attribute.tensor() != nullptr) return to_tensor(*attribute.tensor());
  if (const MNN::ListValue* list = attribute.list()) {
    auto reals = to_vector<float>(list->f());
    auto integers = to_vector<int64_t>(list->i());
    if (!reals.empty() || (integers.empty() && kind == TENON_ATTRIBUTE_REALS)) return reals;
    return integers;
  }
  if (attribute.s() != nullptr) return attribute.s()->str();
  if (attribute.i() != 0) return int64_t{attribute.i()};
  if (attribute.b()) return int64_t{1};
  if (attribute.f() != 0 || kind == TENON_ATTRIBUTE_REAL) return attribute.f();
  if (kind == TENON_ATTRIBUTE_TEXT) return std::string();
  return int64_t{0};
}

}  // namespace tenon::hosts::mnn
