#pragma once

#include "onnx/export/scope.h"

// Each of these writes the node that `scope` is at, and returns its results.

namespace tenon::exporter {

// map.cpp
Name write(const prim::Map& map, Scope& scope);

// windows.cpp
Held write(const prim::Conv& conv, Scope& scope);
Held write(const prim::Pool& pool, Scope& scope);

// arithmetic.cpp
Name write(const prim::MatMul& matmul, Scope& scope);
Name write(const prim::Attention& attention, Scope& scope);
Name write(const prim::Reduce& reduce, Scope& scope);
Name write(const prim::Softmax& softmax, Scope& scope);
Name write(const prim::Normalize& normalize, Scope& scope);
bool has_several_zero_points(const Type& type);
/// Those of an 8-bit input, which may have one per index of `axis`.
Name zero_points(Scope& scope, size_t input, std::optional<int> axis = {});

// addressing.cpp
Name write(const prim::Reshape& reshape, Scope& scope);
Name write(const prim::Slice& slice, Scope& scope);
Name write(const prim::Broadcast& broadcast, Scope& scope);
Name write(const prim::Annotate& annotate, Scope& scope);
Name write(const prim::Concat& concat, Scope& scope);
Name write(const prim::Pad& pad, Scope& scope);
Name write(const prim::Gather& gather, Scope& scope);
Name write(const prim::Scatter& scatter, Scope& scope);

// resize.cpp
Name write(const prim::Resize& resize, Scope& scope);

// control.cpp
Results write(const prim::TopK& top, Scope& scope);
Name write(const prim::Nms& nms, Scope& scope);
Name write(const prim::NonZero& non_zero, Scope& scope);
Name write(const prim::Sizes& sizes, Scope& scope);
Name write(const prim::Iota& iota, Scope& scope);
Results write(const prim::Bind& bind, Scope& scope);
Name write(const prim::Assume& assume, Scope& scope);
Name write(const prim::Seed& seed, Scope& scope);
Name write(const prim::BitCast& cast, Scope& scope);
Results write(const prim::If& choice, Scope& scope);
Results write(const prim::Custom& custom, Scope& scope);

// loop.cpp
Results write(const prim::Loop& loop, Scope& scope);

/// The entry of `names` for an enumerator.
template <class Enum>
std::string pick(Enum value, std::initializer_list<std::string_view> names) {
  return std::string(names.begin()[static_cast<size_t>(value)]);
}

}  // namespace tenon::exporter
