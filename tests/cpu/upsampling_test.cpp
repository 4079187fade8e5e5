#include "cpu/layers.h"
#include "cpu/plan/planner.h"

namespace tenon::test {
namespace {

using Kernels = std::vector<std::string>;

ValueId upsample(Layers& layers, ValueId x, int64_t height, int64_t width,
                 prim::Resize::Coordinates coordinates = prim::Resize::Coordinates::half_pixel) {
  using Axis = prim::Resize::Axis;
  return layers.builder.add(
      prim::Resize{.axes = {{}, Axis{height}, Axis{width}, {}}, .coordinates = coordinates}, {x});
}

/// An image of this shape, from an input that is smaller by factors that divide 12.
ValueId random_upsampled(Layers& layers, const Shape& image) {
  const auto shrunk = [&](int64_t size) {
    return size / layers.random.pick<int64_t>({1, 2, 3, 4, 12});
  };
  const ValueId small =
      layers.sliced_input({image[0], shrunk(image[1]), shrunk(image[2]), image[3]});
  return upsample(layers, small, image[1], image[2]);
}

Shape random_image(Random& random) {
  return {random.integer(1, 2), 12 * random.integer(1, 2), 12 * random.integer(1, 3),
          random.integer(16, 21)};
}

bool resizes(const Kernels& kernels) {
  return std::ranges::contains(kernels, "resize");
}

TEST(Upsampling, IsReadInPlaceByMapsAndEpilogues) {
  for (int seed = 0; seed < trials(24); ++seed) {
    Layers layers(seed);
    const Shape image = random_image(layers.random);
    const ValueId upsampled = random_upsampled(layers, image);
    const ValueId gate = layers.input({image[0], 1, 1, image[3]});
    ValueId x = layers.conv(layers.input(image), image[3], seed % 2 == 0 ? 1 : 3);
    // A second reader keeps the map from being an epilogue.
    if (seed % 4 >= 2) layers.builder.output("layer", x);
    x = seed % 3 == 0 ? layers.add(x, upsampled)
                      : layers.builder.map({upsampled, x, gate},
                                           [](auto in) { return in[1] * in[2] - in[0]; });
    if (seed % 8 >= 4) x = layers.conv(x, 4, 1);
    EXPECT_FALSE(resizes(layers.check(x))) << "seed " << seed;
  }
}

TEST(Upsampling, IsAStageOfTheLayerThatReadsIt) {
  for (int seed = 0; seed < trials(16); ++seed) {
    Layers layers(seed);
    Shape image = random_image(layers.random);
    std::vector<ValueId> parts;
    for (int64_t i = 0; i <= seed % 3; ++i) parts.push_back(random_upsampled(layers, image));
    if (seed % 2 == 0) {
      image[3] = 16;
      parts.insert(parts.begin() + layers.random.integer(0, std::ssize(parts)),
                   layers.hard_swish(layers.input(image)));
    }
    const ValueId joined = layers.builder.add(prim::Concat{3}, parts);
    const Kernels kernels = layers.check(layers.conv(joined, 9, 3, layers.random.integer(1, 2)));
    EXPECT_FALSE(resizes(kernels)) << "seed " << seed;
  }
}

TEST(Upsampling, IsStoredIfPixelsRepeatUnevenlyOrHaveTwoReaders) {
  const auto is_stored = [](int64_t height, prim::Resize::Coordinates coordinates, bool shared) {
    Layers layers(1);
    const ValueId x = upsample(layers, layers.input({1, 4, 4, 16}), height, 8, coordinates);
    if (shared) layers.builder.output("upsampled", x);
    return resizes(layers.check(layers.conv(x, 4, 3)));
  };
  using enum prim::Resize::Coordinates;
  EXPECT_FALSE(is_stored(16, half_pixel, false));
  EXPECT_TRUE(is_stored(16, half_pixel, true));
  EXPECT_TRUE(is_stored(10, half_pixel, false));
  EXPECT_TRUE(is_stored(16, align_corners, false));
}

TEST(Upsampling, AMapOfTwoReadsOneInPlace) {
  Layers layers(2);
  const ValueId halves = upsample(layers, layers.input({1, 6, 6, 16}), 12, 12);
  const ValueId thirds = upsample(layers, layers.input({1, 4, 4, 16}), 12, 12);
  const ValueId x = layers.conv(layers.input({1, 12, 12, 3}), 16, 1);
  EXPECT_EQ(layers.check(layers.builder.map({halves, thirds, x},
                                            [](auto in) { return in[0] * in[1] + in[2]; })),
            (Kernels{"resize", "conv1x1"}));
}

TEST(Upsampling, ALargeImageIsNeverWholeEvenIfItsRowsOverflowTheCache) {
  Layers layers(3);
  const ValueId large = upsample(layers, layers.input({1, 100, 100, 128}), 400, 400);
  const Graph graph = layers.finish(layers.conv(large, 16, 3));
  PackCache packs;
  cpu::Machine machine = cpu::Machine::detect(2);
  machine.l2_bytes = 512 << 10;
  auto [buffers, steps] = cpu::Planner::plan(graph, machine, packs);
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(cpu::lay_out_arena(buffers, steps), 0);
  EXPECT_LT(steps[0].scratch_bytes, 12 * 400 * 128 * 4);
}

}  // namespace
}  // namespace tenon::test
