#include "net.h"

namespace tenon::test {
namespace {

using expr::Op;

TENON_NET_SUITE(Folding);

TEST_P(Folding, NormsAndScalesAfterAConvolution) {
  ValueId x = image(4);
  for (const ConvOptions& options : {ConvOptions{.size = 3, .pad = 1},
                                     {.size = 3, .groups = 2},
                                     {.size = 2, .stride = 2, .groups = 2, .transposed = true}}) {
    x = map(Op::subtract, map(Op::divide, batch_norm(conv(x, 6, options)), 3.0), 1.0);
  }
  EXPECT_EQ(steps(optimized({x})), "transpose conv conv conv transpose");
}

TEST_P(Folding, AnAddBecomesABiasAndLeavesTheWeightsAlone) {
  const Tensor weights = random.tensor({4, 6});
  const ValueId product = matmul(input({2, free(5), 4}), builder.constant(weights));
  const Graph graph = optimized({map(Op::add, constant({6}), product)});
  ASSERT_EQ(steps(graph), "matmul");
  EXPECT_EQ(graph.constant(graph.nodes[0].inputs[1])->data(), weights.data());
}

TEST_P(Folding, KeepsOriginsWithTheLayerFirst) {
  ValueId x = image(4);
  builder.set_origins({{"c", "Conv"}});
  x = conv(x, 6);
  builder.set_origins({{"n", "BatchNormalization"}});
  EXPECT_EQ(nodes_of<prim::Conv>(optimized({batch_norm(x)})).at(0).origins,
            (std::vector<Origin>{{"c", "Conv"}, {"n", "BatchNormalization"}}));
}

TEST_P(Folding, TwoNormsOnSharedWeights) {
  const ValueId x = image(4);
  const std::vector weights{constant({6, 4, 1, 1}), constant({6})};
  const Graph graph = optimized({batch_norm(conv_with(x, weights)),
                                 batch_norm(conv_with(x, weights)), conv_with(x, weights)});
  EXPECT_TRUE(nodes_of<prim::Map>(graph).empty());
}

TEST_P(Folding, NotPastAResidual) {
  const ValueId x = image(6);
  EXPECT_EQ(steps(optimized({batch_norm(map(Op::add, conv(x, 6), x))})),
            "transpose conv map transpose");
}

TEST_P(Folding, NotIntoALayerWhoseResultIsAnOutput) {
  const ValueId c = conv(image(4), 6);
  EXPECT_EQ(nodes_of<prim::Map>(optimized({c, batch_norm(c)})).size(), 1);
}

TEST_P(Folding, NotConstantsThatVaryByRowOrAddChannels) {
  const ValueId x = input({6, 4});
  const ValueId by_row = map(Op::multiply, matmul(x, constant({4, 6})), constant({6, 1}));
  const ValueId widened = map(Op::multiply, matmul(x, constant({4, 1})), constant({6}));
  const ValueId widened_input = map(Op::multiply, input({6, 1}), constant({4}));
  EXPECT_EQ(steps(optimized({by_row, widened, matmul(widened_input, constant({4, 3}))})),
            "matmul map matmul map map matmul");
}

TEST_P(Folding, AScaleAndShiftBeforeAnUnpaddedLayer) {
  const ValueId x = batch_norm(relu(conv(image(3), 6)));
  const ValueId y =
      map(Op::add, map(Op::multiply, relu(conv(x, 4, {.size = 3, .groups = 2})), 3.0), 2.0);
  const Graph graph = optimized({matmul(transpose(y, {0, 2, 3, 1}), constant({4, 5}))});
  ASSERT_EQ(steps(graph), "transpose conv map conv map matmul");
  for (const Node& node : nodes_of<prim::Map>(graph)) EXPECT_EQ(operations(node), "max");
}

TEST_P(Folding, AScaleBeforeAPaddedConvolution) {
  EXPECT_EQ(steps(optimized({conv(map(Op::divide, image(3), 255.0), 4, {.size = 3, .pad = 1})})),
            "transpose conv transpose");
}

TEST_P(Folding, NoShiftBeforeAPaddedOrTransposedConvolution) {
  const ValueId padded = conv(map(Op::add, image(3), 5.0), 4, {.size = 3, .pad = 1});
  const ValueId spread = conv(map(Op::add, image(3), 5.0), 4, {.size = 3, .transposed = true});
  EXPECT_EQ(nodes_of<prim::Map>(optimized({padded, spread})).size(), 2);
}

TEST_P(Folding, NoZeroPointIntoABias) {
  const ValueId x = map(image(3), [](const expr::Traced& value) {
    return (cast(cast(round(value) + 128, DType::u8), DType::f32) - 128) * 0.02;
  });
  const std::vector layers =
      nodes_of<prim::Conv>(optimized({conv_with(x, {constant({4, 3, 1, 1})})}));
  EXPECT_EQ(layers.at(0).inputs.size(), 2);
}

TEST_P(Folding, ZeroPadding) {
  ValueId x = conv(pad(image(3), {0, 0, 1, 0}, {0, 0, 2, 1}), 4, {.size = 3, .pad = 1});
  x = conv(pad(x, {0, 0, 0, 1}, {0, 0, 1, 0}), 4, {.size = 3, .stride = 2});
  EXPECT_EQ(steps(optimized({x})), "transpose conv conv transpose");
}

TEST_P(Folding, NoOtherPadding) {
  const ValueId x = image(3);
  const Dims pixels{0, 0, 1, 1};
  const Graph graph =
      optimized({conv(pad(x, pixels, pixels, 1), 4), conv(pad(x, {0, 1, 0, 0}, pixels), 4),
                 conv(pad(x, pixels, pixels), 4, {.size = 2, .transposed = true}),
                 max_pool(pad(x, pixels, pixels))});
  EXPECT_EQ(nodes_of<prim::Pad>(graph).size(), 4);
}

TEST_P(Folding, AShiftStaysOutOfPaddingThatWasFolded) {
  const ValueId x = pad(map(Op::add, image(3), 5.0), {0, 0, 1, 1}, {0, 0, 1, 1});
  EXPECT_EQ(steps(optimized({conv(x, 4, {.size = 3})})), "map transpose conv transpose");
}

}  // namespace
}  // namespace tenon::test
