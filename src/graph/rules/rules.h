#pragma once

#include <span>

#include "graph/primitives.h"

/// The shape rules behind `infer`, and the checks that they share.
namespace tenon::rules {

using Inputs = std::span<const Type* const>;

Type rule(const prim::Map& map, Inputs inputs);
Type rule(const prim::Conv& conv, Inputs inputs);
Type rule(const prim::MatMul& matmul, Inputs inputs);
Type rule(const prim::Pool& pool, Inputs inputs);
Type rule(const prim::Reduce& reduce, Inputs inputs);
Type rule(const prim::Softmax& softmax, Inputs inputs);
Type rule(const prim::Normalize& normalize, Inputs inputs);
Type rule(const prim::Attention& attention, Inputs inputs);
Type rule(const prim::Reshape& reshape, Inputs inputs);
Type rule(const prim::Transpose& transpose, Inputs inputs);
Type rule(const prim::Slice& slice, Inputs inputs);
Type rule(const prim::Broadcast& broadcast, Inputs inputs);
Type rule(const prim::Annotate& annotate, Inputs inputs);
Type rule(const prim::BitCast& cast, Inputs inputs);
Type rule(const prim::Concat& concat, Inputs inputs);
Type rule(const prim::Pad& pad, Inputs inputs);
Type rule(const prim::Gather& gather, Inputs inputs);
Type rule(const prim::Scatter& scatter, Inputs inputs);
Type rule(const prim::Resize& resize, Inputs inputs);
std::vector<Type> rule(const prim::TopK& top_k, Inputs inputs);
Type rule(const prim::Nms& nms, Inputs inputs);
Type rule(const prim::NonZero& non_zero, Inputs inputs);
Type rule(const prim::Sizes& sizes, Inputs inputs);
Type rule(const prim::Iota& iota, Inputs inputs);
std::vector<Type> rule(const prim::Bind& bind, Inputs inputs);
Type rule(const prim::Assume& assume, Inputs inputs);
Type rule(const prim::Seed& seed, Inputs inputs);
std::vector<Type> rule(const prim::If& branches, Inputs inputs);
std::vector<Type> rule(const prim::Loop& loop, Inputs inputs);
std::vector<Type> rule(const prim::Custom& custom, Inputs inputs);

// Each check throws `InvalidError`. `what` names the operand, as in "the input".

void check_count(Inputs inputs, size_t least, size_t most);
void check_rank(const Type& type, size_t rank, std::string_view what);
void check_axis(int axis, const Type& type);
void check_dtype(const Type& type, DType dtype, std::string_view what);
void check_float(const Type& type, std::string_view what);
void check_one_element(const Type& type, std::string_view what);
/// The shape must be one that a tensor could have, and the quantisation must fit it.
void check_type(const Type& type);

inline bool is_negative(const Dim& dim) {
  return dim.is_constant() && dim.value() < 0;
}

/// Whether a dimension can be, or be repeated to, another.
inline bool may_broadcast_to(const Dim& from, const Dim& to) {
  return !differ(from, to) || !differ(from, 1);
}

/// Broadcasts the first `shape.size()` dimensions of `other` into `shape`. False if they do not
/// fit.
[[nodiscard]] bool broadcast_into(Dims& shape, const Dims& other);

/// Of two dimensions that must be equal, the one that says more.
inline Dim better_of(const Dim& a, const Dim& b) {
  return a.is_constant() || !b.is_constant() ? a : b;
}

/// The type of a rearrangement of `input`'s elements. If these are quantised along an axis, `axis`
/// is where that axis went, whole and in order; without one this throws `UnsupportedError`.
Type rearranged(const Type& input, Dims shape, std::optional<int> axis);

/// The axis along which `type` is quantised, if any.
inline std::optional<int> quantized_axis(const Type& type) {
  return type.quantization ? type.quantization->axis : std::nullopt;
}

}  // namespace tenon::rules
