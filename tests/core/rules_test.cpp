#include <functional>

#include "core/helpers.h"
#include "graph/builder.h"

namespace tenon::test {
namespace {

Type infer_one(const Primitive& primitive, const std::vector<Type>& types) {
  std::vector<const Type*> pointers;
  pointers.reserve(types.size());
  for (const Type& type : types) pointers.push_back(&type);
  return infer(primitive, pointers).at(0);
}

Type f32(Dims shape) {
  return {DType::f32, std::move(shape)};
}

TEST(Rules, SayWhatDoesNotFit) {
  struct Case {
    Primitive primitive;
    std::vector<Type> inputs;
    std::string message;
  };
  const prim::Conv conv{{{3}, {3}}};
  const prim::Map add{
      finish(expr::Traced::input(0, DType::f32) + expr::Traced::input(1, DType::f32))};
  const Type indices{DType::i64, {2, 3}};
  const std::vector<Case> cases{
      {conv,
       {f32({1, 8, 8, 64}), f32({128, 32, 3, 3})},
       "the input has 64 channels but the weights [128, 32, 3, 3] with group 1 need 32"},
      {conv, {f32({1, 2, 8, 4}), f32({4, 4, 3, 3})}, "spans 3 does not fit an input of 2"},
      {conv, {f32({1, 8, 8, 4}), f32({4, 4, 3, 3}), f32({5})}, "the bias has shape [5]"},
      {prim::Pool{.windows = {{2, 0}}}, {f32({1, 8, 4})}, "must be positive"},
      {add, {f32({2, 3}), f32({2, 4})}, "[2, 3] and [2, 4] do not broadcast"},
      {add, {f32({2, 3}), indices}, "must be float32, not int64"},
      {prim::MatMul{}, {f32({2, 3}), f32({4, 5})}, "has 3 columns"},
      {prim::Attention{}, {f32({2, 3}), f32({4, 3}), f32({4, 3}), f32({2, 5})}, "the mask [2, 5]"},
      {prim::Reduce{.axes = {1, 1}}, {f32({2, 3})}, "distinct"},
      {prim::Softmax{2}, {f32({2, 3})}, "has no axis 2"},
      {prim::Reshape{{-2, -3}}, {f32({6})}, "negative"},
      {prim::Reshape{{7}}, {f32({symbolic("n"), 2})}, "2*n elements"},
      {prim::Transpose{{0, 0}}, {f32({2, 3})}, "each axis once"},
      {prim::Slice{{{1, 3, -1}}}, {f32({6})}, "from 1 to -1"},
      {prim::Broadcast{{1, 3}}, {f32({2, 3})}, "does not broadcast"},
      {prim::Concat{}, {f32({2, 3}), f32({2, 4})}, "must agree along axis 1"},
      {prim::Pad{prim::Pad::Mode::edge, {1}, {0}}, {f32({0}), f32({})}, "no elements to pad"},
      {prim::Gather{prim::Gather::Kind::points}, {f32({2, 3}), indices}, "more coordinates"},
      {prim::Scatter{}, {f32({4}), indices, f32({2, 2})}, "need [2, 3]"},
      {prim::TopK{0, 3}, {f32({2})}, "k is 3"},
      {prim::Iota{INT64_MAX}, {}, "too many elements"},
      {prim::Resize{{prim::Resize::Axis{2, 1e-40F}}}, {f32({4})}, "must be positive"},
  };
  for (const Case& each : cases) {
    EXPECT_TRUE(fails_with(each.message, [&] { infer_one(each.primitive, each.inputs); }))
        << each.message;
  }
}

TEST(Rules, AssumeThatSymbolsFit) {
  const Dim a = symbolic("a");
  const Dim b = symbolic("b");
  EXPECT_EQ(infer_one(prim::Concat{}, {f32({a, a, a}), f32({b, b, 4})}).shape, (Dims{a + b, a, 4}));
  EXPECT_EQ(infer_one(prim::MatMul{}, {f32({a, 1, 2, a}), f32({3, b, b, 5})}).shape,
            (Dims{3, b, 2, 5}));
}

TEST(Rules, CarryQuantisationWithItsAxis) {
  const Type weights{DType::i8, {2, 3, 4}, Quantization{{1, 2, 3}, {4, 5, 6}, 1}};
  const auto axis_after = [](const Primitive& primitive, const std::vector<Type>& inputs) {
    return infer_one(primitive, inputs).quantization.value().axis;
  };
  EXPECT_EQ(axis_after(prim::Transpose{{1, 2, 0}}, {weights}), 0);
  EXPECT_EQ(axis_after(prim::Reshape{{2, 1, 3, 2, 2}}, {weights}), 2);
  EXPECT_EQ(axis_after(prim::Gather{}, {weights, {DType::i64, {5, 5}}}), 2);
  EXPECT_EQ(infer_one(prim::Slice{{{0, 2}, {2, 2, -2}, {0, 1}}}, {weights}).quantization,
            (Quantization{{3, 1}, {6, 4}, 1}));
  EXPECT_TRUE(fails_with<UnsupportedError>("dequantise",
                                           [&] { axis_after(prim::Reshape{{6, 4}}, {weights}); }));
  EXPECT_TRUE(fails_with("needs 2 of each",
                         [&] { infer_one(prim::Annotate{Quantization{{1}, {0}, 0}}, {weights}); }));
}

TEST(Verifier, RejectsBrokenGraphs) {
  Builder builder;
  const ValueId x = builder.input("x", f32({symbolic("n"), 3}));
  const ValueId soft = builder.add(prim::Softmax{1}, {x});
  builder.output("y", builder.map({soft, builder.constant(counting({3}))},
                                  [](auto operands) { return operands[0] * operands[1]; }));
  const Graph good = std::move(builder).finish();
  verify(good);

  const std::vector<std::pair<std::string, std::function<void(Graph&)>>> faults{
      {"read before it is defined",
       [](Graph& graph) { std::swap(graph.nodes[0], graph.nodes[1]); }},
      {"no value %99", [](Graph& graph) { graph.outputs[0].value = 99; }},
      {"defined twice", [&](Graph& graph) { graph.nodes[0].outputs[0] = x; }},
      {"as its producer", [&](Graph& graph) { graph.values[soft].producer = 1; }},
      {"the shape rule gives", [&](Graph& graph) { graph.values[soft].type.shape[0] = 2; }},
      {"but its type is", [](Graph& graph) { graph.values[2].constant = counting({2}); }},
      {"does not come before it",
       [](Graph& graph) {
         std::get<prim::Map>(graph.nodes[1].primitive).expr.code[2].operands[0] = 2;
       }},
      {"before that is bound",
       [&](Graph& graph) {
         graph.values[soft].type.shape = {symbolic("loose"), 3};
         graph.nodes[0].primitive = prim::Reshape{graph.type(soft).shape};
       }},
  };
  for (const auto& [message, fault] : faults) {
    Graph graph = good;
    fault(graph);
    EXPECT_TRUE(fails_with(message, [&] { verify(graph); })) << message;
  }
}

}  // namespace
}  // namespace tenon::test
