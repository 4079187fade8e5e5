#include "graph/epilogue.h"
#include "net.h"
#include "passes/passes.h"

namespace tenon::test {
namespace {

using expr::Op;

TENON_NET_SUITE(Concats);

TEST_P(Concats, NeighbouringSlicesAreJoinedAndNestingIsFlattened) {
  const ValueId x = conv(image(3), 8);
  const ValueId second = slice(x, 1, 4, 4);
  const ValueId all = concat({slice(x, 1, 0, 4), concat({second, conv(second, 4)})});
  const Graph graph = optimized({conv(all, 5)});
  ASSERT_EQ(steps(graph), "transpose conv slice conv concat conv transpose");
  EXPECT_EQ(nodes_of<prim::Concat>(graph)[0].inputs.size(), 2);
}

TEST_P(Concats, OtherSlicesAreNot) {
  const ValueId x = input({free(3), 8});
  const Graph graph = optimized({concat({slice(x, 1, 4, 2), slice(x, 1, 2, 2), slice(x, 1, 5, 1),
                                         slice(x, 1, 6, 2, -1), slice(relu(x), 1, 4, 2, -1)})});
  EXPECT_EQ(nodes_of<prim::Concat>(graph).at(0).inputs.size(), 5);
}

TENON_NET_SUITE(Upsampling);

TEST_P(Upsampling, FollowsAPointwiseConvolution) {
  const ValueId x = upsample(conv(image(3), 8), prim::Resize::Mode::linear);
  EXPECT_EQ(steps(optimized({relu(batch_norm(conv(x, 4)))})),
            "transpose conv conv resize map transpose");
}

TEST_P(Upsampling, LeavesAConcatForEachOfItsReaders) {
  const ValueId skip = conv(input({free(2), 3, 2 * free(3), 2 * free(2)}), 5);
  const ValueId both = concat({upsample(conv(image(3), 16, {.stride = 2})), skip});
  const Graph graph = optimized({silu(batch_norm(conv(both, 4))), silu(conv(both, 6))});
  EXPECT_EQ(steps(graph),
            "transpose conv transpose conv conv resize conv map transpose conv resize conv map "
            "transpose");
}

TEST_P(Upsampling, StaysWhereMovingItIsWrongOrUseless) {
  const ValueId x = conv(image(3), 16);
  const ValueId wanted = upsample(x);
  const Dims s = builder.shape(x);
  using Axis = prim::Resize::Axis;
  const prim::Resize shrink{{{}, {}, Axis{floor_divide(s[2], 2)}, {}}};
  const prim::Resize extrapolate{.axes = {{}, {}, Axis{s[2] * 3, {}, -0.5F, 1.5F}, {}},
                                 .coordinates = prim::Resize::Coordinates::crop_and_resize,
                                 .extrapolation = 3};
  const Graph graph = optimized(
      {conv(upsample(x), 4, {.pad = 1}), conv(upsample(x), 4, {.size = 3}), conv(wanted, 4), wanted,
       conv(builder.add(shrink, {x}), 4), conv(builder.add(extrapolate, {x}), 4)});
  const std::vector<Node> resizes = nodes_of<prim::Resize>(graph);
  EXPECT_EQ(resizes.size(), 5);
  for (const Node& node : resizes) EXPECT_EQ(graph.type(node.outputs[0]).shape.back(), Dim(16));
}

TEST_P(Upsampling, CopesWithSizesThatItCannotGuess) {
  const Dim height = floor_divide(free(6), free(5) - free(3));
  const ValueId x = upsample(input({1, 4, height, 2}));
  EXPECT_EQ(nodes_of<prim::Resize>(optimized({conv(x, 3)})).size(), 1);
}

TENON_NET_SUITE(PointwiseLayers);

TEST_P(PointwiseLayers, MergeWhereThatSavesMultiplications) {
  EXPECT_EQ(steps(optimized({conv(batch_norm(conv(image(6), 9)), 4)})), "transpose conv transpose");
}

TEST_P(PointwiseLayers, MergeAroundAMeanSoThatAGateFusesWithTheFirst) {
  const ValueId wide = conv(image(3), 12);
  const ValueId gate = sigmoid(conv(relu(conv(mean(wide, {2, 3}), 4)), 12));
  const Graph graph = optimized({map(Op::multiply, wide, gate)});
  ASSERT_EQ(steps(graph), "transpose reduce conv map conv map conv map transpose");
  EXPECT_EQ(graph.type(nodes_of<prim::Reduce>(graph)[0].outputs[0]).shape.back(), Dim(3));
}

TEST_P(PointwiseLayers, StayApartWhereMergingIsWrongOrUseless) {
  const ValueId x = image(8);
  const ValueId wanted = conv(x, 8);
  const ValueId greatest =
      builder.add(prim::Reduce{prim::Reduce::Kind::max, {2, 3}}, {conv(x, 12)});
  const Graph graph = optimized(
      {conv(conv(x, 2), 8), conv(wanted, 8), wanted, conv(conv(x, 8), 8, {.pad = 1}),
       conv(conv(x, 8, {.groups = 2}), 8), conv(greatest, 4), conv(mean(conv(x, 12), {1}), 4)});
  EXPECT_EQ(nodes_of<prim::Conv>(graph).size(), 12);
}

TENON_NET_SUITE(Scheduling);

TEST_P(Scheduling, EachMapFollowsItsLayerAndChainsAreUnbroken) {
  const ValueId x = conv(image(3), 4);
  const ValueId wide = relu(conv(x, 8));
  const ValueId projected = conv(relu(conv(wide, 8, {.size = 3, .pad = 1, .groups = 8})), 6);
  const ValueId shortcut = conv(x, 6);
  const ValueId other = max_pool(x);
  const Graph graph = optimized({relu(map(Op::add, projected, shortcut)), other});
  ASSERT_EQ(steps(graph),
            "transpose conv conv conv map conv map conv map transpose pool transpose");
  EXPECT_EQ(graph.nodes[7].inputs[0], graph.nodes[6].outputs[0]);
}

TEST_P(Scheduling, BindersStayAheadOfTheirSymbols) {
  const ValueId x = input({free(7)});
  const Symbol count = Symbol::fresh("count");
  const ValueId found = builder.add(prim::NonZero{count}, {relu(x)});
  const ValueId numbers = builder.add(prim::Iota{Dim(count)}, {});
  EXPECT_EQ(steps(optimized({numbers, map(Op::add, found, found)})), "map nonzero iota map");
}

TEST_P(Scheduling, BranchesAreOptimizedToo) {
  const ValueId x = input({free(3), 4});
  const Type type = builder.type(x);
  const auto branch = [&](double factor) {
    Net inner(false, 2);
    const ValueId y = inner.matmul(inner.builder.input("x", type), inner.constant({4, 4}));
    inner.builder.output("y", inner.silu(inner.map(Op::multiply, y, factor)));
    return std::make_shared<const Graph>(std::move(inner.builder).finish());
  };
  const ValueId condition = input(Tensor::from<bool>({}, {false}));
  const Graph graph =
      optimized({builder.add(prim::If{branch(2), branch(3), {type}}, {condition, x})});
  const prim::If& choice = *graph.nodes.at(0).as<prim::If>();
  EXPECT_EQ(steps(*choice.then_branch), "matmul map");
  EXPECT_EQ(steps(*choice.else_branch), "matmul map");
}

TEST(Epilogues, AreTheNextOnlyReaderOfTheSameShape) {
  Net net(false, 1);
  const auto layer = [&] { return net.matmul(net.input({1, 4}), net.constant({4, 6})); };
  const ValueId fused = net.relu(layer());
  const ValueId broadcast = net.map(Op::add, layer(), net.input({3, 6}));
  const ValueId wanted = layer();
  const Graph graph = net.optimized({fused, broadcast, net.relu(wanted), wanted});
  ASSERT_EQ(steps(graph), "matmul map matmul map matmul map");
  const Uses uses(graph);
  EXPECT_EQ(epilogue_of(graph, uses, 0), &graph.nodes[1]);
  for (int position = 1; position < 6; ++position) {
    EXPECT_EQ(epilogue_of(graph, uses, position), nullptr);
  }
}

}  // namespace
}  // namespace tenon::test
