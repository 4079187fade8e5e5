#include <cmath>

#include "cuda/harness.h"
#include "cuda/plan/primitives.h"
#include "cuda/samples.h"
#include "graph/reference.h"

namespace tenon::test {
namespace {

/// Makes many of the floats equal, and a few of them NaN.
void add_ties(Random& random, const Tensor& tensor) {
  for (float& value : tensor.values<float>()) {
    value = random.chance(0.01) ? std::nanf("") : std::round(value * 8) / 8;
  }
}

TEST(GpuTopK, MatchesTheReference) {
  Random random(1);
  for (int trial = 0; trial < trials(60); ++trial) {
    Shape shape = random_shape(random, 3, trial % 4 == 0 ? 4 : 3000);
    const auto axis = static_cast<int>(random.integer(0, std::ssize(shape) - 1));
    if (trial % 4 == 0) shape[axis] = random.pick<int64_t>({1024, 1025, 3000, 9001});
    const Tensor input = random.tensor(shape, random.chance() ? DType::f32 : random_dtype(random));
    if (input.dtype() == DType::f32) add_ties(random, input);
    const prim::TopK top{axis, random.integer(1, shape[axis]), random.chance()};
    expect_matches_on_gpu(graph_of(top, {shape}, input.dtype()), {input}, 0);
  }
}

/// Checks an `Nms` or a `NonZero`, whose result has its count along this axis.
void check_bounded(const Primitive& primitive, const std::vector<Tensor>& inputs, int axis,
                   const Mode& mode) {
  start_check([=] {
    std::vector<Type> types(inputs.size());
    std::vector<const Type*> pointers(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      types[i] = {inputs[i].dtype(), to_dims(inputs[i].shape())};
      pointers[i] = &types[i];
    }
    const Tensor expected = evaluate(primitive, pointers, inputs).front();
    const Graph graph = cuda::bounded_graph({primitive}, types);
    SCOPED_TRACE(to_string(types[0]));
    const Tensor room(DType::i64, to_shape(graph.type(graph.outputs[0].value).shape));
    const Results results = run_on_gpu(graph, inputs, {room, Tensor(DType::i64, {})}, mode);
    ASSERT_EQ(results.outputs[1].values<int64_t>()[0], expected.shape()[axis]);
    EXPECT_TRUE(close(Tensor(DType::i64, expected.shape(), results.outputs[0].data()), expected));
  });
}

TEST(GpuNonZero, MatchesTheReference) {
  Random random(2);
  const prim::NonZero non_zero{Symbol::fresh("count")};
  for (int trial = 0; trial < trials(20); ++trial) {
    const Tensor input = random.tensor(random_shape(random, 4, 5000),
                                       random.pick({DType::boolean, DType::f32, DType::i8}));
    if (input.dtype() == DType::f32) add_ties(random, input);
    check_bounded(non_zero, {input}, 1, {.exact = trial % 2 == 0});
  }
  for (const Shape& shape : {Shape{}, Shape{2, 0}, Shape{3, 90001}}) {
    check_bounded(non_zero, {random.tensor(shape, DType::boolean)}, 1, {});
  }
}

TEST(GpuNms, MatchesTheReference) {
  Random random(3);
  for (int trial = 0; trial < trials(30); ++trial) {
    const int64_t images = random.integer(1, 2);
    const int64_t boxes = std::array{600, 1, 40, 0, 1100}.at(trial % 5);
    std::vector inputs{random.tensor({images, boxes, 4}),
                       random.tensor({images, random.integer(1, 3), boxes}),
                       Tensor::from<int64_t>({}, {random.pick<int64_t>({-1, 3, 50, 1LL << 40})}),
                       Tensor::from<float>({}, {random.pick({0.0F, 0.25F, 0.5F})})};
    add_ties(random, inputs[0]);
    add_ties(random, inputs[1]);
    if (random.chance()) inputs.push_back(Tensor::from<float>({1}, {0.5F}));
    check_bounded(prim::Nms{Symbol::fresh("count"), random.chance(0.3)}, inputs, 0,
                  {.exact = trial % 2 == 0});
  }
}

TEST(GpuIota, Counts) {
  expect_matches_on_gpu(graph_of(prim::Iota{1000}, {}), {}, 0);
}

}  // namespace
}  // namespace tenon::test
