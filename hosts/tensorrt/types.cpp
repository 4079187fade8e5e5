#include "tensorrt/types.h"

#include <algorithm>

namespace tenon::hosts::tensorrt {
namespace {

using nvinfer1::DataType;
using nvinfer1::DimensionOperation;
using nvinfer1::IDimensionExpr;

/// Without int8, whose scale an operator would not see.
constexpr std::pair<DType, DataType> kTypes[] = {
    {DType::f32, DataType::kFLOAT},   {DType::f16, DataType::kHALF},
    {DType::bf16, DataType::kBF16},   {DType::i32, DataType::kINT32},
    {DType::i64, DataType::kINT64},   {DType::u8, DataType::kUINT8},
    {DType::boolean, DataType::kBOOL}};

struct Translator {
  std::span<const nvinfer1::DimsExprs> inputs;
  nvinfer1::IExprBuilder& builder;
  std::vector<const IDimensionExpr*> found;

  const IDimensionExpr* operator()(const Formula& formula) const {
    using enum Formula::Kind;
    switch (formula.kind) {
      case constant: return builder.constant(formula.value);
      case input: return inputs[formula.value].d[formula.axis];
      case Formula::Kind::found: return this->found[formula.value];
      default: break;
    }
    const IDimensionExpr* a = (*this)(formula.operands[0]);
    const IDimensionExpr* b = (*this)(formula.operands[1]);
    switch (formula.kind) {
      case add: return apply(DimensionOperation::kSUM, a, b);
      case multiply: return apply(DimensionOperation::kPROD, a, b);
      case divide: return apply(DimensionOperation::kFLOOR_DIV, a, b);
      case min: return apply(DimensionOperation::kMIN, a, b);
      case max: return apply(DimensionOperation::kMAX, a, b);
      default: return broadcast_of(a, b);
    }
  }

  /// a + (a == 1) * (b - 1), which unlike the maximum is right for 0.
  const IDimensionExpr* broadcast_of(const IDimensionExpr* a, const IDimensionExpr* b) const {
    const IDimensionExpr* one = builder.constant(1);
    return apply(DimensionOperation::kSUM, a,
                 apply(DimensionOperation::kPROD, apply(DimensionOperation::kEQUAL, a, one),
                       apply(DimensionOperation::kSUB, b, one)));
  }

  const IDimensionExpr* apply(DimensionOperation operation, const IDimensionExpr* a,
                              const IDimensionExpr* b) const {
    const IDimensionExpr* result = builder.operation(operation, *a, *b);
    if (result == nullptr) throw Error("TensorRT refused an expression of its shape rule");
    return result;
  }
};

}  // namespace

DType to_dtype(DataType type) {
  const auto* found = std::ranges::find(kTypes, type, &std::pair<DType, DataType>::second);
  if (found != std::end(kTypes)) return found->first;
  throw UnsupportedError("it cannot take TensorRT's type " +
                         std::to_string(static_cast<int>(type)));
}

DataType to_data_type(DType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype, &std::pair<DType, DataType>::first);
  if (found != std::end(kTypes)) return found->second;
  throw UnsupportedError("it cannot give TensorRT a tensor of " + std::string(name_of(dtype)));
}

Shape to_shape(const nvinfer1::Dims& dims) {
  return {dims.d, dims.d + std::max(dims.nbDims, 0)};
}

Shape to_shape(const nvinfer1::DimsExprs& dims) {
  Shape shape;
  for (const IDimensionExpr* dim : std::span(dims.d, dims.nbDims)) {
    shape.push_back(dim->isConstant() ? dim->getConstantValue() : NodeDescription::kUnknown);
  }
  return shape;
}

void express(const Outputs& outputs, std::span<const nvinfer1::DimsExprs> inputs,
             nvinfer1::IExprBuilder& builder, std::span<nvinfer1::DimsExprs> results) {
  Translator translate{inputs, builder, {}};
  for (const Formula& formula : outputs.most) {
    const auto index = static_cast<int32_t>(outputs.tensors.size() + translate.found.size());
    const IDimensionExpr* most = translate(formula);
    // The size to tune for. An operator says nothing of what is usual.
    const IDimensionExpr* usual =
        translate.apply(DimensionOperation::kFLOOR_DIV, most, builder.constant(2));
    translate.found.push_back(builder.declareSizeTensor(index, *usual, *most));
    results[index].nbDims = 0;
  }
  for (size_t index = 0; index < outputs.tensors.size(); ++index) {
    const std::vector<Formula>& shape = outputs.tensors[index].shape;
    results[index].nbDims = static_cast<int32_t>(shape.size());
    std::ranges::transform(shape, results[index].d, std::cref(translate));
  }
}

}  // namespace tenon::hosts::tensorrt
