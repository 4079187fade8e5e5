#include "graph/builder.h"

#include "core/helpers.h"
#include "graph/rewriter.h"

namespace tenon::test {
namespace {

using expr::Traced;
using Arguments = std::span<const Traced>;

class BuilderTest : public testing::Test {
 protected:
  const Symbol batch_ = Symbol::fresh("batch");
  const Symbol height_ = Symbol::fresh("H");
  const Dim n_{batch_};
  const Dim h_{height_};
  Builder builder_;
  const ValueId x_ = builder_.input("x", {DType::f32, {n_, h_, 6}});

  ValueId list(const Shape& values) {
    return builder_.constant(integers({std::ssize(values)}, values));
  }
  ValueId sizes(const Dims& values) {
    return builder_.add(prim::Sizes{values, {std::ssize(values)}}, {});
  }
  Graph finish(ValueId result) {
    builder_.output("y", result);
    Graph graph = std::move(builder_).finish();
    verify(graph);
    return graph;
  }
};

TEST_F(BuilderTest, FoldsConstantsAndDropsWhatIsUnread) {
  const ValueId weights = builder_.constant(counting({2, 3}));
  const ValueId reshaped = builder_.add(prim::Reshape{{3, 2}}, {weights});
  EXPECT_EQ(builder_.constant_of(reshaped)->data(), builder_.constant_of(weights)->data());
  builder_.add(prim::Softmax{2}, {x_});
  const Graph graph = finish(builder_.map({reshaped, builder_.constant(floats({2}, {1, 10}))},
                                          [](Arguments x) { return x[0] * x[1]; }));
  EXPECT_TRUE(graph.nodes.empty());
  EXPECT_EQ(graph.values.size(), 2);
  EXPECT_TRUE(
      close(*graph.constant(graph.outputs[0].value), floats({3, 2}, {0, 10, 2, 30, 4, 50})));
}

TEST_F(BuilderTest, MovesScalarsIntoExpressionsAndMergesInputs) {
  const Graph graph = finish(builder_.map({builder_.constant(floats({}, {3})), x_, x_},
                                          [](Arguments x) { return x[0] * x[1] + x[2]; }));
  EXPECT_EQ(to_string(graph),
            "input 'x' %0: float32[batch, H, 6]\n"
            "%1: float32[batch, H, 6] = map(%0) {3 * x0 + x0}\n"
            "output 'y' %1\n");
}

TEST_F(BuilderTest, KeepsTheShapeOfAnUnreadInput) {
  const ValueId one = builder_.constant(floats({}, {1}));
  const Graph graph = finish(builder_.map({x_, one}, [](Arguments x) { return x[1] + 1; }));
  EXPECT_TRUE(close(evaluate(graph, std::array{counting({1, 1, 6})})[0],
                    floats({1, 1, 6}, {2, 2, 2, 2, 2, 2})));
}

TEST_F(BuilderTest, DropsNodesThatChangeNothing) {
  const ValueId flat = builder_.add(prim::Reshape{{n_ * h_ * 6}}, {x_});
  const ValueId zero = builder_.constant(floats({}, {0}));
  const ValueId empty = builder_.input("empty", {DType::f32, {n_, 0, 6}});
  EXPECT_EQ(builder_.add(prim::Reshape{{n_, h_, 6}}, {flat}), x_);
  EXPECT_EQ(builder_.add(prim::Transpose{{0, 1, 2}}, {x_}), x_);
  EXPECT_EQ(builder_.add(prim::Slice{{{0, n_}, {0, h_}, {0, 6}}}, {x_}), x_);
  EXPECT_EQ(builder_.add(prim::Broadcast{{n_, h_, 6}}, {x_}), x_);
  EXPECT_EQ(builder_.add(prim::Concat{1}, {empty, x_}), x_);
  EXPECT_EQ(builder_.add(prim::Pad{.before = {0, 0, 0}, .after = {0, 0, 0}}, {x_, zero}), x_);
  EXPECT_EQ(builder_.map({x_}, [](Arguments x) { return x[0] * 1; }), x_);
  EXPECT_NE(builder_.add(prim::Slice{{{0, n_}, {0, h_}, {5, 6, -1}}}, {x_}), x_);
}

TEST_F(BuilderTest, KeepsAReshapeThatMayFail) {
  const ValueId fixed = builder_.add(prim::Reshape{{12}}, {x_});
  const Graph graph = finish(builder_.add(prim::Reshape{{n_, h_, 6}}, {fixed}));
  EXPECT_TRUE(fails_with("18 elements", [&] { evaluate(graph, std::array{counting({1, 3, 6})}); }));
}

TEST_F(BuilderTest, FollowsShapeArithmetic) {
  const ValueId shape = sizes({n_, h_, 6});
  const ValueId height = builder_.add(prim::Gather{}, {shape, list({-2})});
  const ValueId half = builder_.map(
      {height}, [](Arguments x) { return cast(cast(x[0] + 1, DType::i32) / 2, DType::i64); });
  const ValueId tail = builder_.add(prim::Slice{{{1, 2}}}, {shape});
  const ValueId area = builder_.add(prim::Reduce{prim::Reduce::Kind::product, {0}}, {tail});
  const ValueId joined = builder_.add(prim::Concat{}, {half, area, list({-1})});
  EXPECT_EQ(builder_.known_elements(joined), (Dims{ceil_divide(h_, 2), h_ * 6, -1}));
  EXPECT_TRUE(builder_.constant_of(builder_.add(prim::Gather{}, {shape, list({2})})));
  EXPECT_TRUE(
      fails_with("out of range", [&] { builder_.add(prim::Gather{}, {shape, list({3})}); }));

  const Graph graph = finish(joined);
  ASSERT_EQ(graph.nodes.size(), 1);
  EXPECT_NE(graph.nodes[0].as<prim::Sizes>(), nullptr);
}

TEST_F(BuilderTest, FollowsTheExpandIdiom) {
  const Dim rows =
      builder_.shape(builder_.add(prim::Slice{{{0, n_}, {2, h_ - 2}, {0, 6}}}, {x_}))[1];
  const ValueId shape = sizes({n_, rows, -1});
  const ValueId unset = builder_.map({shape}, [](Arguments x) { return x[0] == -1; });
  const ValueId target = builder_.map({unset, list({1, 1, 1}), shape},
                                      [](Arguments x) { return where(x[0], x[1], x[2]); });
  EXPECT_EQ(builder_.known_elements(target), (Dims{n_, rows, 1}));
}

TEST_F(BuilderTest, FollowedArithmeticEqualsComputedArithmetic) {
  const std::vector<Builder::Pointwise> functions{
      [](Arguments x) { return x[0] / 3 + remainder(x[1], 4); },
      [](Arguments x) { return abs(x[0]) * min(x[0], -x[1]); },
      [](Arguments x) { return where(x[0] <= x[1], x[0], x[1] * 2); },
      [](Arguments x) {
        return cast((x[0] == x[1]) ^ (cast(x[0], DType::boolean) & (x[1] > 0)), DType::i64);
      },
      [](Arguments x) { return cast((x[0] < 0) | (x[1] != 2), DType::i64); },
  };
  const std::vector<ValueId> operands{sizes({n_ - 5}), sizes({h_ - 3})};
  for (const Builder::Pointwise& function : functions) {
    const Dim followed = builder_.known_elements(builder_.map(operands, function)).value()[0];
    for (int64_t n = 0; n < 10; ++n) {
      for (int64_t h = 0; h < 10; ++h) {
        EXPECT_EQ(followed.substitute({{batch_.id, n}, {height_.id, h}}),
                  builder_.elements(builder_.map({list({n - 5}), list({h - 3})}, function))[0]);
      }
    }
  }
}

TEST_F(BuilderTest, BindsOnlyTheElementsThatDependOnData) {
  const ValueId data = builder_.input("data", {DType::i64, {2}});
  const ValueId joined = builder_.add(prim::Concat{}, {sizes({n_}), data, list({-1})});
  EXPECT_FALSE(builder_.known_elements(joined));
  const Dims elements = builder_.elements(joined);
  EXPECT_EQ(elements.front(), n_);
  EXPECT_EQ(elements.back(), -1);
  EXPECT_EQ(builder_.elements(joined), elements);

  const Graph graph = finish(sizes(elements));
  EXPECT_TRUE(
      close(evaluate(graph, std::array{counting({2, 1, 6}), integers({2}, {-7, INT64_MAX})})[0],
            integers({4}, {2, -7, INT64_MAX, -1})));
}

TEST_F(BuilderTest, LeavesFloatArithmeticOnShapesToTheRun) {
  const ValueId scaled = builder_.map(
      {sizes({h_})}, [](Arguments x) { return cast(cast(x[0], DType::f32) * 1.5, DType::i64); });
  const Graph graph = finish(builder_.add(prim::Iota{builder_.elements(scaled)[0]}, {}));
  EXPECT_TRUE(
      close(evaluate(graph, std::array{counting({1, 3, 6})})[0], integers({4}, {0, 1, 2, 3})));
}

TEST_F(BuilderTest, KeepsABinderWhoseSymbolAloneIsNeeded) {
  const ValueId found = builder_.add(prim::NonZero{Symbol::fresh("found")}, {x_});
  builder_.add(prim::NonZero{Symbol::fresh("unread")}, {x_});
  const Graph graph = finish(sizes(builder_.shape(found)));
  EXPECT_EQ(graph.nodes.size(), 2);
  EXPECT_TRUE(close(evaluate(graph, std::array{counting({1, 1, 6})})[0], integers({2}, {3, 5})));
}

TEST_F(BuilderTest, RunsTheChosenBranch) {
  const auto branch = [&](const Dim& rows) {
    Builder inner;
    const ValueId x = inner.input("x", builder_.type(x_));
    inner.output("y", inner.add(prim::Slice{{{0, n_}, {0, rows}, {0, 1}}}, {x}));
    return std::make_shared<const Graph>(std::move(inner).finish());
  };
  const Symbol rows = Symbol::fresh("rows");
  const ValueId condition = builder_.input("condition", {DType::boolean});
  const ValueId chosen =
      builder_.add(prim::If{branch(h_ - 1), branch(1), {{DType::f32, {n_, Dim(rows), 1}}}, {rows}},
                   {condition, x_});
  const Graph graph = finish(builder_.add(prim::Reshape{{n_ * Dim(rows)}}, {chosen}));
  const auto result = [&](bool flag) {
    return evaluate(graph, std::array{counting({1, 3, 6}), Tensor::from<bool>({}, {flag})})[0];
  };
  EXPECT_TRUE(close(result(true), floats({2}, {0, 6})));
  EXPECT_TRUE(close(result(false), floats({1}, {0})));
}

TEST_F(BuilderTest, RewriterCopiesAGraphAndMergesOrigins) {
  builder_.set_origins({{"first", "Softmax"}});
  const ValueId first = builder_.add(prim::Softmax{2}, {x_});
  builder_.set_origins({{"second", "Log"}});
  const Graph graph = finish(builder_.map({first}, [](Arguments x) { return log(x[0]); }));

  Rewriter rewriter(graph);
  rewriter.copy(graph.nodes[0]);
  rewriter.begin(graph.nodes[0]);
  rewriter.absorb(graph.nodes[1]);
  rewriter.replace(graph.nodes[1], prim::Softmax{2, true},
                   rewriter.translate(graph.nodes[0].inputs));
  const Graph fused = std::move(rewriter).finish();
  ASSERT_EQ(fused.nodes.size(), 1);
  EXPECT_EQ(fused.nodes[0].origins, (std::vector<Origin>{{"first", "Softmax"}, {"second", "Log"}}));
  const std::array inputs{Random(4).tensor({2, 3, 6})};
  EXPECT_TRUE(close(evaluate(fused, inputs)[0], evaluate(graph, inputs)[0]));
}

TEST_F(BuilderTest, RewriterSpecialisesToShapesAndChecksThem) {
  const ValueId count =
      builder_.map({sizes({h_})}, [](Arguments x) { return cast(x[0], DType::f32); });
  builder_.set_origins({{"pairs", "Reshape"}});
  const ValueId pairs = builder_.add(prim::Reshape{{n_, floor_divide(h_, 2), 12}}, {x_});
  const Graph graph = finish(builder_.map({pairs, count}, [](Arguments x) { return x[0] / x[1]; }));

  const auto specialise = [&](int64_t height) {
    Rewriter rewriter = Rewriter::part(graph, {{batch_.id, 1}, {height_.id, height}});
    rewriter.input("x", graph.inputs[0].value);
    for (const Node& node : graph.nodes) rewriter.copy(node);
    rewriter.output("y", graph.outputs[0].value);
    return std::move(rewriter).finish();
  };
  EXPECT_EQ(to_string(specialise(4)),
            "input 'x' %0: float32[1, 4, 6]\n"
            "%1: float32[1, 2, 12] = reshape(%0)\n"
            "%2: float32[1, 2, 12] = map(%1) {x0 / 4}\n"
            "output 'y' %2\n");
  EXPECT_TRUE(
      fails_with("node 'pairs' (Reshape): the input [1, 3, 6] has 18", [&] { specialise(3); }));
}

}  // namespace
}  // namespace tenon::test
