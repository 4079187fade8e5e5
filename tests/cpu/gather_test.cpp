#include "cpu/backend.h"
#include "cpu/random_graph.h"

namespace tenon::test {
namespace {

template <class Index>
Tensor random_indices(Random& random, int64_t length) {
  Tensor indices(dtype_of<Index>(), random.chance(0.2) ? Shape{} : random_shape(random, 2, 30));
  for (Index& index : indices.values<Index>()) {
    index = static_cast<Index>(random.integer(-length, length - 1));
  }
  return indices;
}

TEST(Gather, MatchesTheReference) {
  Random random(1);
  for (int trial = 0; trial < trials(50); ++trial) {
    const Shape shape = random_shape(random, 3, 2000);
    const auto axis = static_cast<int>(random.integer(0, std::ssize(shape) - 1));
    RandomGraph graph(random);
    const ValueId table = graph.operand(shape, random.pick({DType::f32, DType::u8, DType::i64}));
    const ValueId indices =
        graph.dense(random.chance() ? random_indices<int32_t>(random, shape[axis])
                                    : random_indices<int64_t>(random, shape[axis]));
    graph.check(graph.add(prim::Gather{.axis = axis}, {table, indices}), "gather", 0);
  }
}

TEST(Gather, RejectsIndicesOutOfRange) {
  Builder builder;
  const ValueId table = builder.constant(Random(2).tensor({5, 4}));
  const ValueId indices = builder.input("indices", {DType::i64, {1}});
  builder.output("y", builder.add(prim::Gather{}, {table, indices}));
  const auto backend = cpu::make_backend(1);
  const auto plan = backend->plan(std::move(builder).finish(), Occasion::only);
  for (const int64_t index : {int64_t{5}, int64_t{-6}, std::numeric_limits<int64_t>::min()}) {
    float row[4];
    const void* const inputs[] = {&index};
    void* const outputs[] = {row};
    EXPECT_THROW(plan->run(*backend->workspace(), inputs, outputs, nullptr), InvalidError) << index;
  }
}

}  // namespace
}  // namespace tenon::test
