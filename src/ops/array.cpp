#include "ops/array.h"

#include <algorithm>
#include <numeric>

namespace tenon::ops {
namespace {

std::vector<ValueId> ids_of(const Arrays& arrays) {
  std::vector<ValueId> ids(arrays.size());
  std::ranges::transform(arrays, ids.begin(), &Array::id);
  return ids;
}

/// `spare` more axes count, for a place that may be after the last.
void check_axis(Array x, int axis, int spare = 0) {
  if (axis < 0 || axis >= x.rank() + spare) invalid("the shape {} has no axis {}", x.shape(), axis);
}

}  // namespace

Dim Array::dim(int axis) const {
  check_axis(*this, axis);
  return builder_->graph().type(id_).shape[axis];
}

Dims Array::elements() const {
  if (is_float(dtype()) || dtype() == DType::boolean || rank() > 1) {
    invalid("a list of integers is needed, not {}", to_string(type()));
  }
  return builder_->elements(id_);
}

Array constant(Builder& builder, Tensor tensor) {
  return {builder, builder.constant(std::move(tensor))};
}

Array scalar(Builder& builder, DType dtype, double value) {
  return cast(constant(builder, Tensor::from<double>({}, {value})), dtype);
}

Array scalar(Builder& builder, const Dim& value) {
  return {builder, builder.add(prim::Sizes{{value}, {}}, {})};
}

Array sizes(Builder& builder, const Dims& values) {
  return {builder, builder.add(prim::Sizes{values, {std::ssize(values)}}, {})};
}

Array filled(Builder& builder, DType dtype, double value, Dims shape) {
  return broadcast(scalar(builder, dtype, value), std::move(shape));
}

Array iota(Builder& builder, const Dim& count) {
  return {builder, builder.add(prim::Iota{count}, {})};
}

Arrays emit_all(Primitive primitive, const Arrays& inputs) {
  Builder& builder = inputs.front().builder();
  Arrays outputs;
  for (const ValueId id : builder.add_node(std::move(primitive), ids_of(inputs))) {
    outputs.emplace_back(builder, id);
  }
  return outputs;
}

Array emit(Primitive primitive, const Arrays& inputs) {
  return emit_all(std::move(primitive), inputs).front();
}

Array map_all(const Builder::Pointwise& function, const Arrays& inputs) {
  Builder& builder = inputs.front().builder();
  return {builder, builder.map(ids_of(inputs), function)};
}

Array Array::operator+(Array other) const {
  return map(std::plus<Traced>(), *this, other);
}

Array Array::operator-(Array other) const {
  return map(std::minus<Traced>(), *this, other);
}

Array Array::operator*(Array other) const {
  return map(std::multiplies<Traced>(), *this, other);
}

Array Array::operator/(Array other) const {
  return map(std::divides<Traced>(), *this, other);
}

Array cast(Array x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return map([&](const Traced& value) { return expr::cast(value, dtype); }, x);
}

Traced is_nan(const Traced& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

Traced log1p(const Traced& x) {
  // The ratio cancels the rounding of the sum.
  const Traced sum = x + 1;
  return where(sum == 1, x, where(x > 1, log(sum), log(sum) * (x / (sum - 1))));
}

Traced expm1(const Traced& x) {
  // Below this, the second term of the series is lost even in float64.
  constexpr double kTiny = 1e-17;
  return where(abs(x) < kTiny, x, where(abs(x) < 1, tanh(x * 0.5) * (exp(x) + 1), exp(x) - 1));
}

Array reshape(Array x, Dims shape) {
  return emit(prim::Reshape{std::move(shape)}, {x});
}

Array as_scalar(Array x, std::string_view name) {
  if (differ(x.size(), 1)) {
    invalid("'{}' must have one element, but has the shape {}", name, x.shape());
  }
  return reshape(x, {});
}

Array transpose(Array x, Axes order) {
  return emit(prim::Transpose{std::move(order)}, {x});
}

Array move_axis(Array x, int from, int to) {
  check_axis(x, from);
  check_axis(x, to);
  Axes order = axes_between(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, std::move(order));
}

Array squeeze(Array x, const Axes& axes) {
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::contains(axes, axis)) {
      shape.push_back(x.dim(axis));
    } else if (differ(x.dim(axis), 1)) {
      invalid("axis {} of {} cannot be dropped, as its size is not 1", axis, x.shape());
    }
  }
  return reshape(x, std::move(shape));
}

Array unsqueeze(Array x, Axes axes) {
  std::ranges::sort(axes);
  Dims shape = x.shape();
  for (const int axis : axes) {
    check_axis(x, axis, static_cast<int>(shape.size()) - x.rank() + 1);
    shape.insert(shape.begin() + axis, 1);
  }
  return reshape(x, std::move(shape));
}

Array flatten(Array x, int axis) {
  check_axis(x, axis, 1);
  const Dims shape = x.shape();
  const auto cut = shape.begin() + axis;
  return reshape(x, {product(Dims(shape.begin(), cut)), product(Dims(cut, shape.end()))});
}

Array with_rank(Array x, int rank) {
  return unsqueeze(x, axes_between(0, rank - x.rank()));
}

Array along_axis(Array x, int axis, int rank) {
  if (axis < 0 || axis + x.rank() > rank) {
    invalid("the shape {} does not fit at axis {} of a tensor of rank {}", x.shape(), axis, rank);
  }
  Dims shape(rank, 1);
  std::ranges::copy(x.shape(), shape.begin() + axis);
  return reshape(x, std::move(shape));
}

Array broadcast(Array x, Dims shape) {
  x = with_rank(x, static_cast<int>(shape.size()));
  return emit(prim::Broadcast{std::move(shape)}, {x});
}

Array slice(Array x, int axis, prim::Slice::Range range) {
  check_axis(x, axis);
  prim::Slice primitive{whole(x)};
  primitive.ranges[axis] = std::move(range);
  return emit(std::move(primitive), {x});
}

Array reversed(Array x, int axis) {
  return slice(x, axis, {max(x.dim(axis) - 1, 0), x.dim(axis), -1});
}

std::vector<prim::Slice::Range> whole(Array x) {
  std::vector<prim::Slice::Range> ranges;
  for (const Dim& dim : x.shape()) ranges.push_back({0, dim});
  return ranges;
}

Array pick(Array x, int axis, const Dim& index) {
  return squeeze(slice(x, axis, {index, 1}), {axis});
}

Array concat(const Arrays& parts, int axis) {
  return emit(prim::Concat{axis}, parts);
}

Array stack(Arrays parts, int axis) {
  for (Array& part : parts) {
    require_rank(part, axis, "a part");
    part = unsqueeze(part, {axis});
  }
  return concat(parts, axis);
}

Array pad(Array x, int axis, const Dim& before, const Dim& after, double fill) {
  check_axis(x, axis);
  prim::Pad primitive{.before = Dims(x.rank()), .after = Dims(x.rank())};
  primitive.before[axis] = before;
  primitive.after[axis] = after;
  return emit(std::move(primitive), {x, scalar(x.builder(), x.dtype(), fill)});
}

Array take(Array x, Array indices, int axis) {
  return emit(prim::Gather{prim::Gather::Kind::slices, axis}, {x, indices});
}

Array take_along(Array x, Array indices, int axis) {
  return emit(prim::Gather{prim::Gather::Kind::elements, axis}, {x, indices});
}

Array assume(Array x, const Dim& condition, std::string otherwise) {
  return emit(prim::Assume{condition, std::move(otherwise)}, {x});
}

Array reduce(prim::Reduce::Kind kind, Array x, const Axes& axes) {
  return axes.empty() ? x : emit(prim::Reduce{kind, axes}, {x});
}

Array sum(Array x, int axis) {
  return squeeze(reduce(prim::Reduce::Kind::sum, x, {axis}), {axis});
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    invalid("axis {} is out of range for a tensor of rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes resolve_axes(std::span<const int64_t> axes, int rank) {
  Axes resolved;
  for (const int64_t given : axes) {
    const int axis = resolve_axis(given, rank);
    if (std::ranges::contains(resolved, axis)) {
      invalid("the axes {} name axis {} twice", axes, axis);
    }
    resolved.push_back(axis);
  }
  return resolved;
}

Axes axes_between(int begin, int end) {
  Axes axes(std::max(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

void require_rank(Array x, int least, std::string_view role) {
  if (x.rank() < least) {
    invalid("{} must have at least {} dimensions, but has the shape {}", role, least, x.shape());
  }
}

void require_exact_rank(Array x, int rank, std::string_view role) {
  if (x.rank() != rank) {
    invalid("{} must have {} dimensions, but has the shape {}", role, rank, x.shape());
  }
}

std::optional<std::vector<double>> constant_reals(Array x) {
  if (!x.constant()) return std::nullopt;
  const std::optional<Tensor> tensor = cast(x, DType::f64).constant();
  if (!tensor) return std::nullopt;
  const std::span<const double> values = tensor->values<const double>();
  return std::vector(values.begin(), values.end());
}

}  // namespace tenon::ops
