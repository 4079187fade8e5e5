#pragma once

#include <array>
#include <string_view>
#include <type_traits>

#include "graph/primitives.h"

// The names of the primitives' fields and enumerators, for code that treats all primitives alike.

namespace tenon {

template <class T, class... Choices>
inline constexpr bool kIsOneOf = (std::is_same_v<T, Choices> || ...);

/// Calls `visit(name, field)` on each field of a primitive, or of a struct inside one, that is
/// plain data: not on an expression, a branch or a kernel. `x` may be const. The structured
/// bindings stop the build when a field is added to a struct but not here.
template <class Struct, class Visit>
void for_each_field(Struct& x, const Visit& visit) {
  using T = std::remove_const_t<Struct>;
  const auto name = [&](std::initializer_list<std::string_view> names, auto&... fields) {
    const std::string_view* next = names.begin();
    (visit(*next++, fields), ...);
  };
  if constexpr (kIsOneOf<T, Quantization>) {
    auto& [a, b, c] = x;
    name({"scales", "zero_points", "axis"}, a, b, c);
  } else if constexpr (kIsOneOf<T, Type>) {
    auto& [a, b, c] = x;
    name({"dtype", "shape", "quantization"}, a, b, c);
  } else if constexpr (kIsOneOf<T, prim::Window>) {
    auto& [a, b, c, d, e] = x;
    name({"size", "stride", "dilation", "pad_before", "pad_after"}, a, b, c, d, e);
  } else if constexpr (kIsOneOf<T, prim::Conv>) {
    auto& [a, b, c] = x;
    name({"windows", "groups", "transposed"}, a, b, c);
  } else if constexpr (kIsOneOf<T, prim::Pool>) {
    auto& [a, b, c, d] = x;
    name({"kind", "windows", "overhang", "count_padding"}, a, b, c, d);
  } else if constexpr (kIsOneOf<T, prim::Reduce>) {
    auto& [a, b] = x;
    name({"kind", "axes"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::Softmax>) {
    auto& [a, b] = x;
    name({"axis", "log"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::Normalize>) {
    auto& [a, b] = x;
    name({"axes", "epsilon"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::Attention>) {
    auto& [a] = x;
    name({"scale"}, a);
  } else if constexpr (kIsOneOf<T, prim::Reshape, prim::Broadcast>) {
    auto& [a] = x;
    name({"shape"}, a);
  } else if constexpr (kIsOneOf<T, prim::Transpose>) {
    auto& [a] = x;
    name({"order"}, a);
  } else if constexpr (kIsOneOf<T, prim::Slice::Range>) {
    auto& [a, b, c] = x;
    name({"start", "count", "step"}, a, b, c);
  } else if constexpr (kIsOneOf<T, prim::Slice>) {
    auto& [a] = x;
    name({"ranges"}, a);
  } else if constexpr (kIsOneOf<T, prim::Annotate>) {
    auto& [a] = x;
    name({"quantization"}, a);
  } else if constexpr (kIsOneOf<T, prim::Concat>) {
    auto& [a] = x;
    name({"axis"}, a);
  } else if constexpr (kIsOneOf<T, prim::Pad>) {
    auto& [a, b, c] = x;
    name({"mode", "before", "after"}, a, b, c);
  } else if constexpr (kIsOneOf<T, prim::Gather>) {
    auto& [a, b] = x;
    name({"kind", "axis"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::Scatter>) {
    auto& [a, b] = x;
    name({"where", "combine"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::Resize::Axis>) {
    auto& [a, b, c, d, e] = x;
    name({"size", "scale", "crop_start", "crop_end", "computed"}, a, b, c, d, e);
  } else if constexpr (kIsOneOf<T, prim::Resize>) {
    auto& [a, b, c, d, e, f, g, h] = x;
    name({"axes", "mode", "coordinates", "rounding"}, a, b, c, d);
    name({"cubic_coefficient", "extrapolation", "antialias", "exclude_outside"}, e, f, g, h);
  } else if constexpr (kIsOneOf<T, prim::TopK>) {
    auto& [a, b, c] = x;
    name({"axis", "count", "largest"}, a, b, c);
  } else if constexpr (kIsOneOf<T, prim::Nms>) {
    auto& [a, b] = x;
    name({"count", "centered"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::NonZero, prim::Iota>) {
    auto& [a] = x;
    name({"count"}, a);
  } else if constexpr (kIsOneOf<T, prim::Sizes>) {
    auto& [a, b] = x;
    name({"values", "shape"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::Bind>) {
    auto& [a] = x;
    name({"symbols"}, a);
  } else if constexpr (kIsOneOf<T, prim::If>) {
    auto& [then_branch, else_branch, a, b] = x;
    name({"symbols", "results"}, b, a);
  } else if constexpr (kIsOneOf<T, prim::Loop>) {
    auto& [body, a, b, c] = x;
    name({"carried", "symbols", "results"}, a, c, b);
  } else if constexpr (kIsOneOf<T, prim::Assume>) {
    auto& [a, b] = x;
    name({"condition", "otherwise"}, a, b);
  } else if constexpr (kIsOneOf<T, prim::BitCast>) {
    auto& [a] = x;
    name({"dtype"}, a);
  } else if constexpr (kIsOneOf<T, prim::Custom>) {
    auto& [a, b, c, d, e, f, g, h, kernel] = x;
    name({"domain", "name", "version", "attributes"}, a, b, c, d);
    name({"input_layouts", "output_layouts", "symbols", "results"}, e, f, h, g);
  } else {
    static_assert(kIsOneOf<T, prim::Map, prim::MatMul, prim::Seed>);
  }
}

/// The names of an enum's values, in their order.
template <class Enum>
constexpr auto enumerator_names() {
  const auto list = [](auto... names) { return std::array{std::string_view(names)...}; };
  if constexpr (kIsOneOf<Enum, DType>) {
    return list("f32", "f16", "bf16", "f64", "i8", "ui8", "i16", "ui16", "i32", "ui32", "i64",
                "ui64", "i1");
  } else if constexpr (kIsOneOf<Enum, prim::Pool::Kind>) {
    return list("max", "average");
  } else if constexpr (kIsOneOf<Enum, prim::Reduce::Kind>) {
    return list("sum", "mean", "product", "max", "min", "argmax", "argmin");
  } else if constexpr (kIsOneOf<Enum, prim::Pad::Mode>) {
    return list("constant", "edge", "reflect", "wrap");
  } else if constexpr (kIsOneOf<Enum, prim::Gather::Kind>) {
    return list("slices", "elements", "points");
  } else if constexpr (kIsOneOf<Enum, prim::Scatter::Combine>) {
    return list("replace", "add", "multiply", "max", "min");
  } else if constexpr (kIsOneOf<Enum, prim::Resize::Mode>) {
    return list("nearest", "linear", "cubic");
  } else if constexpr (kIsOneOf<Enum, prim::Resize::Coordinates>) {
    return list("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                "tf_half_pixel_for_nearest", "align_corners", "asymmetric", "crop_and_resize");
  } else if constexpr (kIsOneOf<Enum, prim::Resize::Rounding>) {
    return list("prefer_floor", "prefer_ceil", "floor", "ceil");
  } else {
    static_assert(kIsOneOf<Enum, prim::Custom::Layout>);
    return list("row_major", "channels_last", "absent");
  }
}

template <class Enum>
std::string_view enumerator_name(Enum value) {
  return enumerator_names<Enum>().at(static_cast<size_t>(value));
}

}  // namespace tenon
