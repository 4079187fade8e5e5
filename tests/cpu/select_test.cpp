// The primitives that choose elements: the positions of extremes, and TopK.
#include <cmath>
#include <limits>

#include "cpu/random_graph.h"

namespace tenon::test {
namespace {

using Kind = prim::Reduce::Kind;

/// Makes many of the floats equal, zeros of both signs among them, and at times a few not finite.
void add_ties(Random& random, const Tensor& tensor) {
  using Limits = std::numeric_limits<float>;
  const float steps = random.pick({1.0F, 8.0F, 4096.0F});
  const double share = random.pick({0.0, 0.0, 0.002, 0.3});
  for (float& value : tensor.values<float>()) {
    value = random.chance(share) ? random.pick({Limits::quiet_NaN(), -Limits::quiet_NaN(),
                                                Limits::infinity(), -Limits::infinity()})
                                 : std::round(value * steps) / steps;
  }
}

/// A random shape and one of its axes, which is long in every fourth trial.
std::pair<Shape, int> shape_and_axis(Random& random, int trial) {
  const bool is_long = trial % 4 == 0;
  Shape shape = random_shape(random, 3, is_long ? 4 : 3000);
  const auto axis = static_cast<int>(random.integer(0, std::ssize(shape) - 1));
  shape[axis] = is_long ? random.pick<int64_t>({300, 1025, 3001}) : shape[axis] + 1;
  return {shape, axis};
}

TEST(ArgExtreme, MatchesTheReferenceAlongAnyAxis) {
  Random random(1);
  for (int trial = 0; trial < trials(80); ++trial) {
    const auto [shape, axis] = shape_and_axis(random, trial);
    RandomGraph graph(random);
    const ValueId x = graph.operand(shape);
    add_ties(random, graph.inputs()[0]);
    const prim::Reduce reduce{random.pick({Kind::argmax, Kind::argmin}), {axis}};
    graph.check(graph.add(reduce, {x}), "arg extreme", 0);
  }
}

TEST(ArgExtreme, SharesManyLinesBetweenThreads) {
  Random random(2);
  for (const Shape& shape : {Shape{2, 21, 4099}, Shape{9001, 21}, Shape{70, 2001}}) {
    RandomGraph graph(random);
    graph.check(graph.add(prim::Reduce{Kind::argmax, {1}}, {graph.operand(shape)}), "arg extreme",
                0);
  }
}

TEST(TopK, MatchesTheReferenceAlongAnyAxis) {
  Random random(3);
  for (int trial = 0; trial < trials(80); ++trial) {
    const auto [shape, axis] = shape_and_axis(random, trial);
    const int64_t most = std::min(shape[axis], random.pick<int64_t>({8, 150, 150, 5000}));
    const Tensor input = random.tensor(shape);
    add_ties(random, input);
    Builder builder;
    const std::vector<ValueId> results =
        builder.add_node(prim::TopK{axis, random.integer(1, most), random.chance()},
                         {builder.input("x", {DType::f32, to_dims(shape)})});
    builder.output("values", results[0]);
    builder.output("indices", results[1]);
    EXPECT_TRUE(ran(expect_matches_reference(std::move(builder).finish(), {input}, 0), "top k"));
  }
}

}  // namespace
}  // namespace tenon::test
