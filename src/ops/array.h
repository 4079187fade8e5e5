#pragma once

#include <utility>

#include "base/fail.h"
#include "graph/builder.h"

/// The vocabulary of lowerings: values that know their builder, and free functions on them.
namespace tenon::ops {

using expr::Traced;
using Axes = std::vector<int>;

/// A value of a graph that is being built.
class Array {
 public:
  Array(Builder& builder, ValueId id) : builder_(&builder), id_(id) {}

  Builder& builder() const { return *builder_; }
  ValueId id() const { return id_; }
  Type type() const { return builder_->type(id_); }
  DType dtype() const { return builder_->dtype(id_); }
  Dims shape() const { return builder_->shape(id_); }
  int rank() const { return builder_->rank(id_); }
  /// Throws if there is no such axis, as do the functions below that take one.
  Dim dim(int axis) const;
  Dim size() const { return product(shape()); }
  std::optional<Tensor> constant() const { return builder_->constant_of(id_); }
  /// As `Builder::known_elements`.
  std::optional<Dims> known_elements() const { return builder_->known_elements(id_); }
  /// As `Builder::elements`, for a scalar or a list of integers.
  Dims elements() const;

  /// Each is a `map` of its own, so a longer formula is better given to one `map`.
  Array operator+(Array other) const;
  Array operator-(Array other) const;
  Array operator*(Array other) const;
  Array operator/(Array other) const;

 private:
  Builder* builder_;
  ValueId id_;
};

using Arrays = std::vector<Array>;

// Making values

Array constant(Builder& builder, Tensor tensor);
/// A constant of rank 0.
Array scalar(Builder& builder, DType dtype, double value);
/// An int64 scalar that holds `value`.
Array scalar(Builder& builder, const Dim& value);
/// int64 [values.size()]
Array sizes(Builder& builder, const Dims& values);
Array filled(Builder& builder, DType dtype, double value, Dims shape);
/// int64 [count]: 0, 1, 2, ...
Array iota(Builder& builder, const Dim& count);

/// Adds a primitive that has at least one input.
Arrays emit_all(Primitive primitive, const Arrays& inputs);
/// Adds a primitive that has at least one input, and one output.
Array emit(Primitive primitive, const Arrays& inputs);

// Pointwise

/// Traces `function` on `inputs`, which broadcast as in NumPy.
Array map_all(const Builder::Pointwise& function, const Arrays& inputs);

/// Calls `function` with the first `Count` of `values` as separate arguments, and then `rest`.
template <size_t Count, class Function, class... Rest>
Traced spread(const Function& function, std::span<const Traced> values, const Rest&... rest) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) -> Traced {
    return function(values[Index]..., rest...);
  }(std::make_index_sequence<Count>{});
}

/// As `map_all`, for a function with one parameter per input.
template <class Function, std::same_as<Array>... Inputs>
Array map(const Function& function, const Inputs&... inputs) {
  return map_all(
      [&](std::span<const Traced> values) { return spread<sizeof...(Inputs)>(function, values); },
      {inputs...});
}

Array cast(Array x, DType dtype);
Traced is_nan(const Traced& x);
/// log(1 + x) and exp(x) - 1, accurate near 0.
Traced log1p(const Traced& x);
Traced expm1(const Traced& x);

/// The type in which a formula of several steps is worked out: float32, or float64 for float64.
constexpr DType working_type(DType dtype) {
  return dtype == DType::f64 ? DType::f64 : DType::f32;
}

// Addressing

Array reshape(Array x, Dims shape);
/// Gives rank 0 to the input of this name, which must have one element.
Array as_scalar(Array x, std::string_view name);
Array transpose(Array x, Axes order);
/// Moves one axis to position `to`, and keeps the order of the others.
Array move_axis(Array x, int from, int to);
/// Drops `axes`, whose size must be 1.
Array squeeze(Array x, const Axes& axes);
/// Inserts dimensions of 1, which are at `axes` in the result.
Array unsqueeze(Array x, Axes axes);
/// [the product of the dimensions before `axis`, the product of the rest]
Array flatten(Array x, int axis);
/// Puts dimensions of 1 in front, until the rank is at least `rank`.
Array with_rank(Array x, int rank);
/// Pads the shape with 1s on both sides to `rank`, so that the first axis of `x` becomes `axis`.
Array along_axis(Array x, int axis, int rank);
/// Repeats `x`, whose rank may be lower, to exactly this shape.
Array broadcast(Array x, Dims shape);
Array slice(Array x, int axis, prim::Slice::Range range);
Array reversed(Array x, int axis);
/// The ranges that leave `x` as it is.
std::vector<prim::Slice::Range> whole(Array x);
/// What is at one index of an axis, without that axis.
Array pick(Array x, int axis, const Dim& index);
Array concat(const Arrays& parts, int axis);
/// Joins along a new axis.
Array stack(Arrays parts, int axis);
/// Pads one axis with a constant.
Array pad(Array x, int axis, const Dim& before, const Dim& after, double fill = 0);
/// As NumPy's take.
Array take(Array x, Array indices, int axis = 0);
/// As NumPy's take_along_axis.
Array take_along(Array x, Array indices, int axis);
/// `x`, in the runs in which `condition` is not 0. The others are refused with this text.
Array assume(Array x, const Dim& condition, std::string otherwise);

// Reductions

/// The sorted `axes`, which may be none, stay as dimensions of 1.
Array reduce(prim::Reduce::Kind kind, Array x, const Axes& axes);
/// Drops the axis.
Array sum(Array x, int axis);

// Axes

/// Resolves an axis that may count from the end. Throws if it is out of range.
int resolve_axis(int64_t axis, int rank);
/// As `resolve_axis`, and throws if an axis is repeated.
Axes resolve_axes(std::span<const int64_t> axes, int rank);
/// begin, begin + 1, ..., end - 1
Axes axes_between(int begin, int end);
/// Throws unless the rank is at least `least`. `role` is such as "the input".
void require_rank(Array x, int least, std::string_view role);
void require_exact_rank(Array x, int rank, std::string_view role);

/// The elements of a constant, of whatever type. Nothing if `x` is not constant.
std::optional<std::vector<double>> constant_reals(Array x);

}  // namespace tenon::ops
