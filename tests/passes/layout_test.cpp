#include "net.h"

namespace tenon::test {
namespace {

using expr::Op;

TENON_NET_SUITE(Layouts);

TEST_P(Layouts, TransposesRemainOnlyAtThePorts) {
  const ValueId x = conv(image(3), 8, {.size = 3, .pad = 1});
  const ValueId joined = concat({max_pool(x), softmax(slice(x, 1, 2, 4), 1)});
  const ValueId padded = pad(upsample(joined), {0, 1, 2, 0}, {0, 0, 0, 3}, 1);
  const ValueId normal = builder.add(prim::Normalize{{2, 3}, 1e-5F}, {padded});
  EXPECT_EQ(steps(optimized({conv(normal, 4)})),
            "transpose conv pool slice softmax concat resize pad normalize conv transpose");
}

TEST_P(Layouts, ChannelsLastWinsAConflict) {
  const ValueId x = image(4);
  const Graph graph = optimized({conv(map(Op::add, x, conv(x, 4)), 5)});
  EXPECT_EQ(steps(graph), "transpose conv map conv transpose");
}

TEST_P(Layouts, AGateAdaptsToItsImage) {
  const ValueId x = conv(image(3), 8);
  const Dim batch = builder.shape(x)[0];
  const ValueId gate = sigmoid(matmul(reshape(mean(x, {2, 3}), {batch, 8}), constant({8, 8})));
  const ValueId y = map(Op::multiply, reshape(gate, {batch, 8, 1, 1}), x);
  EXPECT_EQ(steps(optimized({conv(y, 4)})), "transpose conv reduce matmul map map conv transpose");
}

TEST_P(Layouts, PatchEmbeddingNeedsNoCopy) {
  const ValueId x = conv(image(3), 8, {.size = 2, .stride = 2});
  const Dims s = builder.shape(x);
  const ValueId tokens = transpose(reshape(x, {s[0], 8, s[2] * s[3]}), {0, 2, 1});
  EXPECT_EQ(steps(optimized({matmul(tokens, constant({8, 5}))})), "transpose conv matmul");
}

TEST_P(Layouts, FlatteningAnImageRestoresItsOrder) {
  const ValueId x = conv(image(3), 8);
  const Dims s = builder.shape(x);
  EXPECT_EQ(steps(optimized({reshape(x, {s[0], 8 * s[2] * s[3]})})), "transpose conv transpose");
}

TEST_P(Layouts, DetectorHeadsAreTransposedOnce) {
  const ValueId x = conv(image(3), 8);
  std::vector<ValueId> levels;
  for (const int64_t stride : {1, 2}) {
    const ValueId head = conv(x, 12, {.stride = stride});
    const Dims s = builder.shape(head);
    levels.push_back(reshape(head, {s[0], 12, s[2] * s[3]}));
  }
  EXPECT_EQ(steps(optimized({sigmoid(slice(concat(levels, 2), 1, 4, 8))})),
            "transpose conv conv conv concat slice map transpose");
}

TEST_P(Layouts, ANarrowingPointwiseConvolutionTakesPixelsInAnyOrder) {
  const ValueId x = conv(image(3), 32);
  const Dims s = builder.shape(x);
  const ValueId bins = transpose(reshape(x, {s[0], 4, 8, s[2] * s[3]}), {0, 2, 1, 3});
  EXPECT_EQ(steps(optimized({conv(softmax(bins, 1), 1)})), "transpose conv softmax conv transpose");
}

TEST_P(Layouts, ArithmeticOnNarrowSlicesRunsAlongPixels) {
  const ValueId corners = conv(image(3), 4);
  const ValueId sizes = map(Op::subtract, slice(corners, 1, 2, 2), slice(corners, 1, 0, 2));
  EXPECT_EQ(steps(optimized({sizes})), "transpose conv transpose slice slice map");
}

TEST_P(Layouts, AChannelShuffleIsOneCopyOfChannels) {
  const ValueId x = conv(image(3), 6);
  const Dims s = builder.shape(x);
  const ValueId shuffled = transpose(reshape(x, {s[0], 2, 3, s[2], s[3]}), {0, 2, 1, 3, 4});
  const Graph graph = optimized({conv(reshape(shuffled, s), 4, {.size = 3})});
  ASSERT_EQ(steps(graph), "transpose conv transpose conv transpose");
  EXPECT_EQ(nodes_of<prim::Transpose>(graph)[1].as<prim::Transpose>()->order,
            (passes::Order{0, 1, 2, 4, 3}));
}

TEST_P(Layouts, GathersChannelsInPlace) {
  const ValueId indices = builder.constant(Tensor::from<int64_t>({3}, {4, 0, -1}));
  const ValueId x = builder.add(prim::Gather{.axis = 1}, {conv(image(3), 6), indices});
  EXPECT_EQ(steps(optimized({conv(x, 4)})), "transpose conv gather conv transpose");
}

TEST_P(Layouts, EvenlySpacedGathersAreSlices) {
  const ValueId x = conv(image(3), 6);
  const auto gather = [&](const Shape& shape, const Shape& indices) {
    return builder.add(prim::Gather{.axis = 1},
                       {x, builder.constant(Tensor::from(shape, indices))});
  };
  const Graph graph = optimized({gather({}, {-2}), gather({3}, {-1, 3, 1}), gather({2}, {1, 1})});
  EXPECT_EQ(nodes_of<prim::Slice>(graph).size(), 2);
  EXPECT_EQ(nodes_of<prim::Gather>(graph).size(), 1);
}

TEST_P(Layouts, AnOutputIsRestoredBeforeItIsUpsampled) {
  EXPECT_EQ(steps(optimized({upsample(conv(image(3), 5))})), "transpose conv transpose resize");
}

TEST_P(Layouts, SoIsOneThatOnlyPassesThroughAnActivation) {
  EXPECT_EQ(steps(optimized({sigmoid(upsample(conv(image(3), 5)))})),
            "transpose conv transpose resize map");
}

TEST_P(Layouts, PortsMayBeRepeatedAndPassedThrough) {
  const ValueId x = image(3);
  const ValueId y = conv(x, 5);
  EXPECT_EQ(steps(optimized({x, y, y, constant({2})})), "transpose conv transpose");
}

TEST_P(Layouts, QuantizationFollowsItsAxis) {
  const ValueId x = transpose(input(random.tensor({2, 1, 3}, DType::i8)), {1, 2, 0});
  const Quantization quantization{{0.5F, 2, 3}, {0, 1, 2}, 1};
  const ValueId y = transpose(builder.add(prim::Annotate{quantization}, {x}), {1, 0, 2});
  const Type type = builder.type(y);
  const Graph graph = optimized({y});
  EXPECT_EQ(graph.type(graph.outputs[0].value), type);
}

}  // namespace
}  // namespace tenon::test
