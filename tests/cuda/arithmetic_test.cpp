// Reductions, attention and plain layers in the types and sizes that the shared cases leave out.
#include <cmath>
#include <limits>

#include "cpu/layers.h"
#include "cuda/harness.h"
#include "cuda/samples.h"

namespace tenon::test {
namespace {

using Kind = prim::Reduce::Kind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::vector<int> random_axes(Random& random, const Shape& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (random.chance()) axes.push_back(axis);
  }
  return axes.empty() ? std::vector{0} : axes;
}

void expect_exact_kernel(const Graph& graph, const std::string& kernel) {
  Random random(0);
  expect_matches_on_gpu(graph, random_inputs(graph, random), Mode{}, kernel);
}

TEST(GpuReduce, TakesEveryKindAndType) {
  Random random(1);
  for (int trial = 0; trial < trials(140); ++trial) {
    const auto kind = static_cast<Kind>(trial % 7);
    const DType dtype = random_dtype(random);
    // A long product of floats would vanish.
    Shape shape = random_shape(random, 4, kind == Kind::product ? 12 : 6000);
    std::vector<int> axes = random_axes(random, shape);
    if (kind >= Kind::argmax) {
      axes.resize(1);
    } else if (random.chance(0.1)) {
      shape[axes[0]] = 0;
    }
    RandomGraph graph(random);
    const ValueId x = graph.dense(random.tensor(shape, dtype));
    expect_matches_on_gpu(graph, graph.add(prim::Reduce{kind, axes}, {x}));
  }
}

TEST(GpuReduce, FindsTheFirstNanOrTheFirstOfEquals) {
  const float nan = std::nanf("");
  const Tensor rows = Tensor::from<float>(
      {3, 4}, {1, nan, 5, nan, -kInfinity, -kInfinity, -kInfinity, -kInfinity, 0, 2, 0, 2});
  for (const Kind kind : {Kind::argmax, Kind::argmin}) {
    for (const int axis : {0, 1}) {
      expect_matches_on_gpu(graph_of(prim::Reduce{kind, {axis}}, {rows.shape()}, DType::f32),
                            {rows}, 0);
    }
  }
}

TEST(GpuReduce, AveragesImagesOfAllSizes) {
  for (const Shape& shape : {Shape{1, 7, 7, 960}, Shape{9, 14, 14, 120}, Shape{1, 56, 56, 72},
                             Shape{2, 61, 59, 21}, Shape{1, 256, 256, 16}}) {
    for (const DType dtype : {DType::f32, DType::f16}) {
      expect_exact_kernel(graph_of(prim::Reduce{Kind::mean, {1, 2}}, {shape}, dtype), "reduce");
    }
  }
  expect_exact_kernel(graph_of(prim::Reduce{Kind::sum, {1}}, {{2, 300007}}, DType::i32), "parts");
}

TEST(GpuLines, SoftmaxAndNormalizeTakeEveryFloat) {
  Random random(2);
  for (int trial = 0; trial < trials(60); ++trial) {
    const Shape shape = random_shape(random, 4, 8000);
    const std::vector<int> axes = random_axes(random, shape);
    const Primitive primitive = random.chance() ? Primitive(prim::Normalize{axes, 1e-3F})
                                                : prim::Softmax{axes.back(), random.chance()};
    RandomGraph graph(random);
    expect_matches_on_gpu(graph,
                          graph.add(primitive, {graph.operand(shape, random_float_dtype(random))}));
  }
}

TEST(GpuLines, MayBeLongerThanTheRegistersHold) {
  expect_exact_kernel(graph_of(prim::Softmax{1}, {{3, 6625}}, DType::f16), "softmax");
  expect_exact_kernel(graph_of(prim::Softmax{1}, {{2, 40001}}, DType::f32), "softmax");
  expect_exact_kernel(graph_of(prim::Softmax{0}, {{2000, 5}}, DType::f32), "softmax");
  expect_exact_kernel(graph_of(prim::Normalize{{1, 2}, 1e-5F}, {{1, 90, 90, 8}}, DType::f32),
                      "reduce");
}

TEST(GpuLines, ASoftmaxTakesOverAProductWithOneVector) {
  for (int seed = 0; seed < 8; ++seed) {
    Layers layers(seed);
    const int64_t bins = std::array{16, 3, 100, 2001}.at(seed / 2);
    const ValueId x = layers.builder.add(prim::Softmax{3}, {layers.input({2, 9, 4, bins})});
    const ValueId y = seed % 2 == 0
                          ? layers.conv(x, 1, 1)
                          : layers.builder.add(prim::MatMul{}, {x, layers.weights({bins, 1}, 1)});
    const Graph graph = layers.finish(layers.random_epilogue(y));
    expect_matches_on_gpu(graph, random_inputs(graph, layers.random), Mode{.exact = seed % 3 != 0},
                          "expectation");
  }
}

TEST(GpuLines, NormalizeWithstandsAnOutlierInTheFirstElement) {
  const Tensor rows = Random(8).tensor({5, 1024}, DType::f16);
  constexpr uint16_t kThousand = 0x63D0;
  *static_cast<uint16_t*>(rows.data()) = kThousand;
  expect_matches_on_gpu(graph_of(prim::Normalize{{1}, 1e-5F}, {rows.shape()}, DType::f16), {rows},
                        1e-3);
}

TEST(GpuAttention, TakesEveryFloatAndHeadSize) {
  Random random(3);
  for (int trial = 0; trial < trials(50); ++trial) {
    const DType dtype = random_float_dtype(random);
    const auto depth = random.pick<int64_t>({0, 5, 32, 64, 80, 128, 256, 260});
    const int64_t keys = random.chance(0.1) ? 0 : random.integer(1, 150);
    const int64_t queries = random.integer(1, 40);
    const auto columns = random.pick<int64_t>({3, 24, 64, 128, 200});
    RandomGraph graph(random);
    const auto operand = [&](const Shape& shape) {
      return random.chance(0.3) && keys * depth > 0 ? graph.operand(shape, dtype)
                                                    : graph.dense(random.tensor(shape, dtype));
    };
    std::vector operands{operand({2, queries, depth}), operand({2, keys, depth}),
                         operand({1, keys, columns})};
    if (random.chance()) operands.push_back(operand({1, queries, keys}));
    const float scale = 1 / std::sqrt(static_cast<float>(depth + 1));
    expect_matches_on_gpu(graph, graph.add(prim::Attention{scale}, operands));
  }
}

TEST(GpuAttention, SuitsItsTilesToTheNumberOfHeads) {
  for (const DType dtype : {DType::f16, DType::f32}) {
    const auto check = [&](int64_t heads, int64_t tokens, int64_t depth) {
      const Shape shape{heads, tokens, depth};
      expect_exact_kernel(graph_of(prim::Attention{0.125F}, {shape, shape, shape}, dtype),
                          "attention");
    };
    check(2, 197, 64);
    check(1, 600, 32);
    check(60, 70, 16);
    check(400, 35, 8);
  }
}

TEST(GpuAttention, TakesMasksBeyondTheRangeOfFloat16) {
  const Shape shape{2, 20, 16};
  const Graph graph =
      graph_of(prim::Attention{0.25F}, {shape, shape, shape, {2, 1, 20}}, DType::f32);
  Random random(4);
  const std::vector<Tensor> inputs = random_inputs(graph, random);
  // The second head has every key masked.
  for (int64_t i = 7; i < 40; ++i)
    inputs[3].values<float>()[i] = std::numeric_limits<float>::lowest();
  expect_matches_on_gpu(graph, inputs, 2e-5);
}

prim::Window small_window(Random& random) {
  return {random.integer(1, 3), random.integer(1, 2), random.integer(1, 2), random.integer(0, 1),
          random.integer(0, 1)};
}

Shape random_image(Random& random, size_t axes, int64_t channels) {
  Shape image{random.integer(1, 2)};
  while (image.size() <= axes) image.push_back(random.integer(5, 7));
  image.push_back(channels);
  return image;
}

/// Bytes get zero points, one for all or one for each position along `axis`.
ValueId dot_operand(Random& random, RandomGraph& graph, const Shape& shape, DType dtype,
                    std::optional<int> axis) {
  const ValueId value = graph.operand(shape, dtype);
  if (size_of(dtype) > 1) return value;
  Quantization quantization{.axis = axis};
  for (int64_t i = 0; i < (axis ? shape[*axis] : 1); ++i) {
    quantization.scales.push_back(1);
    quantization.zero_points.push_back(static_cast<int32_t>(random.integer(0, 127)));
  }
  return graph.add(prim::Annotate{quantization}, {value});
}

DType random_dot_dtype(Random& random) {
  return random.pick({DType::f32, DType::f16, DType::bf16, DType::f64, DType::u8, DType::i8,
                      DType::i16, DType::i32, DType::u64});
}

TEST(GpuLayers, ConvolutionsTakeAnyRankTypeAndWeights) {
  Random random(5);
  for (int trial = 0; trial < trials(100); ++trial) {
    const DType dtype = random_dot_dtype(random);
    prim::Conv conv{{}, random.integer(1, 3), random.chance(0.3)};
    Shape weights{conv.groups * random.pick<int64_t>({1, 3, 4}), random.integer(1, 4)};
    for (int64_t axes = random.integer(1, 3); axes > 0; --axes) {
      weights.push_back(conv.windows.emplace_back(small_window(random)).size);
    }
    const Shape image = random_image(random, conv.windows.size(), conv.groups * weights[1]);
    RandomGraph graph(random);
    std::vector operands{dot_operand(random, graph, image, dtype, {}),
                         dot_operand(random, graph, weights, dtype, 0)};
    if (random.chance()) {
      operands.push_back(graph.operand({weights[0]}, size_of(dtype) == 1 ? DType::i32 : dtype));
    }
    expect_matches_on_gpu(graph, graph.add(conv, operands));
  }
}

TEST(GpuLayers, ProductsTakeAnyTypeAndDepth) {
  Random random(6);
  for (int trial = 0; trial < trials(50); ++trial) {
    const DType dtype = random_dot_dtype(random);
    const int64_t depth = random.integer(1, 20);
    const Shape left{random.pick<int64_t>({1, 3}), random.integer(1, 20), depth};
    Shape right{depth, random.integer(1, 20)};
    if (random.chance()) right.insert(right.begin(), random.pick<int64_t>({1, 3}));
    RandomGraph graph(random);
    const ValueId a = dot_operand(random, graph, left, dtype, 1);
    const ValueId b = dot_operand(random, graph, right, dtype, static_cast<int>(right.size()) - 1);
    expect_matches_on_gpu(graph, graph.add(prim::MatMul{}, {a, b}));
  }
  expect_exact_kernel(graph_of(prim::MatMul{}, {{3, 0}, {0, 5}}, DType::f32), "");
}

TEST(GpuLayers, PoolsTakeAnyRankAndType) {
  Random random(7);
  for (int trial = 0; trial < trials(60); ++trial) {
    prim::Pool pool{.kind = random.pick({prim::Pool::Kind::max, prim::Pool::Kind::average}),
                    .count_padding = random.chance()};
    for (int64_t axes = random.integer(1, 3); axes > 0; --axes) {
      pool.windows.push_back(small_window(random));
      pool.overhang.emplace_back(random.integer(0, 1));
    }
    const Shape image = random_image(random, pool.windows.size(), random.integer(1, 8));
    const DType dtype =
        random.pick({DType::f32, DType::f16, DType::f64, DType::u8, DType::i8, DType::i32});
    RandomGraph graph(random);
    const ValueId pooled = graph.add(pool, {dot_operand(random, graph, image, dtype, {})});
    expect_matches_on_gpu(graph, graph.add(prim::Annotate{}, {pooled}));
  }
}

}  // namespace
}  // namespace tenon::test
