#include <limits>

#include "net.h"

namespace tenon::test {
namespace {

using expr::Op;
using expr::Traced;

TENON_NET_SUITE(Maps);

TEST_P(Maps, ADiamondBecomesOneExpression) {
  const Graph graph = optimized({silu(map(Op::add, input({free(5), 7}), input({1, 7})))});
  ASSERT_EQ(steps(graph), "map");
  EXPECT_EQ(operations(graph.nodes[0]), "add multiply sigmoid");
}

TEST_P(Maps, MergeOverSizesThatAreEqualOnlyAtRunTime) {
  const ValueId a = sigmoid(input({free(5), 7}));
  EXPECT_EQ(steps(optimized({map(Op::add, a, relu(input({free(5), 7})))})), "map");
}

TEST_P(Maps, SharedWorkIsNotRepeated) {
  const ValueId shared = sigmoid(input({free(5), 7}));
  EXPECT_EQ(steps(optimized({relu(shared), map(Op::add, shared, 1.0)})), "map map map");
}

TEST_P(Maps, InnerTensorsMayBeOutputs) {
  const ValueId c = conv(image(4), 6);
  const ValueId s = sigmoid(c);
  EXPECT_EQ(nodes_of<prim::Map>(optimized({map(Op::multiply, c, s), c, s})).size(), 2);
}

TEST_P(Maps, ASmallMapStaysSmall) {
  const Graph graph = optimized({map(Op::multiply, sigmoid(input({1, 7})), input({free(5), 7}))});
  ASSERT_EQ(steps(graph), "map map");
  EXPECT_EQ(operations(graph.nodes[0]), "sigmoid");
}

TEST_P(Maps, AVeryLongChainIsCutIntoPieces) {
  ValueId x = input({free(3)});
  for (int i = 0; i < 2000; ++i) x = sigmoid(x);
  const size_t count = optimized({x}).nodes.size();
  EXPECT_GT(count, 1);
  EXPECT_LT(count, 50);
}

TEST_P(Maps, MoveAheadOfViewsToTheirProducer) {
  const Dim rows = free(5);
  const ValueId x = relu(matmul(input({rows, 4}), constant({4, 6})));
  const Graph graph = optimized({silu(transpose(reshape(x, {rows, 2, 3}), {1, 0, 2}))});
  ASSERT_EQ(steps(graph), "matmul map transpose");
  EXPECT_EQ(operations(graph.nodes[1]), "max multiply sigmoid");
}

TEST_P(Maps, MoveIntoAConcatOnlyIfEveryPartFuses) {
  const auto layer = [&] { return matmul(input({free(5), 4}), constant({4, 6})); };
  const ValueId twice = layer();
  const Graph graph = optimized(
      {sigmoid(concat({twice, layer(), twice}, 0)), sigmoid(concat({layer(), input({2, 6})}, 0))});
  EXPECT_EQ(steps(graph), "matmul map matmul map concat matmul concat map");
}

TEST_P(Maps, AConstantTensorIsNotADivisor) {
  const Graph graph = optimized({map(Op::divide, input({free(5), 7}), constant({7}))});
  EXPECT_EQ(operations(graph.nodes.at(0)), "multiply");
}

TEST_P(Maps, ARoundingInALaterMapKeepsTheDivision) {
  const ValueId quotient = map(Op::divide, input(Tensor::from<float>({2}, {41, 82})), 41.0);
  const ValueId whole = map(slice(quotient, 0, 0, 1), [](const Traced& x) { return floor(x); });
  EXPECT_EQ(operations(optimized({whole}, 0).nodes.at(0)), "divide");
}

TEST(Algebra, ShortensWhatItSafelyCan) {
  struct Case {
    Net::Unary function;
    std::string operations;
  };
  using X = const Traced&;
  const std::vector<Case> cases{
      {[](X x) { return x / 3; }, "multiply"},
      {[](X x) { return (2 - (x * 3 + 1) / 7) * 5; }, "add multiply"},
      {[](X x) { return pow(x, 2); }, "multiply"},
      {[](X x) { return x * clamp(x + 3, 0, 6) / 6 * 1.5 + 2; },
       "add add max min multiply multiply"},
      {[](X x) { return x * clamp(x + 3, 0, 5) / -6; }, "add max min multiply multiply"},
      {[](X x) { return x * (erf(x / 1.4142) + 1) * 0.5; }, "add erf multiply multiply multiply"},
      {[](X x) { return x * 0.5 * (erf(x / 1.4142) + 1); }, "add erf multiply multiply multiply"},
      // These must stay.
      {[](X x) { return round(x / 3) * 3; }, "divide multiply round"},
      {[](X x) { return cast(cast(x / 3, DType::i32) / 2, DType::f32); },
       "cast cast divide divide"},
      {[](X x) { return x + 12582912 - 12582912; }, "add subtract"},
      {[](X x) { return x * 1e30 * 1e30 * 1e-30; }, "multiply multiply multiply"},
      {[](X x) { return x * 0; }, "multiply"},
      {[](X x) { return x / 0; }, "divide"},
      {[](X x) { return log(1 - x + 1e-12); }, "add log subtract"},
  };
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values{
      -7.5F, -3, -0.4F,     0,          1,
      2.6F,  9,  kInfinity, -kInfinity, std::numeric_limits<float>::quiet_NaN()};
  for (const Case& test : cases) {
    Net net(false, 1);
    const ValueId x = net.input(Tensor::from({std::ssize(values)}, values));
    const Graph graph = net.optimized({net.map(x, test.function)}, 1e-6);
    EXPECT_EQ(operations(graph.nodes.at(0)), test.operations) << to_string(graph);
  }
}

}  // namespace
}  // namespace tenon::test
