#pragma once

#include "base/fail.h"
#include "graph/primitives.h"
#include "schema_generated.h"

// Pairs each enumerator with the schema's of the same name, so that the order of a C++ enum never
// reaches a file. One that is missing here gets a warning from the compiler.

namespace tenon::file {

/// For what a later release has added to the schema.
class UnknownNumber : public Error {
 public:
  UnknownNumber(std::string_view what, int number) : Error(fmt::format("{} {}", what, number)) {}
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_CASE(name) \
  case From::name: return To::name;

#define TENON_CONVERSION(function, FromEnum, ToEnum, what, NAMES) \
  inline ToEnum function(FromEnum value) {                        \
    using From = FromEnum;                                        \
    using To = ToEnum;                                            \
    switch (value) { NAMES(TENON_CASE) }                          \
    throw UnknownNumber(what, static_cast<int>(value));           \
  }

#define TENON_NUMBERING(Ours, Stored, what, NAMES)    \
  TENON_CONVERSION(encode, Ours, Stored, what, NAMES) \
  TENON_CONVERSION(decode, Stored, Ours, what, NAMES)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
#define TENON_DTYPE_NAMES(X) X(f32) X(f16) X(bf16) X(f64) X(i8) X(u8) X(i16) X(u16) X(i32) X(u32) \
  X(i64) X(u64) X(boolean)
TENON_NUMBERING(DType, schema::DType, "data type", TENON_DTYPE_NAMES)

#define TENON_OP_NAMES(X) X(input) X(constant) X(cast) X(negate) X(abs) X(floor) X(ceil) X(round) \
  X(sqrt) X(exp) X(log) X(sin) X(cos) X(tanh) X(erf) X(sigmoid) X(bit_not) X(add) X(subtract) \
  X(multiply) X(divide) X(remainder) X(pow) X(min) X(max) X(bit_and) X(bit_or) X(bit_xor) \
  X(shift_left) X(shift_right) X(equal) X(less) X(less_equal) X(select)
TENON_NUMBERING(expr::Op, schema::Op, "operation", TENON_OP_NAMES)

#define TENON_POOL_KIND_NAMES(X) X(max) X(average)
TENON_NUMBERING(prim::Pool::Kind, schema::PoolKind, "pooling", TENON_POOL_KIND_NAMES)

#define TENON_REDUCE_KIND_NAMES(X) X(sum) X(mean) X(product) X(max) X(min) X(argmax) X(argmin)
TENON_NUMBERING(prim::Reduce::Kind, schema::ReduceKind, "reduction", TENON_REDUCE_KIND_NAMES)

#define TENON_PAD_MODE_NAMES(X) X(constant) X(edge) X(reflect) X(wrap)
TENON_NUMBERING(prim::Pad::Mode, schema::PadMode, "padding mode", TENON_PAD_MODE_NAMES)

#define TENON_GATHER_KIND_NAMES(X) X(slices) X(elements) X(points)
TENON_NUMBERING(prim::Gather::Kind, schema::GatherKind, "kind of gather", TENON_GATHER_KIND_NAMES)

#define TENON_COMBINE_NAMES(X) X(replace) X(add) X(multiply) X(max) X(min)
TENON_NUMBERING(prim::Scatter::Combine, schema::Combine, "kind of scatter", TENON_COMBINE_NAMES)

#define TENON_RESIZE_MODE_NAMES(X) X(nearest) X(linear) X(cubic)
TENON_NUMBERING(prim::Resize::Mode, schema::ResizeMode, "resize mode", TENON_RESIZE_MODE_NAMES)

#define TENON_COORDINATES_NAMES(X) X(half_pixel) X(half_pixel_symmetric) X(pytorch_half_pixel) \
  X(tf_half_pixel_for_nearest) X(align_corners) X(asymmetric) X(crop_and_resize)
TENON_NUMBERING(prim::Resize::Coordinates, schema::Coordinates, "coordinate mode",
                TENON_COORDINATES_NAMES)

#define TENON_ROUNDING_NAMES(X) X(prefer_floor) X(prefer_ceil) X(floor) X(ceil)
TENON_NUMBERING(prim::Resize::Rounding, schema::Rounding, "rounding mode", TENON_ROUNDING_NAMES)

#define TENON_LAYOUT_NAMES(X) X(row_major) X(channels_last) X(absent)
TENON_NUMBERING(prim::Custom::Layout, schema::Layout, "layout", TENON_LAYOUT_NAMES)
// clang-format on

}  // namespace tenon::file
