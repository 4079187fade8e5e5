#include "cuda/plan/plain.h"

#include "base/fail.h"
#include "cuda/kernels/plain_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/primitives.h"
#include "graph/reference.h"

namespace tenon::cuda {
namespace {

using expr::Traced;

Shape shape_of(const Pointwise& function) {
  return function.views().front().shape;
}

/// A view of a vector that runs along one axis of `shape`, or of one element.
View spread(const View& vector, const Shape& shape, std::optional<int> axis) {
  View view{vector.buffer, vector.offset, vector.dtype, shape, Shape(shape.size())};
  if (axis) view.strides[*axis] = vector.strides[0];
  return view;
}

/// `operand`, which holds `value`, less its zero points and as `dtype`.
Pointwise centered(Planner& planner, ValueId value, const Pointwise& operand, DType dtype) {
  const std::optional<Quantization>& quantization = planner.graph().type(value).quantization;
  if (!quantization) return converted(operand, dtype);
  const std::vector<int32_t>& zeros = quantization->zero_points;
  const View vector = planner.constant(Tensor::from({std::ssize(zeros)}, zeros));
  return combined({operand, Pointwise::of(spread(vector, shape_of(operand), quantization->axis))},
                  [&](std::span<const Traced> x) { return cast(x[0], dtype) - cast(x[1], dtype); });
}

DType sum_type(const Planner& planner, const Node& node) {
  const DType dtype = planner.graph().type(node.outputs[0]).dtype;
  return is_float(dtype) ? real_for(dtype) : dtype;
}

/// A convolution's weights. Constant ones are packed so that neighbouring threads read neighbours.
View weights_of(Planner& planner, ValueId value, const std::vector<int>& order) {
  const Tensor* constant = planner.graph().constant(value);
  if (constant == nullptr) return planner.input(value);
  const View packed = planner.pack(*constant, "outputs last", {}, [&] {
    const Type* type = &planner.graph().type(value);
    return evaluate(prim::Transpose{order}, {&type, 1}, {constant, 1}).front();
  });
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return transposed(packed, inverse);
}

void add_slides(Call& call, std::span<const prim::Window> windows, const Shape& input,
                const Shape& output) {
  for (size_t axis = windows.size(); axis > 0; --axis) {
    const prim::Window& window = windows[axis - 1];
    const int64_t before = window.pad_before.value();
    const int64_t after = window.pad_after.value();
    narrow(std::abs(before) + std::abs(after) + window.extent() + input[axis] + output[axis]);
    call.sizes(Slide{narrow(input[axis]), narrow(output[axis]), narrow(window.size),
                     narrow(window.stride), narrow(window.dilation), narrow(before),
                     narrow(after)});
  }
}

Call dot_call(const Planner& planner, const Pointwise& input, const Pointwise& weights,
              const Sink& sink, const PlainDotSizes& sizes, int count, bool transposed) {
  Call call = planner.call("plain.cuh", fmt::format("dot_plainly<{}, {}>", count, transposed));
  call.source(input).source(weights).sink(sink).sizes(sizes);
  cover(planner, call, sink.output, count);
  return call;
}

/// Four results share each load of the input, if that leaves enough threads.
bool is_worth_four(const Planner& planner, const View& output) {
  return !planner.exact() || output.size() >= int64_t{1024} * planner.target().multiprocessors;
}

}  // namespace

Sink with_bias(const Sink& sink, const View& bias, DType dtype) {
  const View& output = sink.output;
  return fed_by(sink,
                combined({Pointwise::own(dtype),
                          Pointwise::of(spread(bias, output.shape, output.rank() - 1))},
                         [&](std::span<const Traced> x) { return x[0] + cast(x[1], dtype); }));
}

Sink biased_sink(Planner& planner, const Node& node) {
  if (node.inputs.size() < 3) return planner.sink();
  const View bias = planner.input(node.inputs[2]);
  return with_bias(planner.sink(), bias, sum_type(planner, node));
}

void plan_plainly(Planner& planner, const Node& node, const prim::Conv& conv) {
  const DType dtype = sum_type(planner, node);
  const Pointwise image = centered(planner, node.inputs[0], planner.source(node.inputs[0]), dtype);
  const Shape filters = planner.shape(node.inputs[1]);
  std::vector<int> order = axes_between(2, static_cast<int>(filters.size()));
  order.insert(order.end(), {1, 0});
  const Pointwise weights =
      centered(planner, node.inputs[1], Pointwise::of(weights_of(planner, node.inputs[1], order)),
               dtype)
          .arranged(reordering(order));
  const Sink sink = biased_sink(planner, node);

  const int64_t pixels = sink.output.size() / filters[0];
  const PlainDotSizes sizes{narrow(filters[1]), narrow(filters[0] / conv.groups), narrow(pixels)};
  const int count = sizes.group_columns % 4 == 0 && is_worth_four(planner, sink.output) ? 4 : 1;
  Call call = dot_call(planner, image, weights, sink, sizes, count, conv.transposed);
  const Shape input = planner.shape(node.inputs[0]);
  add_slides(call, conv.windows, input, planner.shape(node.outputs[0]));
  const int64_t uses =
      conv.transposed ? count_between(input, 0, static_cast<int>(input.size()) - 1) : pixels;
  planner.emit({"plain conv", std::move(call),
                2.0 * static_cast<double>(uses) * static_cast<double>(element_count(filters))});
}

void emit_plain_product(Planner& planner, const Pointwise& left, const Pointwise& right,
                        const Sink& sink) {
  const Shape& output = sink.output.shape;
  const Arrangement batched = [&](const View& view) {
    Shape shape = output;
    std::copy(view.shape.end() - 2, view.shape.end(), shape.end() - 2);
    return broadcast(view, shape);
  };
  const PlainDotSizes sizes{narrow(shape_of(left).back()), narrow(output.back()),
                            narrow(output.rbegin()[1])};
  planner.emit({"plain matmul",
                dot_call(planner, left.arranged(batched), right.arranged(batched), sink, sizes,
                         is_worth_four(planner, sink.output) ? 4 : 1, false),
                2.0 * static_cast<double>(sink.output.size()) * sizes.depth});
}

void plan_plainly(Planner& planner, const Node& node, const prim::MatMul& /*matmul*/) {
  const DType dtype = sum_type(planner, node);
  const Pointwise left = centered(planner, node.inputs[0], planner.source(node.inputs[0]), dtype);
  const Pointwise right =
      centered(planner, node.inputs[1], Pointwise::of(planner.input(node.inputs[1])), dtype);
  const Shape missing(shape_of(left).size() - shape_of(right).size(), 1);
  emit_plain_product(planner, left, right.arranged([&](const View& view) {
    return repeated_along(view, 0, missing);
  }),
                     biased_sink(planner, node));
}

void plan_plainly(Planner& planner, const Node& node, const prim::Pool& pool) {
  const Type& type = planner.graph().type(node.inputs[0]);
  const DType real = real_for(type.dtype);
  const bool averages = pool.kind == prim::Pool::Kind::average;
  Pointwise image = converted(planner.source(node.inputs[0]), real);
  Sink sink = rounding_to(planner.sink(), type.dtype);
  if (averages && type.quantization) {
    const int32_t zero = type.quantization->zero_points[0];
    image = combined({image}, [&](std::span<const Traced> x) { return x[0] - zero; });
    sink = fed_by(sink, combined({Pointwise::own(real)},
                                 [&](std::span<const Traced> x) { return x[0] + zero; }));
  }
  const int count = columns_at_once(planner, image.views());
  Call call = planner.call(
      "plain.cuh", fmt::format("pool_plainly<{}, {}, {}>", count, averages, pool.count_padding));
  cover(planner, call.source(image).sink(sink), sink.output, count);
  add_slides(call, pool.windows, planner.shape(node.inputs[0]), sink.output.shape);
  planner.emit({"plain pool", std::move(call)});
}

}  // namespace tenon::cuda
