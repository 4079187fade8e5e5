#include "cpu/plan/chain.h"
#include "cpu/layers.h"
#include "cpu/plan/planner.h"
#include "cpu/plan/stages/stages.h"

namespace tenon::test {
namespace {

ValueId inverted_residual(Layers& layers, const Shape& image) {
  const int64_t wide = 6 * image[3];
  const ValueId x = layers.input(image);
  const ValueId expanded = layers.hard_swish(layers.conv(x, wide, 1));
  const ValueId filtered = layers.hard_swish(layers.conv(expanded, wide, 3, 1, wide));
  return layers.add(layers.conv(filtered, image[3], 1), x);
}

cpu::Planner::Result plan(const Graph& graph, int threads) {
  PackCache packs;
  return cpu::Planner::plan(graph, cpu::Machine::detect(threads), packs);
}

TEST(Chain, ExpandDepthwiseProjectIsOneStep) {
  Layers layers(1);
  EXPECT_EQ(layers.check(inverted_residual(layers, {1, 97, 45, 8})),
            std::vector<std::string>{"conv1x1+depthwise3x3+conv1x1"});
}

TEST(Chain, HoldsOnlyAFewRowsOfTheWideTensor) {
  Layers layers(2);
  auto [buffers, steps] = plan(layers.finish(inverted_residual(layers, {1, 400, 50, 8})), 2);
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(cpu::lay_out_arena(buffers, steps), 0);
  EXPECT_LT(steps[0].scratch_bytes, 10 * 50 * 48 * 4);
}

TEST(Chain, AWideTensorThatOverflowsTheCacheIsCutByChannels) {
  const int64_t wide = cpu::Machine::detect(1).l2_bytes / 256 + 5;
  for (int seed = 0; seed < 3; ++seed) {
    Layers layers(seed);
    const ValueId x = layers.hard_swish(layers.input({1, 9, 12, 8}));
    const ValueId expanded = layers.random_epilogue(layers.conv(x, wide, 1));
    const ValueId y = layers.random_epilogue(layers.conv(expanded, wide, 3, 1 + seed % 2, wide));
    EXPECT_TRUE(any_contains(layers.check(y), "conv1x1+depthwise3x3"));
  }
}

TEST(Chain, RandomLinesOfLayers) {
  int chains = 0;
  for (int seed = 0; seed < trials(80); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    ValueId x = layers.input({random.integer(1, 2), random.integer(20, 70), random.integer(3, 30),
                              random.integer(2, 12)});

    for (int64_t count = random.integer(2, 5); count > 0; --count) {
      x = layers.random_epilogue(x);
      const Shape image = layers.shape(x);
      prim::Conv conv{{layers.random_window(image[1]), layers.random_window(image[2])}};
      switch (random.integer(0, 4)) {
        case 0: x = layers.conv(x, random.integer(8, 24), 1); break;
        case 1: x = layers.conv(x, random.integer(16, 24), 3); break;
        case 2: x = layers.conv(x, random.integer(2, 8), conv); break;
        case 3: x = layers.conv(x, 3, {{{3, 2, 1, 1, 0}, {2, 1}}, 1, true}); break;
        default: conv.groups = image[3]; x = layers.conv(x, image[3], conv);
      }
    }
    x = layers.add(x, layers.input(layers.shape(x)));
    for (const std::string& kernel : layers.check(x))
      chains += static_cast<int>(std::ranges::count(kernel, '+') > 1);
  }
  // A share of the cases is too few to be sure of any chain.
  if (trials(80) == 80) {
    EXPECT_GT(chains, 20);
  }
}

TEST(Chain, TasksCoverTheOutputOnceAndEvenlyOnManyCores) {
  for (const int threads : {2, 4, 7, 16, 64}) {
    for (const Shape& image :
         {Shape{1, 56, 56, 64}, Shape{3, 14, 14, 256}, Shape{1, 130, 40, 16}}) {
      PackCache packs;
      cpu::Filter filter{.weights = Random(0).tensor({256, image[3], 1, 1})};
      filter.use_conv_order();
      const cpu::Machine machine = cpu::Machine::detect(threads);
      const cpu::StagePointer stage = cpu::direct_stage(
          {{image[1], image[2], image[3]}, {image[1], image[2], 256}}, filter, machine, packs);
      const cpu::Chain chain = cpu::form_chains({&stage, 1}, image[0], machine)[0];

      std::vector<int> writers(image[0] * image[1] * 256);
      std::vector<int64_t> loads(threads);
      for (int thread = 0; thread < threads; ++thread) {
        const Interval tasks = part_of(chain.tasks(), threads, thread);
        for (int64_t task = tasks.begin; task < tasks.end; ++task) {
          const cpu::Region region = chain.region(task);
          for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
            for (int64_t channel = region.channels.begin; channel < region.channels.end;
                 ++channel) {
              ++writers[(region.image * image[1] + y) * 256 + channel];
              ++loads[thread];
            }
          }
        }
      }
      EXPECT_EQ(std::ranges::count(writers, 1), std::ssize(writers));
      EXPECT_LE(std::ranges::max(loads), 3 * divide_up(std::ssize(writers), threads) / 2)
          << threads << " threads";
    }
  }
}

TEST(Planner, WritersFillAConcatenationInPlace) {
  Layers layers(3);
  const ValueId x = layers.input({1, 9, 9, 5});
  const ValueId a = layers.conv(x, 7, 1);
  const ValueId b = layers.conv(a, 18, 1);
  EXPECT_EQ(layers.check(layers.builder.add(prim::Concat{3}, {a, b})),
            std::vector<std::string>{"conv1x1"});
}

TEST(Planner, GrowingConcatenationsShareOnePlace) {
  Layers layers(7);
  std::vector parts{layers.conv(layers.input({2, 5, 6, 5}), 9, 1)};
  ValueId all = parts[0];
  for (int i = 0; i < 4; ++i) {
    parts.push_back(layers.conv(all, 7, 1));
    all = layers.builder.add(prim::Concat{3}, parts);
  }
  EXPECT_FALSE(any_contains(layers.check(all), "copy"));
}

TEST(Planner, ResidualsAreAddedInPlace) {
  const Shape image{1, 8, 8, 32};
  Layers layers(4);
  ValueId x = layers.conv(layers.input(image), 32, 1);
  const ValueId other = layers.input(image);
  for (int i = 0; i < 5; ++i) x = layers.add(layers.conv(other, 32, 1), x);
  const Graph graph = layers.finish(x);
  auto [buffers, steps] = plan(graph, 1);
  EXPECT_EQ(cpu::lay_out_arena(buffers, steps), element_count(image) * 4);
  expect_matches_reference(graph, random_inputs(graph, layers.random));
}

TEST(Planner, AnUpsampledImageIsAddedInPlace) {
  const Shape image{1, 12, 10, 19};
  Layers layers(6);
  const ValueId lateral = layers.conv(layers.input(image), 19, 1);
  const prim::Resize twice{
      {std::nullopt, prim::Resize::Axis{12}, prim::Resize::Axis{10}, std::nullopt}};
  const ValueId sum = layers.add(layers.builder.add(twice, {layers.input({1, 6, 5, 19})}), lateral);
  const Graph graph = layers.finish(layers.conv(sum, 5, 1));
  auto [buffers, steps] = plan(graph, 1);
  EXPECT_EQ(cpu::lay_out_arena(buffers, steps), element_count(image) * 4);
  expect_matches_reference(graph, random_inputs(graph, layers.random));
}

TEST(Planner, AValueThatIsNeededAgainIsNotOverwritten) {
  Layers layers(5);
  const ValueId x = layers.conv(layers.input({1, 12, 12, 8}), 8, 1);
  const ValueId y = layers.add(layers.conv(x, 8, 3), x);
  const ValueId z = layers.add(layers.conv(layers.input({1, 12, 12, 8}), 8, 1), y);
  EXPECT_FALSE(
      layers.check(layers.builder.map({z, y}, [](auto in) { return in[0] * in[1]; })).empty());
}

TEST(Planner, RandomViewsAndConcatenations) {
  for (int seed = 0; seed < trials(150); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    Builder& builder = layers.builder;
    std::vector values{layers.input({2, 4, 6, 4})};
    for (int i = 0; i < 9; ++i) {
      const ValueId x = values[std::max<int64_t>(0, std::ssize(values) - random.integer(1, 2))];
      Shape shape = layers.shape(x);
      const auto axis = static_cast<int>(random.integer(0, 3));
      prim::Transpose swap{{0, 1, 2, 3}};
      std::swap(swap.order[axis], swap.order[random.integer(0, 3)]);
      prim::Slice backwards;
      for (const int64_t size : shape) backwards.ranges.push_back({0, size});
      backwards.ranges[axis] = {shape[axis] - 1, (shape[axis] + 1) / 2,
                                random.pick<int64_t>({-1, -2})};
      std::swap(shape[axis], shape[3]);
      switch (random.integer(0, 5)) {
        case 0: values.push_back(builder.add(swap, {x})); break;
        case 1: values.push_back(builder.add(prim::Reshape{to_dims(shape)}, {x})); break;
        case 2: values.push_back(builder.add(backwards, {x})); break;
        case 3: values.push_back(builder.add(prim::Concat{axis}, {layers.hard_swish(x), x})); break;
        case 4: values.push_back(layers.conv(x, 4, 1)); break;
        default: values.push_back(layers.random_epilogue(x));
      }
    }
    builder.output("inner", values[random.integer(0, 9)]);
    layers.check(values.back());
  }
}

}  // namespace
}  // namespace tenon::test
