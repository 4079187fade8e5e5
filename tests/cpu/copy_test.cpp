#include <cstring>
#include <numeric>

#include "cpu/plan/primitives.h"
#include "cpu/random_graph.h"

namespace tenon::test {
namespace {

/// A view of `shape` with its axes in any order, with gaps and reversals, and the size of its
/// buffer.
std::pair<View, int64_t> random_view(Random& random, int buffer, DType dtype, const Shape& shape) {
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random.chance()) std::swap(order[0], order[random.integer(0, std::ssize(shape) - 1)]);
  View view{buffer, 0, dtype, shape, shape};
  int64_t stride = 1;
  for (const size_t axis : order) {
    if (random.chance(0.15)) stride += random.integer(1, 3);
    const bool reversed = random.chance(0.1);
    view.strides[axis] = reversed ? -stride : stride;
    if (reversed) view.offset += (shape[axis] - 1) * stride;
    stride *= shape[axis];
  }
  return {view, stride};
}

TEST(Copy, MovesEachElementAndTouchesNothingElse) {
  Random random(1);
  for (int trial = 0; trial < trials(600); ++trial) {
    const DType dtype =
        random.chance(0.7) ? DType::u32 : random.pick({DType::u8, DType::u16, DType::u64});
    const Shape shape = random_shape(random, 5, trial % 20 == 0 ? 40000 : 1500);
    auto [from, from_size] = random_view(random, 0, dtype, shape);
    const auto [to, to_size] = random_view(random, 1, dtype, shape);
    if (random.chance(0.15)) from.strides[random.integer(0, from.rank() - 1)] = 0;

    const Tensor source = random.tensor({from_size}, dtype);
    const auto size = static_cast<int64_t>(size_of(dtype));
    auto* source_bytes = static_cast<std::byte*>(source.data());
    std::vector<std::byte> expected(to_size * size);
    for (int64_t i = 0, count = to.size(); i < count; ++i) {
      std::memcpy(&expected[(to.offset + offset_of(to, to.rank(), i)) * size],
                  source_bytes + (from.offset + offset_of(from, from.rank(), i)) * size, size);
    }
    for_each_target([&] {
      std::vector<std::byte> actual(expected.size());
      std::byte* const buffers[] = {source_bytes, actual.data()};
      const cpu::Step step = copy_step(cpu::Machine::detect(3), from, to);
      for (int64_t task = 0; task < step.tasks; ++task) step.run(task, {buffers});
      EXPECT_EQ(std::memcmp(actual.data(), expected.data(), actual.size()), 0) << "trial " << trial;
    });
  }
}

TEST(Copy, TransposesNarrowAndWideImages) {
  Random random(2);
  for (const int64_t channels : {2, 3, 4, 5, 21, 84}) {
    for (const Shape& shape : {Shape{2, 301, channels}, Shape{2, channels, 301}}) {
      Builder builder;
      const ValueId x = builder.input("x", {DType::f32, to_dims(shape)});
      builder.output("y", builder.add(prim::Transpose{{0, 2, 1}}, {x}));
      const Graph graph = std::move(builder).finish();
      EXPECT_TRUE(ran(expect_matches_reference(graph, random_inputs(graph, random), 0), "copy"));
    }
  }
}

TEST(Pad, MatchesTheReferenceInEveryMode) {
  using Mode = prim::Pad::Mode;
  Random random(3);
  for (int trial = 0; trial < trials(80); ++trial) {
    const DType dtype = random.pick({DType::f32, DType::f32, DType::u8, DType::i64});
    const Shape shape = random_shape(random, 4, 1000);
    prim::Pad pad{random.pick({Mode::constant, Mode::edge, Mode::reflect, Mode::wrap}),
                  Dims(shape.size()), Dims(shape.size())};
    for (int turn = 0; turn < 2; ++turn) {
      const int64_t axis = random.integer(0, std::ssize(shape) - 1);
      pad.before[axis] = random.integer(0, 5);
      pad.after[axis] = random.integer(pad.before[axis] == 0 ? 1 : 0, 5);
    }
    RandomGraph graph(random);
    graph.check(graph.add(pad, {graph.operand(shape, dtype), graph.operand({}, dtype)}), "pad", 0);
  }
}

}  // namespace
}  // namespace tenon::test
