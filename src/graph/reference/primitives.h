#pragma once

#include <span>

#include "graph/primitives.h"

/// The implementations behind `evaluate`.
namespace tenon::reference {

/// The arguments of a primitive, which have passed its shape rule.
struct Call {
  std::span<const Type* const> types;
  std::span<const Tensor> inputs;
  /// Those of the first output. The shape is empty where the data decide it.
  DType dtype;
  Shape shape;
};

Tensor run(const prim::Map& map, const Call& call);
Tensor run(const prim::Conv& conv, const Call& call);
Tensor run(const prim::MatMul& matmul, const Call& call);
Tensor run(const prim::Pool& pool, const Call& call);
Tensor run(const prim::Reduce& reduce, const Call& call);
Tensor run(const prim::Softmax& softmax, const Call& call);
Tensor run(const prim::Normalize& normalize, const Call& call);
Tensor run(const prim::Attention& attention, const Call& call);
Tensor run(const prim::Reshape& reshape, const Call& call);
Tensor run(const prim::Transpose& transpose, const Call& call);
Tensor run(const prim::Slice& slice, const Call& call);
Tensor run(const prim::Broadcast& broadcast, const Call& call);
Tensor run(const prim::Annotate& annotate, const Call& call);
Tensor run(const prim::BitCast& cast, const Call& call);
Tensor run(const prim::Concat& concat, const Call& call);
Tensor run(const prim::Pad& pad, const Call& call);
Tensor run(const prim::Gather& gather, const Call& call);
Tensor run(const prim::Scatter& scatter, const Call& call);
Tensor run(const prim::Resize& resize, const Call& call);
std::vector<Tensor> run(const prim::TopK& top_k, const Call& call);
Tensor run(const prim::Nms& nms, const Call& call);
Tensor run(const prim::NonZero& non_zero, const Call& call);
Tensor run(const prim::Sizes& sizes, const Call& call);
Tensor run(const prim::Iota& iota, const Call& call);
Tensor run(const prim::Assume& assume, const Call& call);
Tensor run(const prim::Seed& seed, const Call& call);

/// Evaluates a primitive that has one output on tensors that are not quantised.
Tensor compute(const Primitive& primitive, const std::vector<Tensor>& inputs);

}  // namespace tenon::reference
