// The primitives that work along axes: Reduce, Softmax and Normalize.
#include <algorithm>
#include <limits>

#include "cpu/random_graph.h"

namespace tenon::test {
namespace {

using Kind = prim::Reduce::Kind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

void sprinkle(Random& random, const Tensor& tensor, float value, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    tensor.values<float>()[random.integer(0, tensor.size() - 1)] = value;
  }
}

void shift(const Tensor& tensor, float amount) {
  for (float& value : tensor.values<float>()) value += amount;
}

/// A random shape, and one of its axes that has several elements.
std::pair<Shape, int> shape_and_axis(Random& random) {
  Shape shape = random_shape(random, 4, 5000);
  const auto axis = static_cast<int>(random.integer(0, std::ssize(shape) - 1));
  shape[axis] = std::max<int64_t>(shape[axis], 2);
  return {shape, axis};
}

struct Case {
  Shape shape;
  std::vector<int> axes;
};

TEST(Reduce, MatchesTheReferenceOverAnyAxes) {
  Random random(1);
  for (int trial = 0; trial < trials(100); ++trial) {
    const auto [shape, chosen] = shape_and_axis(random);
    prim::Reduce reduce{random.pick({Kind::sum, Kind::mean, Kind::max, Kind::min})};
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (axis == chosen || random.chance(0.3)) reduce.axes.push_back(axis);
    }
    RandomGraph graph(random);
    const ValueId x = graph.operand(shape);
    // Sums that cancel would have no relative accuracy to test.
    shift(graph.inputs()[0], reduce.kind == Kind::max ? -5 : 5);
    if (random.chance(0.3)) sprinkle(random, graph.inputs()[0], random.pick({kNan, kInfinity}), 2);
    graph.check(graph.add(reduce, {x}), "reduce");
  }
}

TEST(Reduce, SharesLongLinesBetweenThreadsAndStaysAccurate) {
  Random random(2);
  for (const auto& [shape, axes] : {Case{{1, 40, 40, 72}, {1, 2}}, Case{{2, 7, 7, 1100}, {1, 2}},
                                    Case{{1, 160, 160, 3}, {1, 2}}, Case{{2, 4099, 5}, {1}},
                                    Case{{150001}, {0}}, Case{{9000, 4}, {1}}}) {
    RandomGraph graph(random);
    const ValueId x = graph.dense(random.tensor(shape));
    shift(graph.inputs()[0], 100);
    graph.check(graph.add(prim::Reduce{Kind::mean, axes}, {x}), "reduce", 2e-6);
  }
}

TEST(Softmax, MatchesTheReferenceAlongAnyAxis) {
  Random random(3);
  for (int trial = 0; trial < trials(100); ++trial) {
    const auto [shape, axis] = shape_and_axis(random);
    RandomGraph graph(random);
    const ValueId x = graph.operand(shape);
    const Tensor input = graph.inputs()[0];
    shift(input, random.pick({0.0F, 1000.0F, -1000.0F}));
    if (random.chance(0.3)) sprinkle(random, input, -kInfinity, input.size() / 3);
    if (random.chance(0.1)) sprinkle(random, input, kNan, 1);
    graph.check(graph.add(prim::Softmax{axis, random.chance()}, {x}), "softmax");
  }
}

TEST(Softmax, TakesLongRowsAndManyShortOnes) {
  Random random(4);
  for (const Shape& shape : {Shape{3, 10000}, Shape{2001, 16}, Shape{9001, 2}, Shape{2, 16, 999}}) {
    RandomGraph graph(random);
    graph.check(graph.add(prim::Softmax{1}, {graph.operand(shape)}), "softmax");
  }
}

TEST(Normalize, MatchesTheReferenceOverNeighbouringAxes) {
  Random random(5);
  for (int trial = 0; trial < trials(80); ++trial) {
    const auto [shape, first] = shape_and_axis(random);
    prim::Normalize normalize{{first}, 1e-5F};
    for (int axis = first + 1; axis < std::ssize(shape) && random.chance(0.6); ++axis) {
      normalize.axes.push_back(axis);
    }
    RandomGraph graph(random);
    graph.check(graph.maybe_epilogue(graph.add(normalize, {graph.operand(shape)})), "normalize");
  }
}

TEST(Normalize, IsAccurateWhateverTheMean) {
  Random random(6);
  for (const auto& [shape, axes] : {Case{{50, 384}, {1}}, Case{{2, 30, 30, 21}, {1, 2}},
                                    Case{{1, 3000, 3}, {1}}, Case{{2, 20, 20, 4, 6}, {1, 2, 4}}}) {
    for (const float mean : {0.0F, 1e5F}) {
      RandomGraph graph(random);
      const ValueId x = graph.operand(shape);
      shift(graph.inputs()[0], mean);
      graph.check(graph.maybe_epilogue(graph.add(prim::Normalize{axes, 1e-5F}, {x})), "normalize");
    }
  }
}

}  // namespace
}  // namespace tenon::test
