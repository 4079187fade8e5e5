// The products whose operands are all known only at run time: Attention and batched MatMul.
#include <cmath>
#include <limits>

#include "cpu/random_graph.h"

namespace tenon::test {
namespace {

int64_t random_size(Random& random) {
  return random.chance() ? random.pick<int64_t>({1, 3, 8, 15, 16, 32, 65}) : random.integer(1, 40);
}

Shape random_batch(Random& random) {
  Shape batch(random.integer(0, 2));
  for (int64_t& size : batch) size = random.integer(1, 3);
  return batch;
}

/// Matrices that have these batch dimensions, or broadcast to them.
Shape matrices(Random& random, Shape batch, int64_t rows, int64_t columns) {
  for (int64_t& size : batch) size = random.chance(0.2) ? 1 : size;
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

TEST(Attention, MatchesTheReference) {
  Random random(1);
  for (int trial = 0; trial < trials(60); ++trial) {
    const Shape batch = random_batch(random);
    const int64_t queries = random_size(random);
    const int64_t keys = random_size(random);
    const int64_t depth = random_size(random);
    RandomGraph graph(random);
    std::vector operands{graph.operand(matrices(random, batch, queries, depth)),
                         graph.operand(matrices(random, batch, keys, depth)),
                         graph.operand(matrices(random, batch, keys, random_size(random)))};
    if (random.chance()) {
      operands.push_back(graph.operand(
          matrices(random, batch, random.chance() ? 1 : queries, random.chance(0.2) ? 1 : keys)));
      // Some rows end up with no key at all.
      for (float& value : graph.inputs().back().values<float>()) {
        if (value < -0.5F) value = -std::numeric_limits<float>::infinity();
      }
    }
    const float scale = random.pick({1.0F, -1.0F}) / std::sqrt(static_cast<float>(depth));
    graph.check(graph.add(prim::Attention{scale}, operands), "attention");
  }
}

TEST(Attention, ReadsAndWritesHeadsInPlace) {
  constexpr int64_t kTokens = 101;
  constexpr int64_t kHeads = 4;
  constexpr int64_t kDepth = 15;
  Builder builder;
  const ValueId all = builder.input("qkv", {DType::f32, {kTokens, 3 * kHeads, kDepth}});
  std::vector<ValueId> operands;
  for (int64_t part = 0; part < 3; ++part) {
    const prim::Slice slice{{{0, kTokens}, {part * kHeads, kHeads}, {0, kDepth}}};
    operands.push_back(builder.add(prim::Transpose{{1, 0, 2}}, {builder.add(slice, {all})}));
  }
  const ValueId heads = builder.add(prim::Attention{0.25F}, operands);
  builder.output("y", builder.add(prim::Transpose{{1, 0, 2}}, {heads}));
  const Graph graph = std::move(builder).finish();
  Random random(2);
  EXPECT_EQ(expect_matches_reference(graph, random_inputs(graph, random)),
            std::vector<std::string>{"attention"});
}

void check_matmul(Random& random, const Shape& left, const Shape& right) {
  RandomGraph graph(random);
  std::vector operands{graph.operand(left), graph.operand(right)};
  if (random.chance()) operands.push_back(graph.operand({right.back()}));
  graph.check(graph.maybe_epilogue(graph.add(prim::MatMul{}, operands)), "batched matmul");
}

TEST(BatchedMatMul, MatchesTheReference) {
  Random random(3);
  for (int trial = 0; trial < trials(60); ++trial) {
    const Shape batch = random_batch(random);
    const int64_t depth = random_size(random);
    const Shape left = matrices(random, batch, random_size(random), depth);
    check_matmul(
        random, left,
        matrices(random, random.chance(0.2) ? Shape{} : batch, depth, random_size(random)));
  }
}

TEST(BatchedMatMul, CutsLargeOperandsIntoBandsAndBlocks) {
  Random random(4);
  check_matmul(random, {2, 3, 400}, {400, 413});
  check_matmul(random, {1, 500, 20}, {1, 20, 35});
}

}  // namespace
}  // namespace tenon::test
