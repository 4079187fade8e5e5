// Shapes and paths that depend on data cut a model; those that follow from shapes do not.

#include <algorithm>

#include "engine/model_text.h"

namespace tenon::test {
namespace {

Tensor flag(bool value) {
  return Tensor::from<bool>({}, {value});
}

TEST(Segments, NmsThenGather) {
  Context context = load_text(R"(
    (float[1, n, 4] boxes, float[1, 1, n] scores) => (float[1, k, 4] kept, float[1, 1, n] early)
    <int64[1] most = {10}, float[1] overlap = {0.5}, float[1] least = {0.3}, int64 column = {2}> {
      early = Mul(scores, scores)
      [nms] selected = NonMaxSuppression(boxes, early, most, overlap, least)
      rows = Gather<axis = 1>(selected, column)
      kept = Gather<axis = 1>(boxes, rows)
    })")
                        .context();
  const Tensor boxes = Tensor::from<float>({1, 3, 4}, {0, 0, 4, 4, 0, 0, 4, 5, 9, 9, 12, 12});
  const auto inputs = [&](const std::vector<float>& scores) {
    return Tensors{{"boxes", boxes}, {"scores", Tensor::from({1, 1, 3}, scores)}};
  };

  const Tensors two = context.run(inputs({1, 2, 3}));
  EXPECT_EQ(elements(two.at("kept")), (std::vector<float>{9, 9, 12, 12, 0, 0, 4, 5}));
  EXPECT_EQ(elements(two.at("early")), (std::vector<float>{1, 4, 9}));
  EXPECT_EQ(context.run(inputs({0, 0.5, 0})).at("kept").shape(), (Shape{1, 0, 4}));
  EXPECT_EQ(elements(context.run(inputs({2, 1, 0})).at("kept")), (std::vector<float>{0, 0, 4, 4}));

  const auto steps = context.profile(inputs({1, 2, 3}), 1);
  const auto host = std::ranges::find(steps, "host nms", &ProfiledStep::kernel);
  ASSERT_NE(host, steps.end());
  EXPECT_EQ(host->nodes, std::vector<std::string>{"nms"});
}

TEST(Segments, ShapeFromAnInput) {
  Context context =
      load_text("(float[n] x, int64[2] to) => (float[a, b] y) { [fold] y = Reshape(x, to) }")
          .context();
  const auto run = [&](const Shape& to) {
    return context.run({{"x", counting({6})}, {"to", Tensor::from({2}, to)}}).at("y");
  };
  EXPECT_EQ(run({2, 3}).shape(), (Shape{2, 3}));
  EXPECT_TRUE(fails_with("node 'fold'", [&] { run({4, 4}); }));
  EXPECT_EQ(run({-1, 2}).shape(), (Shape{3, 2}));
  EXPECT_EQ(elements(run({6, 1})), elements(counting({6})));
}

TEST(Segments, IfOnDataWithACutInside) {
  Context context = load_text(R"(
    (bool positive_only, float[n] x) => (float[k] y) <float zero = {0}, int64 row = {0}> {
      shifted = Neg(x)
      chosen = If(positive_only) <
        then_branch = some () => (float[k] a) {
          mask = Greater(shifted, zero)
          places = NonZero(mask)
          indices = Gather(places, row)
          a = Gather(shifted, indices)
        },
        else_branch = twice () => (float[k] b) { b = Concat<axis = 0>(shifted, x) }>
      y = Add(chosen, chosen)
    })")
                        .context();
  const auto run = [&](bool condition, const Tensor& x) {
    return elements(context.run({{"positive_only", flag(condition)}, {"x", x}}).at("y"));
  };
  EXPECT_EQ(run(true, counting({4}, -2)), (std::vector<float>{4, 2}));
  EXPECT_EQ(run(false, counting({2}, 1)), (std::vector<float>{-2, -4, 2, 4}));
  EXPECT_EQ(run(true, counting({4}, -1)), std::vector<float>{2});
  EXPECT_EQ(run(true, counting({4}, 1)), std::vector<float>{});
}

TEST(Segments, IfOnAShapeFolds) {
  const Engine engine = load_text(R"(
    (float[n] x) => (float[k] y) <int64 limit = {2}> {
      size = Size(x)
      long = Greater(size, limit)
      chosen = If(long) <
        then_branch = once () => (float[k] a) { a = Neg(x) },
        else_branch = twice () => (float[k] b) { b = Concat<axis = 0>(x, x) }>
      y = Add(chosen, chosen)
    })");
  Context context = engine.context();
  const auto run = [&](int64_t size) {
    return elements(context.run({{"x", counting({size}, 1)}}).at("y"));
  };
  EXPECT_EQ(run(3), (std::vector<float>{-2, -4, -6}));
  EXPECT_EQ(run(2), (std::vector<float>{2, 4, 2, 4}));
  EXPECT_EQ(engine.cached_plans(), 2U);
}

// The square root passes through floats, where no expression of dimensions can follow it.
constexpr const char* kSquare = R"(
      size = Shape(x)
      real = Cast<to = 1>(size)
      root = Sqrt(real)
      side = Cast<to = 7>(root)
      sides = Concat<axis = 0>(side, side)
      square = Reshape(x, sides))";

TEST(Segments, SizesComputedFromShapesFold) {
  const Engine engine = load_text(std::string("(float[n] x) => (float[a, b] y) {") + kSquare +
                                  " y = Transpose(square) }");
  Context context = engine.context();
  EXPECT_EQ(elements(context.run({{"x", counting({4})}}).at("y")),
            (std::vector<float>{0, 2, 1, 3}));
  EXPECT_EQ(context.run({{"x", counting({9})}}).at("y").shape(), (Shape{3, 3}));
  EXPECT_EQ(engine.cached_plans(), 2U);
  EXPECT_EQ(context.profile({{"x", counting({9})}}, 1).size(), 1U);
}

TEST(Segments, FoldedSizesAndValuesCrossACut) {
  Context context =
      load_text(std::string("(float[n] x) => (float[2, k] y, float[a, b] z) {") + kSquare + R"(
      places = NonZero(square)
      as_floats = Cast<to = 1>(places)
      y = Mul(as_floats, root)
      z = Transpose(square)
    })")
          .context();
  for (int run = 0; run < 2; ++run) {
    const Tensors small = context.run({{"x", counting({4})}});
    EXPECT_EQ(elements(small.at("y")), (std::vector<float>{0, 2, 2, 2, 0, 2}));
    EXPECT_EQ(elements(small.at("z")), (std::vector<float>{0, 2, 1, 3}));
    const Tensors large = context.run({{"x", counting({9})}});
    EXPECT_EQ(large.at("y").shape(), (Shape{2, 8}));
    EXPECT_EQ(large.at("z").shape(), (Shape{3, 3}));
  }
}

}  // namespace
}  // namespace tenon::test
