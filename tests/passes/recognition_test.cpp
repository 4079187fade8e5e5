#include "net.h"

namespace tenon::test {
namespace {

using expr::Op;
using expr::Traced;

TENON_NET_SUITE(LayerNorms);

ValueId spread(Net& net, ValueId squares, int axis) {
  return net.map(Op::add, net.mean(squares, {axis}), 1e-5);
}

ValueId root(Net& net, ValueId x) {
  return net.map(x, [](const Traced& v) { return sqrt(v); });
}

TEST_P(LayerNorms, AsExportersSpellThem) {
  const ValueId x = input({free(3), free(5), 8});
  const ValueId centered = map(Op::subtract, x, mean(x, {2}));
  const ValueId y =
      map(Op::divide, centered, root(*this, spread(*this, map(Op::pow, centered, 2.0), 2)));
  const Graph graph = optimized({map(Op::add, map(Op::multiply, y, constant({8})), constant({8}))});
  ASSERT_EQ(steps(graph), "normalize map");
  EXPECT_EQ(graph.nodes[0].as<prim::Normalize>()->epsilon, 1e-5F);
}

TEST_P(LayerNorms, WithAReciprocalOverTheChannelsOfAnImage) {
  const ValueId x = conv(image(3), 8);
  const ValueId centered = map(Op::subtract, x, mean(x, {1}));
  const ValueId deviation = root(*this, spread(*this, map(Op::multiply, centered, centered), 1));
  const ValueId reciprocal = map(deviation, [](const Traced& v) { return 1 / v; });
  EXPECT_EQ(steps(optimized({map(Op::multiply, reciprocal, centered)})),
            "transpose conv normalize transpose");
}

TEST_P(LayerNorms, NotLookalikes) {
  const Dims shape{free(5), 8};
  const ValueId x = input(shape);
  const auto norm = [&](ValueId averaged, double power, int variance_axis) {
    const ValueId centered = map(Op::subtract, x, mean(averaged, {1}));
    const ValueId squares = map(Op::pow, centered, power);
    return map(Op::divide, centered, root(*this, spread(*this, squares, variance_axis)));
  };
  const Graph graph = optimized({norm(input(shape), 2, 1), norm(x, 4, 1), norm(x, 2, 0)});
  EXPECT_TRUE(nodes_of<prim::Normalize>(graph).empty());
}

TENON_NET_SUITE(Softmaxes);

TEST_P(Softmaxes, SpelledOutButNotOverTwoDifferentAxes) {
  using Kind = prim::Reduce::Kind;
  const ValueId x = input({free(3), 5});
  const ValueId shifted = map(Op::subtract, x, builder.add(prim::Reduce{Kind::max, {1}}, {x}));
  const auto apply = [&](Op op, ValueId value) {
    return builder.map({value}, [&](auto operands) { return expr::Traced::apply(op, operands); });
  };
  const ValueId powers = apply(Op::exp, shifted);
  const auto sum = [&](int axis) { return builder.add(prim::Reduce{Kind::sum, {axis}}, {powers}); };
  const Graph graph = optimized({map(Op::divide, powers, sum(1)), map(Op::divide, powers, sum(0)),
                                 map(Op::subtract, shifted, apply(Op::log, sum(1)))});
  EXPECT_EQ(nodes_of<prim::Softmax>(graph).size(), 2);
}

TENON_NET_SUITE(Attentions);

TEST_P(Attentions, WithHeadsScalesAndAMask) {
  const Dim batch = free(2);
  const Dim tokens = free(5);
  const ValueId x = input({batch, tokens, 12});
  const auto heads = [&](const passes::Order& order) {
    return transpose(reshape(matmul(x, constant({12, 12})), {batch, tokens, 3, 4}), order);
  };
  const ValueId q = map(Op::multiply, heads({0, 2, 1, 3}), 0.5);
  const ValueId k = map(Op::multiply, heads({0, 2, 3, 1}), 0.25);
  const ValueId scores =
      map(Op::add, input({batch, 1, 1, tokens}), map(Op::divide, matmul(q, k), 2.0));
  const Graph graph = optimized({matmul(softmax(scores, 3), heads({0, 2, 1, 3}))});
  ASSERT_EQ(steps(graph), "matmul transpose matmul transpose matmul transpose attention");
  EXPECT_EQ(graph.nodes.back().as<prim::Attention>()->scale, 0.0625F);
  EXPECT_EQ(graph.nodes.back().inputs.size(), 4);
}

TEST_P(Attentions, OverThePixelsOfAnImageKeepChannelsInnermost) {
  const ValueId x = conv(image(3), 16);
  const Dims s = builder.shape(x);
  const ValueId all = reshape(x, {s[0], 2, 8, s[2] * s[3]});
  const ValueId q = map(Op::multiply, slice(all, 2, 0, 2), 0.5);
  const ValueId scores = matmul(transpose(q, {0, 1, 3, 2}), slice(all, 2, 2, 2));
  const ValueId weights = transpose(softmax(map(Op::multiply, scores, 0.7), 3), {0, 1, 3, 2});
  const ValueId y = reshape(matmul(slice(all, 2, 4, 4), weights), {s[0], 8, s[2], s[3]});
  const Graph graph = optimized({conv(y, 4)});
  ASSERT_EQ(steps(graph),
            "transpose conv slice transpose slice transpose slice transpose attention transpose "
            "conv transpose");
  const std::vector<Node> transposes = nodes_of<prim::Transpose>(graph);
  for (const Node& node : std::span(transposes).subspan(1, 4)) {
    EXPECT_EQ(node.as<prim::Transpose>()->order.back(), 3);
  }
}

TEST_P(Attentions, WithARowOfScoresPerKey) {
  const Dim keys = free(5);
  const ValueId scores = map(Op::add, matmul(input({keys, 4}), input({4, 3})), input({keys, 3}));
  const Graph graph = optimized({matmul(input({6, keys}), softmax(scores, 0))});
  EXPECT_EQ(nodes_of<prim::Attention>(graph).size(), 1);
}

ValueId without_nans(Net& net, ValueId x, double replacement = 0) {
  const ValueId is_nan = net.map(x, [](const Traced& v) { return !(v == Traced(v)); });
  return net.builder.map({is_nan, x}, [=](auto v) { return where(v[0], replacement, v[1]); });
}

TEST_P(Attentions, WithAGuardForQueriesThatSeeNoKey) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  // One query sees all keys, one none, and one has a score that is infinite.
  const ValueId mask =
      input(Tensor::from<float>({3, 2}, {0, 0, -kInfinity, -kInfinity, 0, kInfinity}));
  const ValueId values =
      input(Tensor::from<float>({2, 4}, {1, 2, kInfinity, 3e38, 3, NAN, 4, 3e38}));
  const ValueId scores = map(Op::add, matmul(input({3, 4}), input({4, 2})), mask);
  const Graph graph = optimized({matmul(without_nans(*this, softmax(scores, 1)), values)});
  EXPECT_EQ(nodes_of<prim::Attention>(graph).size(), 1);
  EXPECT_TRUE(nodes_of<prim::Softmax>(graph).empty());
}

TEST_P(Attentions, NotLookalikes) {
  const Dim tokens = free(5);
  const auto scores = [&] { return matmul(input({tokens, 4}), input({4, tokens})); };
  const auto attend = [&](ValueId weights) { return matmul(weights, input({tokens, 3})); };
  const ValueId wanted = softmax(scores(), 1);
  const ValueId scaled_mask = map(Op::multiply, map(Op::add, scores(), input({1, tokens})), 2.0);
  const Graph graph = optimized(
      {attend(softmax(scores(), 0)), attend(wanted), wanted,
       attend(builder.add(prim::Softmax{1, true}, {scores()})), attend(softmax(scaled_mask, 1)),
       attend(without_nans(*this, wanted)), attend(without_nans(*this, softmax(scores(), 1), 1))});
  EXPECT_TRUE(nodes_of<prim::Attention>(graph).empty());
}

}  // namespace
}  // namespace tenon::test
