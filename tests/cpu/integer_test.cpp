#include "cpu/integer_layers.h"

namespace tenon::test {
namespace {

TEST(Integers, SumsAreExact) {
  for (int seed = 0; seed < trials(60); ++seed) {
    IntegerLayers layers(seed);
    Random& random = layers.random;
    const int64_t groups = random.pick<int64_t>({1, 1, 3});
    const Shape image{random.integer(1, 2), random.integer(1, 12), random.integer(1, 14),
                      groups * random.integer(1, 40 / groups)};
    const prim::Conv conv{{layers.random_window(image[1]), layers.random_window(image[2])}, groups};
    const ValueId y = layers.sums(layers.input(image, layers.any_type()),
                                  groups * random.integer(2, 100 / groups), conv);
    const std::vector<std::string> kernels = layers.check(seed % 3 == 0   ? y
                                                          : seed % 3 == 1 ? layers.to_floats(y)
                                                                          : layers.requantized(y),
                                                          0);
    EXPECT_TRUE(std::ranges::all_of(kernels, [](const std::string& kernel) {
      return kernel.ends_with("-int8");
    })) << seed;
  }
}

TEST(Integers, AnImageIsReadFromItsPlanes) {
  for (int seed = 0; seed < 8; ++seed) {
    IntegerLayers layers(seed);
    const Shape planes{2, seed < 6 ? 3 : 2, 5, layers.random.integer(3, 60)};
    const ValueId x = layers.builder.add(prim::Transpose{{0, 2, 3, 1}},
                                         {layers.input(planes, layers.any_type())});
    EXPECT_EQ(layers.check(layers.sums(x, 16, three_by_three()), 0),
              std::vector<std::string>{"conv3x3-int8"});
  }
}

TEST(Integers, WinogradIsExact) {
  std::vector<std::string> kernels;
  for (int seed = 0; seed < 10; ++seed) {
    IntegerLayers layers(seed);
    Random& random = layers.random;
    const Shape image{1, random.integer(7, 12), seed == 0 ? 201 : random.integer(7, 20),
                      random.integer(33, 50)};
    const ValueId y = layers.sums(layers.input(image, layers.any_type()),
                                  seed == 0 ? 16 : random.integer(17, 90), three_by_three());
    std::ranges::copy(layers.check(layers.to_floats(y), 0), std::back_inserter(kernels));
  }
  EXPECT_TRUE(any_contains(kernels, "winograd"));
}

TEST(Integers, TheLargestSumsDoNotOverflowWinogradsTransform) {
  for (const int64_t depth : {112, 128}) {
    IntegerLayers layers(0);
    const Tensor weights(DType::i8, {16, depth, 3, 3});
    std::ranges::fill(weights.values<int8_t>(), -128);
    const ValueId x = layers.input({1, 16, 16, depth}, DType::u8);
    const Graph graph = layers.finish(layers.to_floats(
        layers.builder.add(three_by_three(), {x, layers.builder.constant(weights)})));
    const std::vector<Tensor> inputs = random_inputs(graph, layers.random);
    std::ranges::fill(inputs[0].values<uint8_t>(), 255);
    EXPECT_TRUE(any_contains(expect_matches_reference(graph, inputs, 0), "-int8"));
  }
}

TEST(Integers, BytesPassThroughChains) {
  std::vector<std::string> kernels;
  for (int seed = 0; seed < 12; ++seed) {
    IntegerLayers layers(seed);
    Random& random = layers.random;
    const int64_t wide = random.integer(5, 70);
    ValueId x = layers.input({random.integer(1, 2), random.integer(12, 24), random.integer(12, 24),
                              random.integer(1, 9)});
    x = layers.requantized(layers.builder.map({x}, [](auto in) { return in[0] * 0x1p15; }));
    x = layers.requantized(layers.sums(x, wide, {{{}, {}}}));
    x = layers.requantized(layers.sums(x, wide, three_by_three(wide)));
    x = layers.builder.add(prim::Pool{.kind = prim::Pool::Kind::max,
                                      .windows = {{3, 2, 1, 1, 1}, {2, 2, 2, 1, 0}},
                                      .overhang = {0, 0}},
                           {x});
    x = layers.requantized(layers.sums(x, 24, three_by_three()));
    std::ranges::copy(layers.check(x, 0), std::back_inserter(kernels));
  }
  EXPECT_TRUE(any_contains(kernels, "map+depthwise3x3+map"));
  EXPECT_TRUE(any_contains(kernels, "maxpool3x2-int8"));
  EXPECT_FALSE(any_contains(kernels, "reference"));
}

}  // namespace
}  // namespace tenon::test
