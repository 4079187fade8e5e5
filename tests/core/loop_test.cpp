#include <gtest/gtest.h>

#include "base/fail.h"
#include "graph/builder.h"
#include "graph/reference.h"

namespace tenon {
namespace {

/// Each turn appends its number to a list, and scans the list's length.
Graph counting(DType carried = DType::i64) {
  const Symbol length = Symbol::fresh("length");
  const Symbol turns = Symbol::fresh("turns");
  Builder body;
  const ValueId number = body.input("turn", {DType::i64});
  const ValueId list = body.input("list", {DType::i64, {Dim(length)}});
  body.output("goes on", body.constant(Tensor::from<bool>({}, {true})));
  body.output("list", body.add(prim::Concat{0}, {list, body.add(prim::Reshape{{1}}, {number})}));
  body.output("length", body.add(prim::Sizes{{Dim(length)}, {}}, {}));
  const prim::Loop loop{std::make_shared<const Graph>(std::move(body).finish()),
                        1,
                        {{DType::i64, {Dim(length)}}, {DType::i64, {Dim(turns)}}},
                        {length, turns}};

  Builder builder;
  const std::vector<ValueId> results = builder.add_node(
      loop, {builder.input("most", {DType::i64}), builder.constant(Tensor::from<bool>({}, {true})),
             builder.input("start", {carried, {1}})});
  builder.output("list", results[0]);
  builder.output("lengths", results[1]);
  return std::move(builder).finish();
}

std::vector<Shape> count_to(int64_t most) {
  const Graph graph = counting();
  verify(graph);
  std::vector<Shape> lists;
  const std::array inputs{Tensor::from<int64_t>({}, {most}), Tensor::from<int64_t>({1}, {7})};
  for (const Tensor& output : evaluate(graph, inputs)) {
    lists.emplace_back(output.values<int64_t>().begin(), output.values<int64_t>().end());
  }
  return lists;
}

TEST(Loop, BindsItsSymbolsAnewInEachTurn) {
  EXPECT_EQ(count_to(3), (std::vector<Shape>{{7, 0, 1, 2}, {1, 2, 3}}));
}

TEST(Loop, MayTakeNoTurn) {
  EXPECT_EQ(count_to(-1), (std::vector<Shape>{{7}, {}}));
}

TEST(Loop, RefusesValuesThatItsBodyDoesNotTake) {
  EXPECT_THROW(counting(DType::f32), InvalidError);
}

TEST(Assume, IsDroppedOrRefusedOnceItsConditionIsKnown) {
  Builder builder;
  const ValueId x = builder.input("x", {DType::f32, {2}});
  EXPECT_NE(builder.add(prim::Assume{Dim(Symbol::fresh("n")), "no"}, {x}), x);
  EXPECT_EQ(builder.add(prim::Assume{2, "no"}, {x}), x);
  EXPECT_THROW(builder.add(prim::Assume{0, "no"}, {x}), UnsupportedError);
}

}  // namespace
}  // namespace tenon
