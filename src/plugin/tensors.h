#pragma once

#include "graph/primitives.h"
#include "tenon/op/abi.h"

/// Between Tenon's types and the C interface's. An operator sees the axes in the model's order; in
/// the graph they stand as they are stored.
namespace tenon::plugin {

using Layout = prim::Custom::Layout;

/// These throw on a number that stands for nothing.
DType to_dtype(TenonDType code);
Layout to_layout(TenonLayout code, int rank);

TenonDevice to_code(Device device);
bool runs_on(const TenonKernel& kernel, TenonDevice device);

void check_rank(size_t rank);

/// Stored axis i is the operator's axis order[i].
std::vector<int> stored_order(Layout layout, int rank);
/// The operator's axis i is stored axis order[i].
std::vector<int> operator_order(Layout layout, int rank);
Type to_stored(const Type& type, Layout layout);
Type from_stored(const Type& type, Layout layout);

/// A tensor whose `shape` is in the operator's order.
TenonTensor describe(DType dtype, const Shape& shape, Layout layout, void* data,
                     Device device = {});
/// `stored` has its axes as they are stored.
TenonTensor describe(const Tensor& stored, Layout layout = Layout::row_major);

/// It points into `quantization`.
TenonQuantization describe(const Quantization& quantization);
Quantization to_quantization(const TenonQuantization& quantization);

}  // namespace tenon::plugin
