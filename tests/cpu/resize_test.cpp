#include "cpu/random_graph.h"

namespace tenon::test {
namespace {

using Mode = prim::Resize::Mode;
using Coordinates = prim::Resize::Coordinates;
using Rounding = prim::Resize::Rounding;

prim::Resize random_resize(Random& random, size_t rank) {
  prim::Resize resize;
  resize.axes.resize(rank);
  resize.mode = random.pick({Mode::nearest, Mode::linear, Mode::cubic});
  resize.coordinates = random.pick({Coordinates::half_pixel, Coordinates::pytorch_half_pixel,
                                    Coordinates::align_corners, Coordinates::asymmetric});
  resize.rounding = random.pick({Rounding::prefer_floor, Rounding::floor, Rounding::ceil});
  resize.antialias = resize.mode != Mode::nearest && random.chance(0.3);
  resize.exclude_outside = random.chance(0.2);
  return resize;
}

prim::Resize::Axis random_axis(Random& random, int64_t size) {
  const int64_t wanted =
      random.chance() ? size * random.integer(2, 3) : random.integer(1, 2 * size);
  return {wanted == size ? size + 1 : wanted};
}

TEST(Resize, MatchesTheReferenceOnImages) {
  Random random(1);
  for (int trial = 0; trial < trials(100); ++trial) {
    const bool channels_last = random.chance(0.6);
    Shape shape{random.integer(1, 2), random.integer(1, 9), random.integer(1, 20)};
    shape.insert(channels_last ? shape.end() : shape.begin() + 1,
                 random.pick<int64_t>({1, 2, 3, 4, 7, 16, 21}));
    prim::Resize resize = random_resize(random, 4);
    const bool crops = random.chance(0.15);
    if (crops) resize.coordinates = Coordinates::crop_and_resize;
    resize.extrapolation = 7;
    for (const int axis : {channels_last ? 1 : 3, 2}) {
      prim::Resize::Axis& resized = resize.axes[axis].emplace(random_axis(random, shape[axis]));
      if (crops) resized.crop_start = random.pick({-0.3F, 0.2F});
      if (crops) resized.crop_end = random.pick({0.9F, 1.4F});
    }
    RandomGraph graph(random);
    graph.check(graph.maybe_epilogue(graph.add(resize, {graph.operand(shape)})), "resize");
  }
}

TEST(Resize, MatchesTheReferenceOnAnyAxes) {
  Random random(2);
  for (int trial = 0; trial < trials(50); ++trial) {
    const Shape shape = random_shape(random, 5, 400);
    prim::Resize resize = random_resize(random, shape.size());
    for (int turn = 0; turn < 3; ++turn) {
      const int64_t axis = random.integer(0, std::ssize(shape) - 1);
      resize.axes[axis] = random_axis(random, shape[axis]);
    }
    RandomGraph graph(random);
    graph.check(graph.maybe_epilogue(graph.add(resize, {graph.operand(shape)})), "resize");
  }
}

TEST(Resize, ReadsBytesWithoutStoringThemAsFloats) {
  Random random(4);
  for (int trial = 0; trial < trials(40); ++trial) {
    const Shape shape{random.integer(1, 2), random.integer(2, 12), random.integer(2, 60),
                      random.pick<int64_t>({1, 3, 3, 4})};
    prim::Resize resize = random_resize(random, 4);
    for (const int axis : {1, 2}) resize.axes[axis] = random_axis(random, shape[axis]);
    Builder builder;
    const ValueId bytes = builder.input("x", {DType::u8, to_dims(shape)});
    ValueId y = builder.add(
        resize, {builder.map({bytes}, [](auto in) { return cast(in[0], DType::f32); })});
    if (random.chance()) y = builder.map({y}, [](auto in) { return in[0] * 0.5 - 3; });
    builder.output("y", y);
    const Graph graph = std::move(builder).finish();
    EXPECT_EQ(expect_matches_reference(graph, random_inputs(graph, random)),
              std::vector<std::string>{"resize"});
  }
}

TEST(Resize, EnlargesIntoChannelsFirstOutputs) {
  Random random(3);
  for (const Mode mode : {Mode::nearest, Mode::linear}) {
    Builder builder;
    const ValueId x = builder.input("x", {DType::f32, {1, 9, 17, 5}});
    const prim::Resize resize{{{}, prim::Resize::Axis{72}, prim::Resize::Axis{136}, {}}, mode};
    builder.output("y", builder.add(prim::Transpose{{0, 3, 1, 2}}, {builder.add(resize, {x})}));
    const Graph graph = std::move(builder).finish();
    // The only copy is that of the small input.
    EXPECT_EQ(expect_matches_reference(graph, random_inputs(graph, random)),
              (std::vector<std::string>{"copy", "resize"}));
  }
}

TEST(Resize, StreamsOutputsThatExceedTheCaches) {
  Builder builder;
  const ValueId x = builder.input("x", {DType::f32, {3, 5}});
  const prim::Resize resize{{prim::Resize::Axis{2048}, prim::Resize::Axis{2048}}, Mode::linear};
  builder.output("y", builder.add(resize, {x}));
  const Graph graph = std::move(builder).finish();
  Random random(5);
  EXPECT_TRUE(ran(expect_matches_reference(graph, random_inputs(graph, random)), "resize"));
}

TEST(Resize, AppliesTheEpilogueToLongRowsInBlocks) {
  Random random(4);
  for (int trial = 0; trial < 6; ++trial) {
    const prim::Resize resize{{{}, prim::Resize::Axis{6}, prim::Resize::Axis{100}, {}},
                              trial % 2 == 0 ? Mode::nearest : Mode::linear};
    RandomGraph graph(random);
    graph.check(graph.maybe_epilogue(graph.add(resize, {graph.operand({1, 3, 50, 48})})), "resize");
  }
}

}  // namespace
}  // namespace tenon::test
