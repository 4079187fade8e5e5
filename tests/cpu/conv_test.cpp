#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "cpu/kernels/dot.h"
#include "cpu/layers.h"

namespace tenon::test {
namespace {

Shape random_image(Random& random, int64_t channels) {
  return {random.integer(1, 2), random.integer(1, 14), random.integer(1, 22), channels};
}

prim::Conv random_conv(Layers& layers, const Shape& image, int64_t groups) {
  return {{layers.random_window(image[1]), layers.random_window(image[2])}, groups};
}

std::string kernel_name(std::string_view kind, const std::vector<prim::Window>& windows) {
  return fmt::format("{}{}x{}", kind, windows[0].size, windows[1].size);
}

TEST(Conv, DenseAndGrouped) {
  for (int seed = 0; seed < trials(120); ++seed) {
    Layers layers(seed);
    const auto groups = layers.random.pick<int64_t>({1, 1, 2, 3});
    const Shape image = random_image(layers.random, groups * layers.random.integer(1, 7));
    const ValueId x = layers.random.chance() ? layers.input(image) : layers.sliced_input(image);
    const prim::Conv conv = random_conv(layers, image, groups);
    const ValueId y = layers.conv(x, groups * layers.random.integer(2, 90 / groups), conv);
    const auto kernels = layers.check(layers.random_epilogue(y));
    EXPECT_TRUE(ran(kernels, kernel_name("conv", conv.windows)) ||
                ran(kernels, kernel_name("grouped", conv.windows)));
  }
}

TEST(Conv, DeepEnoughToBeCutIntoChunks) {
  for (int seed = 0; seed < 8; ++seed) {
    Layers layers(seed);
    const int64_t size = seed % 2 == 0 ? 1 : 3;
    const ValueId x = layers.input({1, 7, 9, layers.random.integer(1100, 1300) / size / size});
    const ValueId y = layers.conv(x, layers.random.integer(17, 40), size, 2);
    EXPECT_TRUE(any_contains(layers.check(layers.random_epilogue(y)), "conv"));
  }
}

TEST(Conv, ABatchOfSmallImagesIsOneProduct) {
  Layers layers(0);
  const ValueId y = layers.conv(layers.sliced_input({5, 2, 3, 19}), 27, 1);
  EXPECT_TRUE(ran(layers.check(layers.hard_swish(y)), "matmul"));
}

TEST(Conv, ReadsPlanarImagesWithoutACopy) {
  for (int seed = 0; seed < trials(30); ++seed) {
    Layers layers(seed);
    const Shape image{2, layers.random.integer(2, 14), layers.random.integer(2, 22),
                      layers.random.integer(2, 4)};
    const ValueId x = layers.builder.add(prim::Transpose{{0, 2, 3, 1}},
                                         {layers.input({image[0], image[3], image[1], image[2]})});
    prim::Conv conv{{{}, {}}};
    if (seed > 0) conv = random_conv(layers, image, 1);
    EXPECT_EQ(layers.check(layers.conv(x, 16, conv)),
              std::vector{kernel_name("conv", conv.windows)});
  }
}

TEST(Conv, Depthwise) {
  for (int seed = 0; seed < trials(120); ++seed) {
    Layers layers(seed);
    const int64_t channels = layers.random.integer(1, 150);
    const Shape image = random_image(layers.random, channels);
    const ValueId x = layers.random.chance() ? layers.input(image) : layers.sliced_input(image);
    const prim::Conv conv = random_conv(layers, image, channels);
    const ValueId y = layers.random_epilogue(layers.conv(x, channels, conv));
    EXPECT_TRUE(ran(layers.check(y), kernel_name("depthwise", conv.windows)));
  }
}

TEST(Conv, GroupsWithinAVector) {
  for (int seed = 0; seed < trials(60); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const auto group = random.pick<int64_t>({2, 4, 4, 8, 16});
    const int64_t groups = random.integer(2, 9);
    const Shape image = random_image(random, group * groups);
    const ValueId x = random.chance() ? layers.input(image) : layers.sliced_input(image);
    const prim::Window along{3, random.integer(1, 2), 1, random.integer(1, 2),
                             random.integer(1, 2)};
    const prim::Conv conv{{layers.random_window(image[1]), along}, groups};
    const auto kernels = layers.check(layers.random_epilogue(layers.conv(x, image[3], conv)));
    // Every instruction set has four lanes.
    if (group <= 4) {
      EXPECT_TRUE(ran(kernels, kernel_name("grouped", conv.windows)));
    }
  }
}

TEST(Conv, Winograd) {
  std::vector<std::string> kernels;
  for (int seed = 0; seed < 30; ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const int64_t side = random.pick<int64_t>({4, 6, 12, 24});
    const Shape image{random.integer(1, side < 12 ? 7 : 2), side + random.integer(-1, 1),
                      side + random.integer(-1, 1), random.integer(20, 50)};
    const auto window = [&] {
      return prim::Window{3, 1, 1, random.integer(0, 2), random.integer(0, 2)};
    };
    const ValueId x = random.chance() ? layers.input(image) : layers.sliced_input(image);
    const ValueId y = layers.conv(x, random.integer(17, 42), {{window(), window()}});
    std::ranges::copy(layers.check(layers.random_epilogue(y)), std::back_inserter(kernels));
  }
  for (const char* kernel : {"winograd2", "winograd4"}) EXPECT_TRUE(ran(kernels, kernel));
}

/// With four lanes, the cost model prefers direct convolution for the strided layers below.
bool has_wide_vectors() {
  return cpu::dot_kernels().lanes >= 8;
}

TEST(Conv, StridedWinograd) {
  if (!has_wide_vectors()) GTEST_SKIP() << "the planner would not choose it on this CPU";
  std::vector<std::string> kernels;
  for (int seed = 0; seed < 12; ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const auto window = [&] {
      return prim::Window{3, 2, 1, random.integer(0, 2), random.integer(0, 1)};
    };
    const ValueId x = layers.sliced_input(
        {2, random.integer(21, 24), random.integer(29, 32), random.integer(60, 70)});
    const ValueId y = layers.conv(x, random.integer(60, 70), {{window(), window()}});
    std::ranges::copy(layers.check(layers.random_epilogue(y)), std::back_inserter(kernels));
  }
  EXPECT_TRUE(ran(kernels, "winograd4-strided"));
}

TEST(Conv, WinogradKeepsAnOutlierToItsOwnWindows) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (int seed = 0; seed < trials(45); ++seed) {
    Layers layers(seed);
    const bool strided = seed % 4 == 0 && has_wide_vectors();
    const Shape image =
        strided ? Shape{1, 31, 23, 61} : Shape{2, layers.random.pick<int64_t>({6, 11, 16}), 15, 19};
    const ValueId x = layers.input(image);
    const ValueId sums = layers.conv(x, image[3] + 2, 3, strided ? 2 : 1);
    const ValueId y = layers.add(sums, layers.input(layers.shape(sums)));
    // The clamp hides the outlier's own windows, so that the others are compared at their size.
    const Graph graph =
        layers.finish(layers.builder.map({y}, [](auto in) { return clamp(in[0], -4, 4); }));
    const std::vector<Tensor> inputs = random_inputs(graph, layers.random);
    inputs[0].values<float>()[layers.random.integer(0, inputs[0].size() - 1)] =
        std::array{1e8F, -kInfinity, std::nanf("")}[seed % 3];
    EXPECT_TRUE(any_contains(expect_matches_reference(graph, inputs), "winograd"));
  }
}

TEST(Conv, Transposed) {
  for (int seed = 0; seed < trials(80); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const int64_t groups = random.integer(1, 2);
    const auto window = [&] {
      return prim::Window{random.integer(1, 4), random.integer(1, 3), random.integer(1, 2),
                          random.integer(-2, 2), random.integer(-2, 2)};
    };
    const ValueId x = layers.input({random.integer(1, 2), random.integer(5, 12),
                                    random.integer(5, 12), groups * random.integer(1, 9)});
    const ValueId y =
        layers.conv(x, groups * random.integer(1, 12), {{window(), window()}, groups, true});
    EXPECT_TRUE(any_contains(layers.check(layers.random_epilogue(y)), "spread"));
  }
}

TEST(MatMul, ConstantWeights) {
  for (int seed = 0; seed < trials(60); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const int64_t depth = random.pick<int64_t>({1, 2, 7, 64, 601});
    const int64_t columns = random.integer(1, 100);
    const Shape shape{random.integer(1, 3), random.integer(1, 50), depth};
    const ValueId x = random.chance() ? layers.input(shape) : layers.sliced_input(shape);
    const ValueId bias = seed % 4 == 0 ? layers.input({columns}) : layers.weights({columns}, 1);
    const ValueId y =
        layers.builder.add(prim::MatMul{}, {x, layers.weights({depth, columns}, depth), bias});
    EXPECT_TRUE(ran(layers.check(layers.random_epilogue(y)), "matmul"));
  }
}

TEST(Pool, MaximumAndAverage) {
  for (int seed = 0; seed < trials(100); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const Shape image{random.integer(1, 2), random.integer(7, 14), random.integer(7, 22),
                      random.integer(1, 70)};
    const bool maximum = random.chance();
    prim::Pool pool{.kind = maximum ? prim::Pool::Kind::max : prim::Pool::Kind::average,
                    .count_padding = random.chance()};
    for (const int axis : {1, 2}) {
      prim::Window window = layers.random_window(image[axis]);
      const int64_t overhang = random.integer(0, window.pad_after.value());
      window.pad_after = window.pad_after - overhang;
      pool.windows.push_back(window);
      pool.overhang.emplace_back(overhang);
    }
    const ValueId y =
        layers.random_epilogue(layers.builder.add(pool, {layers.sliced_input(image)}));
    EXPECT_TRUE(
        ran(layers.check(y), kernel_name(maximum ? "maxpool" : "averagepool", pool.windows)));
  }
}

}  // namespace
}  // namespace tenon::test
