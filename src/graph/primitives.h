#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "expr/expr.h"
#include "graph/type.h"

namespace tenon {

class CustomKernel;
struct Graph;

/// All that a back end has to implement. Axes are never negative. Each comment starts with the
/// primitive's inputs; "?" marks a last one that may be left out.
namespace prim {

// Pointwise

/// (x0, x1, ...), all of one rank; dimensions of 1 broadcast. Sees the stored values of quantised
/// inputs.
struct Map {
  expr::Expr expr;
};

// Dots and stencils. Images are channels last: [batch, spatial..., channels].

/// How a window slides along one spatial axis. Pads are >= 0, except in a transposed convolution.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad_before;
  Dim pad_after;

  int64_t extent() const { return (size - 1) * dilation + 1; }
};

/// (image, weights [out, in / groups, spatial...], bias [out]?). Float operands and the result have
/// one type. 8-bit operands, less their zero points, accumulate into int32, the bias's type.
///
/// Transposed, input position i and tap k add to output position
/// i * stride + k * dilation - pad_before, and the output has
/// (input - 1) * stride + extent - pad_before - pad_after positions. The weights' axes are the
/// same.
struct Conv {
  std::vector<Window> windows;
  int64_t groups = 1;
  bool transposed = false;
};

/// (a [batch..., m, k], b [batch..., k, n] or [k, n], bias [n]?). Batch dimensions of 1 broadcast.
/// Types are as in `Conv`.
struct MatMul {};

/// (image). Padding never wins a maximum.
struct Pool {
  enum class Kind : uint8_t { max, average };
  Kind kind = Kind::max;
  std::vector<Window> windows;
  /// Positions after `pad_after`, per spatial axis, that windows may cover but no average counts.
  Dims overhang;
  bool count_padding = false;
};

// Reductions. The reduced axes are sorted, and stay as dimensions of 1.

/// (x). `argmax` and `argmin` take one axis, give int64, and prefer the first of equals.
struct Reduce {
  enum class Kind : uint8_t { sum, mean, product, max, min, argmax, argmin };
  Kind kind = Kind::sum;
  std::vector<int> axes;
};

/// (x)
struct Softmax {
  int axis = 0;
  bool log = false;
};

/// (x): (x - mean) / sqrt(variance + epsilon) over `axes`. A following `Map` scales and shifts.
struct Normalize {
  std::vector<int> axes;
  float epsilon = 0;
};

/// (q [batch..., m, d], k [batch..., n, d], v [batch..., n, e], mask [batch..., m, n]?):
/// softmax(scale * q kT + mask) v. The batch dimensions of all four, and the mask's last two,
/// broadcast from 1.
struct Attention {
  float scale = 1;
};

// Addressing

/// (x)
struct Reshape {
  Dims shape;
};

/// (x): output axis i is input axis order[i].
struct Transpose {
  std::vector<int> order;
};

/// (x): along each axis, `count` elements from `start`, `step` apart. Steps may be negative.
struct Slice {
  struct Range {
    Dim start;
    Dim count;
    int64_t step = 1;
  };
  std::vector<Range> ranges;
};

/// (x), of the same rank as `shape`: repeats dimensions of 1.
struct Broadcast {
  Dims shape;
};

/// (x): the same stored values, with this quantisation or none.
struct Annotate {
  std::optional<Quantization> quantization;
};

/// (x): the same bits, as elements of another type of the same width. Neither is boolean.
struct BitCast {
  DType dtype = DType::f32;
};

/// (x0, x1, ...)
struct Concat {
  int axis = 0;
};

/// (x, fill: one element). Pads are >= 0, one per axis.
struct Pad {
  enum class Mode : uint8_t { constant, edge, reflect, wrap };
  Mode mode = Mode::constant;
  Dims before;
  Dims after;
};

/// (x, indices: int32 or int64; negative ones count from the end, and others out of range throw)
struct Gather {
  enum class Kind : uint8_t {
    slices,    // ONNX's Gather along `axis`
    elements,  // ONNX's GatherElements along `axis`
    points,    // ONNX's GatherND, with `axis` batch dimensions
  };
  Kind kind = Kind::slices;
  int axis = 0;
};

/// (x, indices, updates): a copy of x, updated where the `Gather` of this kind would read.
struct Scatter {
  enum class Combine : uint8_t { replace, add, multiply, max, min };
  Gather where;
  Combine combine = Combine::replace;
};

/// (x), with the meanings of ONNX's Resize.
struct Resize {
  enum class Mode : uint8_t { nearest, linear, cubic };
  enum class Coordinates : uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    tf_half_pixel_for_nearest,
    align_corners,
    asymmetric,
    crop_and_resize,
  };
  enum class Rounding : uint8_t { prefer_floor, prefer_ceil, floor, ceil };
  struct Axis {
    Dim size;
    /// Absent, it is the exact ratio of the sizes.
    std::optional<float> scale;
    float crop_start = 0;
    float crop_end = 1;
    /// In place of those three, where data decide them: each times `kUnit`, and 0 for an absent
    /// scale. `substitute` moves them into place once they are constants.
    std::optional<Dims> computed;
  };
  static constexpr double kUnit = 0x1p40;

  /// One per axis of x; an absent one is left as it is.
  std::vector<std::optional<Axis>> axes;
  Mode mode = Mode::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::prefer_floor;
  float cubic_coefficient = -0.75F;
  float extrapolation = 0;
  bool antialias = false;
  bool exclude_outside = false;
};

// Selection

/// (x) gives sorted values and int64 indices. Of equals, the lower index comes first.
struct TopK {
  int axis = 0;
  Dim count;
  bool largest = true;
};

/// (boxes, scores, most per class, IoU threshold, score threshold?) gives int64 [count, 3], as
/// ONNX's NonMaxSuppression does, and binds `count`.
struct Nms {
  Symbol count;
  bool centered = false;
};

/// (x) gives int64 [rank, count], and binds `count`.
struct NonZero {
  Symbol count;
};

// Shapes as data, and data as shapes

/// () gives an int64 tensor of this shape that holds `values`.
struct Sizes {
  Dims values;
  Shape shape;
};

/// () gives int64 [count]: 0, 1, 2, ...
struct Iota {
  Dim count;
};

/// (x: non-negative int64) gives nothing, and binds one symbol to each element.
struct Bind {
  std::vector<Symbol> symbols;
};

/// (x): x itself. The shape rule throws `UnsupportedError` with this text if `condition` is 0, and
/// the builder drops the node if it is another constant, so no back end sees one.
struct Assume {
  Dim condition;
  std::string otherwise;
};

/// () gives an int64 scalar of random bits, which are new each time. The engine runs it.
struct Seed {};

// Control flow

/// (condition, captures...). Both branches take the captures as their inputs, and may use the
/// symbols of the graph around them. Where the branches' dimensions are not provably equal,
/// `results` has a symbol, which this binds.
struct If {
  std::shared_ptr<const Graph> then_branch;
  std::shared_ptr<const Graph> else_branch;
  std::vector<Type> results;
  std::vector<Symbol> symbols;
};

/// (most turns: int64, condition, carried values..., captures...). While the condition holds, the
/// body takes (the number of its turn, carried values..., captures...), and gives (the next
/// condition, carried values..., scanned values...). The numbers and conditions have rank 0.
///
/// The results are the carried values, and then each scanned one, stacked along a new first axis.
/// A dimension that the graph around the loop cannot name is one of `symbols`, which this binds.
/// The body's carried inputs have the types of their results, and bind those anew in each turn.
struct Loop {
  std::shared_ptr<const Graph> body;
  int carried = 0;
  std::vector<Type> results;
  std::vector<Symbol> symbols;
};

// Plugins

/// (the operator's inputs, but for the absent ones): a node that a plugin's kernel computes. All
/// fields but `kernel` are plain data, from which that can be made again.
struct Custom {
  using Attribute =
      std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor>;
  using Attributes = std::map<std::string, Attribute, std::less<>>;
  enum class Layout : uint8_t {
    row_major,
    channels_last,  // the operator's axis 1 is the last of the value in the graph
    absent,         // an optional input that is left out
  };

  std::string domain;
  std::string name;
  /// Of the definition, which may be older than the model's opset.
  int64_t version = 1;
  Attributes attributes;
  /// One per input of the operator, and one per output.
  std::vector<Layout> input_layouts;
  std::vector<Layout> output_layouts;
  std::vector<Type> results;
  /// The dimensions of `results` that a run sizes, which this binds.
  std::vector<Symbol> symbols;
  /// The initialised instance; see graph/custom_kernel.h.
  std::shared_ptr<const CustomKernel> kernel;
};

}  // namespace prim

using Primitive =
    std::variant<prim::Map, prim::Conv, prim::MatMul, prim::Pool, prim::Reduce, prim::Softmax,
                 prim::Normalize, prim::Attention, prim::Reshape, prim::Transpose, prim::Slice,
                 prim::Broadcast, prim::Annotate, prim::Concat, prim::Pad, prim::Gather,
                 prim::Scatter, prim::Resize, prim::TopK, prim::Nms, prim::NonZero, prim::Sizes,
                 prim::Iota, prim::Bind, prim::If, prim::Custom, prim::Loop, prim::Assume,
                 prim::Seed, prim::BitCast>;

/// The primitive's name in lower case: "conv", "matmul".
std::string_view name_of(const Primitive& primitive);

/// The shape rule: the outputs' types. Throws `InvalidError` if the inputs provably do not fit.
/// What cannot be decided for symbols is assumed, and checked when the rule runs again on
/// constants.
std::vector<Type> infer(const Primitive& primitive, std::span<const Type* const> inputs);

/// The primitive with bound symbols replaced. The graphs inside it are left as they are.
Primitive substitute(const Primitive& primitive, const Bindings& bindings);

/// The ids of the symbols in the primitive's attributes and branches, but for those that it binds.
std::vector<int64_t> symbols_used(const Primitive& primitive);

/// The symbols that the primitive binds while it runs.
std::vector<Symbol> symbols_bound(const Primitive& primitive);

/// The branches of an `If`, or the body of a `Loop`.
std::vector<const Graph*> subgraphs_of(const Primitive& primitive);
/// Replaces each of those with what `rewrite` makes of it.
void rewrite_subgraphs(Primitive& primitive, const std::function<Graph(const Graph&)>& rewrite);

}  // namespace tenon
