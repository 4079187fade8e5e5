// Copies, resizes, gathers and scatters beyond the shared cases.
#include <algorithm>
#include <limits>

#include "cpu/layers.h"
#include "cuda/harness.h"

namespace tenon::test {
namespace {

using Kind = prim::Gather::Kind;

TEST(GpuCopy, MovesAnyTypeBetweenAnyLayouts) {
  Random random(1);
  for (int trial = 0; trial < trials(100); ++trial) {
    RandomGraph graph(random);
    Shape shape = random_shape(random, 5, 30000);
    if (random.chance()) shape = {random.integer(1, 3), shape[0] + 40, shape.back() + 90};
    expect_matches_on_gpu(graph, graph.operand(shape, random_dtype(random)), 0);
  }
}

TEST(GpuCopy, TransposesThroughTiles) {
  Random random(2);
  for (const Shape& shape : {Shape{2, 40, 41, 3}, Shape{1, 3, 64, 64}, Shape{1, 120, 120, 80}}) {
    for (const DType dtype : {DType::f16, DType::u64}) {
      Layers layers(0);
      const Graph graph = layers.finish(
          layers.builder.add(prim::Transpose{{0, 3, 1, 2}}, {layers.input(shape, dtype)}));
      expect_matches_on_gpu(graph, random_inputs(graph, random), Mode{}, "transposed");
    }
  }
}

TEST(GpuCopy, KeepsAllBitsThroughAFloat) {
  Random random(5);
  for (const auto& [whole, real] : {std::pair(DType::i16, DType::f16),
                                    {DType::u16, DType::bf16},
                                    {DType::i32, DType::f32},
                                    {DType::u64, DType::f64}}) {
    RandomGraph graph(random);
    const ValueId floats = graph.add(prim::BitCast{real}, {graph.operand({30, 70}, whole)});
    const ValueId turned = graph.add(prim::Transpose{{1, 0}}, {floats});
    expect_matches_on_gpu(graph, graph.add(prim::BitCast{whole}, {turned}), 0);
  }
}

TEST(GpuPad, FillsAroundNothing) {
  Random random(3);
  RandomGraph graph(random);
  const ValueId x = graph.dense(random.tensor({3, 0, 8}, DType::f16));
  const prim::Pad pad{prim::Pad::Mode::constant, {0, 1, 0}, {1, 2, 0}};
  expect_matches_on_gpu(graph, graph.add(pad, {x, graph.operand({}, DType::f16)}), 0);
}

TEST(GpuResize, TakesEveryType) {
  Random random(4);
  for (int trial = 0; trial < trials(60); ++trial) {
    const DType dtype = random_dtype(random);
    const Shape shape = random_shape(random, 4, 600);
    prim::Resize resize;
    resize.axes.resize(shape.size());
    // Quarters of integers are exact, so ties round as in the reference.
    const bool interpolates = dtype != DType::i64 && dtype != DType::u64 && random.chance();
    if (interpolates) resize.mode = prim::Resize::Mode::linear;
    for (int turn = 0; turn < 2; ++turn) {
      const int64_t axis = random.integer(0, std::ssize(shape) - 1);
      resize.axes[axis] = {2 * shape[axis] + (interpolates ? 0 : random.integer(0, 1))};
    }
    RandomGraph graph(random);
    expect_matches_on_gpu(graph, graph.add(resize, {graph.operand(shape, dtype)}));
  }
}

TEST(GpuResize, KeepsAnInfinityFromTapsOfNoWeight) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const bool exact : {true, false}) {
    Layers layers(0);
    const prim::Resize resize{{prim::Resize::Axis{5}},
                              prim::Resize::Mode::linear,
                              prim::Resize::Coordinates::align_corners};
    const Graph graph = layers.finish(layers.builder.add(resize, {layers.input({3})}));
    const Tensor expected = Tensor::from<float>({5}, {1, kInfinity, kInfinity, kInfinity, 2});
    const Results results = run_on_gpu(graph, {Tensor::from<float>({3}, {1, kInfinity, 2})},
                                       {expected}, {.exact = exact});
    EXPECT_TRUE(close(results.outputs[0], expected, 0));
  }
}

/// Indices into a table of this shape, many of them repeated.
Tensor random_indices(Random& random, const prim::Gather& gather, const Shape& table) {
  Shape shape = random_shape(random, 2, random.chance(0.2) ? 1500 : 20);
  int64_t coordinates = 1;
  if (gather.kind == Kind::elements) {
    shape = table;
    for (int64_t& size : shape) size = random.chance(0.7) ? size : random.integer(1, size);
    shape[gather.axis] = random.integer(1, 30);
  } else if (gather.kind == Kind::points) {
    coordinates = random.integer(1, std::ssize(table) - gather.axis);
    shape.insert(shape.begin(), table.begin(), table.begin() + gather.axis);
    shape.push_back(coordinates);
  }
  Tensor indices(DType::i64, shape);
  for (int64_t i = 0; int64_t& index : indices.values<int64_t>()) {
    const int64_t size = table[gather.axis + i++ % coordinates];
    index = random.integer(-size, size - 1);
  }
  return indices;
}

prim::Gather random_gather(Random& random, const Shape& table) {
  return {random.pick({Kind::slices, Kind::elements, Kind::points}),
          static_cast<int>(random.integer(0, std::ssize(table) - 1))};
}

TEST(GpuGather, TakesEveryKind) {
  Random random(5);
  for (int trial = 0; trial < trials(80); ++trial) {
    const Shape shape = random_shape(random, 4, 500);
    const prim::Gather gather = random_gather(random, shape);
    RandomGraph graph(random);
    const ValueId table = graph.operand(shape, random_dtype(random));
    const ValueId indices = graph.dense(random_indices(random, gather, shape));
    expect_matches_on_gpu(graph, graph.add(gather, {table, indices}), 0);
  }
}

TEST(GpuScatter, AppliesRepeatedIndicesInOrder) {
  Random random(6);
  for (int trial = 0; trial < trials(80); ++trial) {
    const Shape shape = random_shape(random, 4, 200);
    const prim::Scatter scatter{random_gather(random, shape),
                                static_cast<prim::Scatter::Combine>(random.integer(0, 4))};
    // A long product of floats would vanish.
    const DType dtype =
        scatter.combine == prim::Scatter::Combine::multiply ? DType::i32 : random_dtype(random);
    const Tensor indices = random_indices(random, scatter.where, shape);
    const Type table_type{dtype, to_dims(shape)};
    const Type indices_type{DType::i64, to_dims(indices.shape())};
    const Shape updates =
        to_shape(infer(scatter.where, std::array{&table_type, &indices_type})[0].shape);
    RandomGraph graph(random);
    const std::vector operands{graph.operand(shape, dtype), graph.dense(indices),
                               graph.operand(updates, dtype)};
    expect_matches_on_gpu(graph, graph.add(scatter, operands));
  }
}

TEST(GpuGather, RejectsIndicesOutOfRange) {
  const Tensor rows = Random(7).tensor({5, 4});
  for (const bool scatters : {false, true}) {
    Layers layers(0);
    std::vector operands{layers.builder.constant(rows), layers.input({5}, DType::i64)};
    if (scatters) operands.push_back(operands[0]);
    const Primitive primitive = scatters ? Primitive(prim::Scatter{}) : prim::Gather{};
    const Graph graph = layers.finish(layers.builder.add(primitive, operands));
    for (const int64_t index : {int64_t{5}, int64_t{-6}, std::numeric_limits<int64_t>::min()}) {
      try {
        run_on_gpu(graph, {Tensor::from<int64_t>({5}, {0, 1, index, -5, 4})}, {rows});
        ADD_FAILURE() << index << " was accepted";
      } catch (const InvalidError& error) {
        EXPECT_NE(std::string(error.what()).find("index " + std::to_string(index)),
                  std::string::npos)
            << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace tenon::test
