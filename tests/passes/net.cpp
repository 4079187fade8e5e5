#include "net.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"
#include "graph/reference.h"
#include "passes/passes.h"

namespace tenon::test {
namespace {

const passes::Order kToChannelsLast{0, 2, 3, 1};
const passes::Order kToChannelsFirst{0, 3, 1, 2};

}  // namespace

Dim Net::free(int64_t size) {
  if (!symbolic_) return size;
  const Symbol symbol = Symbol::fresh(fmt::format("s{}", bindings_.size()));
  bindings_[symbol.id] = size;
  return Dim(symbol);
}

ValueId Net::input(const Dims& shape) {
  Shape sizes;
  for (const Dim& dim : shape) sizes.push_back(bound(dim));
  data_.push_back(random.tensor(sizes));
  return builder.input(fmt::format("x{}", data_.size()), {DType::f32, shape});
}

ValueId Net::input(const Tensor& data) {
  data_.push_back(data);
  return builder.input(fmt::format("x{}", data_.size()), {data.dtype(), to_dims(data.shape())});
}

ValueId Net::conv(ValueId x, int64_t channels, const ConvOptions& options) {
  const int64_t inputs = builder.shape(x)[1].value() / options.groups;
  const ValueId noise = constant({channels, inputs, options.size, options.size});
  const double gain = 1 / std::sqrt(static_cast<double>(inputs * options.size * options.size));
  return conv_with(x, {map(expr::Op::multiply, noise, gain), constant({channels})}, options);
}

ValueId Net::conv_with(ValueId x, const std::vector<ValueId>& weights, const ConvOptions& options) {
  const prim::Window window{options.size, options.stride, 1, options.pad, options.pad};
  std::vector<ValueId> inputs{transpose(x, kToChannelsLast)};
  inputs.insert(inputs.end(), weights.begin(), weights.end());
  const prim::Conv conv{{window, window}, options.groups, options.transposed};
  return transpose(builder.add(conv, inputs), kToChannelsFirst);
}

ValueId Net::max_pool(ValueId x) {
  const prim::Window window{3, 1, 1, 1, 1};
  const prim::Pool pool{prim::Pool::Kind::max, {window, window}, {0, 0}};
  return transpose(builder.add(pool, {transpose(x, kToChannelsLast)}), kToChannelsFirst);
}

ValueId Net::batch_norm(ValueId x) {
  const Shape shape{builder.shape(x)[1].value(), 1, 1};
  return builder.map({x, constant(shape), constant(shape)},
                     [](auto v) { return v[0] * v[1] + v[2]; });
}

ValueId Net::upsample(ValueId x, prim::Resize::Mode mode) {
  const Dims shape = builder.shape(x);
  using Axis = prim::Resize::Axis;
  return builder.add(prim::Resize{{{}, {}, Axis{shape[2] * 2}, Axis{shape[3] * 2}}, mode}, {x});
}

ValueId Net::pad(ValueId x, const Dims& before, const Dims& after, float fill) {
  return builder.add(prim::Pad{prim::Pad::Mode::constant, before, after},
                     {x, builder.constant(Tensor::from<float>({}, {fill}))});
}

ValueId Net::mean(ValueId x, const std::vector<int>& axes) {
  return builder.add(prim::Reduce{prim::Reduce::Kind::mean, axes}, {x});
}

ValueId Net::transpose(ValueId x, const passes::Order& order) {
  return builder.add(prim::Transpose{order}, {x});
}

ValueId Net::slice(ValueId x, int axis, const Dim& start, const Dim& count, int64_t step) {
  prim::Slice slice;
  for (const Dim& size : builder.shape(x)) slice.ranges.push_back({0, size});
  slice.ranges[axis] = {start, count, step};
  return builder.add(slice, {x});
}

ValueId Net::concat(const std::vector<ValueId>& parts, int axis) {
  return builder.add(prim::Concat{axis}, parts);
}

ValueId Net::map(ValueId x, const Unary& function) {
  return builder.map({x}, [&](auto v) { return function(v[0]); });
}

ValueId Net::map(expr::Op op, ValueId a, ValueId b) {
  return builder.map({a, b}, [op](auto v) { return expr::Traced::apply(op, v); });
}

ValueId Net::map(expr::Op op, ValueId a, double b) {
  return map(
      a, [=](const auto& x) { return expr::Traced::apply(op, std::array{x, expr::Traced(b)}); });
}

ValueId Net::sigmoid(ValueId x) {
  return map(x, [](const auto& v) { return expr::sigmoid(v); });
}

Graph Net::optimized(const std::vector<ValueId>& outputs, double tolerance) {
  for (size_t i = 0; i < outputs.size(); ++i) builder.output(fmt::format("y{}", i), outputs[i]);
  const Graph original = std::move(builder).finish();
  Graph result = optimize(original);
  verify(result);

  const std::vector<Tensor> actual = evaluate(result, data_, bindings_);
  const std::vector<Tensor> expected = evaluate(original, data_, bindings_);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(close(actual.at(i), expected[i], tolerance)) << "output " << i << " of\n"
                                                             << to_string(original) << "as\n"
                                                             << to_string(result);
  }
  return result;
}

std::string steps(const Graph& graph) {
  std::vector<std::string_view> names;
  for (const Node& node : graph.nodes) {
    if (node.as<prim::Reshape>() == nullptr) names.push_back(name_of(node.primitive));
  }
  return fmt::format("{}", fmt::join(names, " "));
}

std::string operations(const Node& map) {
  std::vector<std::string_view> names;
  for (const expr::Instruction& instruction : map.as<prim::Map>()->expr.code) {
    if (arity(instruction.op) > 0) names.push_back(name_of(instruction.op));
  }
  std::ranges::sort(names);
  return fmt::format("{}", fmt::join(names, " "));
}

}  // namespace tenon::test
