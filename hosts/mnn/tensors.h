#pragma once

#include <MNN/plugin/PluginContext.hpp>

#include "core/node.h"

/// Between MNN's tensors and attributes, and Tenon's.
namespace tenon::hosts::mnn {

/// With the elements of a weight.
Input to_input(const MNN::Tensor& tensor);

/// Sets the type, shape and format of an output. It has the format of `like` if it has its rank,
/// so that an operator between convolutions leaves them theirs.
void describe(MNN::Tensor& output, DType dtype, const Shape& shape, const MNN::Tensor& like);

/// A dense copy. MNN makes it, since it may hold the tensor packed, in 16 bits or quantised.
Tensor read(const MNN::Tensor& tensor);
/// Puts `values` at the start of `tensor`, as a flat list, and zeros after them.
void write(const Tensor& values, MNN::Tensor& tensor);

/// An attribute does not say which of its fields is meant, so `kind` settles it where it is zero.
Attribute to_attribute(const MNN::Attribute& attribute, int32_t kind);

}  // namespace tenon::hosts::mnn
