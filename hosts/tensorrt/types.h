#pragma once

#include <NvInferRuntime.h>

#include "core/node.h"

/// Between TensorRT's types and dimensions, and Tenon's.
namespace tenon::hosts::tensorrt {

/// These throw for a type that the other side lacks.
DType to_dtype(nvinfer1::DataType type);
nvinfer1::DataType to_data_type(DType dtype);

Shape to_shape(const nvinfer1::Dims& dims);
/// With `kUnknown` for all that are not constants.
Shape to_shape(const nvinfer1::DimsExprs& dims);

/// Fills in the shapes of the outputs, and then those of the size tensors, which it declares.
void express(const Outputs& outputs, std::span<const nvinfer1::DimsExprs> inputs,
             nvinfer1::IExprBuilder& builder, std::span<nvinfer1::DimsExprs> results);

}  // namespace tenon::hosts::tensorrt
