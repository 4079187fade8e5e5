#include "cuda/samples.h"

#include "cpu/integer_layers.h"
#include "cuda/plan/primitives.h"

namespace tenon::test {
namespace {

/// A gated depthwise block and a strided layer, as in mobile networks.
Graph image_layers(int64_t size) {
  Layers layers(0);
  ValueId x = layers.hard_swish(layers.conv(layers.input({1, size, size, 16}), 16, 3, 1, 16));
  const ValueId mean = layers.builder.add(prim::Reduce{prim::Reduce::Kind::mean, {1, 2}}, {x});
  x = layers.builder.map({x, mean}, [](auto in) { return in[0] * sigmoid(in[1]); });
  return layers.finish(layers.conv(layers.conv(x, 16, 1), 8, 3, 2));
}

/// Layers that fuse in one way or another.
Graph inverted_residual(int64_t size) {
  Layers layers(0);
  const ValueId wide = layers.conv(layers.conv(layers.input({1, size, size, 8}), 8, 3), 32, 1);
  const ValueId x = layers.conv(wide, 32, 3, 1, 32);
  const ValueId mean = layers.builder.add(prim::Reduce{prim::Reduce::Kind::mean, {1, 2}}, {x});
  return layers.finish(layers.conv(layers.conv(mean, 8, 1), 32, 1));
}

Graph expectation(int64_t size) {
  Layers layers(0);
  const ValueId weights = layers.builder.add(prim::Softmax{3}, {layers.input({1, size, 4, 16})});
  return layers.finish(layers.conv(weights, 1, 1));
}

Graph wide_depthwise_layer(int64_t size) {
  Layers layers(0);
  return layers.finish(layers.conv(layers.input({64, 28, 28 + size, 128}), 128, 5, 1, 128));
}

Graph integer_layers(int64_t size) {
  IntegerLayers layers(0);
  const ValueId x = layers.input({1, size, size, 16}, DType::u8);
  const ValueId y = layers.requantized(layers.sums(x, 16, three_by_three(16)));
  return layers.finish(layers.requantized(layers.sums(y, 16, three_by_three())));
}

}  // namespace

Graph graph_of(const Primitive& primitive, const std::vector<Type>& inputs) {
  Graph graph;
  Node& node = graph.nodes.emplace_back(Node{primitive});
  std::vector<const Type*> types;
  for (const Type& type : inputs) {
    types.push_back(&type);
    node.inputs.push_back(static_cast<ValueId>(graph.values.size()));
    graph.inputs.push_back({"x" + std::to_string(graph.inputs.size()), node.inputs.back()});
    graph.values.push_back({type});
  }
  for (const Type& type : infer(primitive, types)) {
    node.outputs.push_back(static_cast<ValueId>(graph.values.size()));
    graph.outputs.push_back({"y" + std::to_string(graph.outputs.size()), node.outputs.back()});
    graph.values.push_back({type, {}, 0});
  }
  return graph;
}

Graph graph_of(const Primitive& primitive, const std::vector<Shape>& inputs, DType dtype) {
  std::vector<Type> types;
  types.reserve(inputs.size());
  for (const Shape& shape : inputs) types.push_back({dtype, to_dims(shape)});
  return graph_of(primitive, types);
}

std::vector<Graph> sample_graphs(int64_t size) {
  using Axis = prim::Resize::Axis;
  constexpr auto kLinear = prim::Resize::Mode::linear;
  const Type matrix{DType::f32, {size, size + 3}};
  const Type indices{DType::i64, {size}};
  const Type number{DType::f32, {}};
  const Shape heads{2, size, 32};
  const prim::Window window{2, 1, 1, 1, 0};
  return {
      // On one pixel the gate has the shape of the mean, and fuses with that instead.
      image_layers(size + 1),
      inverted_residual(size),
      wide_depthwise_layer(size),
      integer_layers(size),
      graph_of(prim::MatMul{}, {{size, 16}, {16, size}}, DType::f16),
      graph_of(prim::Conv{{window}}, {{1, size, 4}, {4, 4, 2}}, DType::u8),
      graph_of(prim::Pool{prim::Pool::Kind::max, {window}}, {{1, size, 4}}, DType::i16),
      graph_of(prim::Softmax{1}, {matrix}),
      expectation(size),
      graph_of(prim::Normalize{{1}, 1e-5F}, {matrix}),
      graph_of(prim::Attention{1}, {heads, heads, heads, {1, 1, size}}, DType::f16),
      graph_of(prim::Transpose{{1, 0}}, {matrix}),
      graph_of(prim::Concat{0}, {matrix, matrix}),
      graph_of(prim::Pad{prim::Pad::Mode::reflect, {1, size}, {0, 2}}, {matrix, number}),
      graph_of(prim::Resize{{Axis{2 * size}, {}}, kLinear}, {matrix}),
      graph_of(prim::Resize{{Axis{7}, Axis{4 * size + 4}}, kLinear}, {matrix}),
      graph_of(prim::Gather{}, {matrix, indices}),
      graph_of(prim::Scatter{}, {matrix, indices, matrix}),
      graph_of(prim::TopK{0, size}, {{25 * size}}, DType::f32),
      graph_of(prim::Iota{size}, {}),
      cuda::bounded_graph({prim::NonZero{}}, std::array{matrix}),
      cuda::bounded_graph({prim::Nms{}},
                          std::array{Type{DType::f32, {1, size, 4}}, Type{DType::f32, {1, 2, size}},
                                     Type{DType::i64, {}}, number}),
  };
}

}  // namespace tenon::test
