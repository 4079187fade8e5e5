#include <cmath>

#include "core/helpers.h"
#include "expr/trace.h"

namespace tenon::test {
namespace {

using expr::Traced;

Tensor row(const std::vector<float>& values) {
  return floats({1, std::ssize(values), 1}, values);
}

TEST(Reference, MapBroadcastsAcrossBlocks) {
  const prim::Map add{finish(Traced::input(0, DType::f32) * 1000 + Traced::input(1, DType::f32))};
  std::vector<float> expected;
  for (int i = 0; i < 3 * 50 * 7; ++i) {
    const int value = (i / 350 * 7 + i % 7) * 1000 + i / 7 % 50;
    expected.push_back(static_cast<float>(value));
  }
  EXPECT_TRUE(close(run(add, {counting({3, 1, 7}), counting({1, 50, 1})}),
                    floats({3, 50, 7}, expected), 0));
  EXPECT_EQ(run(add, {counting({0, 1}), counting({1, 4})}).shape(), (Shape{0, 4}));
}

TEST(Reference, ConvolvesWithGroupsStridesAndDilation) {
  const prim::Conv conv{{{2, 2, 2, 1, 1}}, 2};
  EXPECT_TRUE(close(run(conv, {counting({1, 4, 2}), floats({2, 1, 2}, {1, 10, 100, 1000}),
                               floats({2}, {0.5, 0})}),
                    floats({1, 2, 2}, {20.5, 3000, 62.5, 7300})));
  EXPECT_TRUE(close(run(prim::Conv{{{2}, {2}}},
                        {counting({1, 2, 3, 1}), floats({1, 1, 2, 2}, {1, 10, 100, 1000})}),
                    floats({1, 1, 2, 1}, {4310, 5421})));
}

TEST(Reference, TransposedConvolutionSpreadsEachInput) {
  const prim::Conv conv{{{3, 2, 1, 1, -1}}, 1, true};
  EXPECT_TRUE(
      close(run(conv, {row({1, 2}), floats({1, 1, 3}, {1, 10, 100})}), row({10, 102, 20, 200, 0})));
}

TEST(Reference, QuantisedPaddingIsTheZeroPoint) {
  const Tensor image = Tensor::from<uint8_t>({1, 1, 1}, {255});
  const Quantization input{{1}, {5}};
  EXPECT_TRUE(close(run(prim::Conv{{{2, 1, 1, 1, 0}}},
                        {image, Tensor::from<int8_t>({2, 1, 2}, {9, 127, 9, -128})},
                        {input, {{1, 1}, {0, 2}, 0}}),
                    Tensor::from<int32_t>({1, 1, 2}, {250 * 127, 250 * -130})));
  EXPECT_TRUE(close(
      run(prim::Pool{prim::Pool::Kind::average, {{2, 1, 1, 1, 0}}, {0}, true}, {image}, {input}),
      Tensor::from<uint8_t>({1, 1, 1}, {130})));
}

TEST(Reference, PoolsCountPaddingButNotOverhang) {
  prim::Pool pool{prim::Pool::Kind::average, {{2, 2, 1, 1, 0}}, {1}, true};
  const Tensor image = row({-2, -4, -6, -8});
  EXPECT_TRUE(close(run(pool, {image}), row({-1, -5, -8})));
  pool.count_padding = false;
  EXPECT_TRUE(close(run(pool, {image}), row({-2, -5, -8})));
  pool.kind = prim::Pool::Kind::max;
  EXPECT_TRUE(close(run(pool, {image}), row({-2, -4, -8})));
}

TEST(Reference, MultipliesBatchesOfMatrices) {
  EXPECT_TRUE(
      close(run(prim::MatMul{}, {counting({2, 1, 2}), counting({2, 2}), floats({2}, {10, 20})}),
            floats({2, 1, 2}, {12, 23, 16, 31})));
  EXPECT_TRUE(close(run(prim::MatMul{}, {counting({2, 1, 1, 2}), counting({1, 2, 2, 1})}),
                    floats({2, 2, 1, 1}, {1, 3, 3, 13})));
  EXPECT_TRUE(
      close(run(prim::MatMul{}, {counting({1, 0}), counting({0, 2})}), floats({1, 2}, {0, 0})));
}

TEST(Reference, AttendsThroughAMask) {
  const Tensor keys = floats({3, 1}, {0, std::log(3.0F), 9});
  EXPECT_TRUE(
      close(run(prim::Attention{0.5}, {floats({2, 1}, {0, 2}), keys, floats({3, 1}, {4, 8, 99}),
                                       floats({1, 3}, {0, 0, -INFINITY})}),
            floats({2, 1}, {6, 7})));
}

TEST(Reference, Reduces) {
  using enum prim::Reduce::Kind;
  const Tensor x = floats({2, 3}, {1, 5, 5, 4, 2, 6});
  EXPECT_TRUE(
      close(run(prim::Reduce{sum, {0, 2}}, {counting({2, 2, 2})}), floats({1, 2, 1}, {10, 18})));
  EXPECT_TRUE(close(run(prim::Reduce{mean, {0}}, {x}), floats({1, 3}, {2.5, 3.5, 5.5})));
  EXPECT_TRUE(close(run(prim::Reduce{product, {1}}, {x}), floats({2, 1}, {25, 48})));
  EXPECT_TRUE(close(run(prim::Reduce{argmax, {1}}, {x}), integers({2, 1}, {1, 2})));
  EXPECT_TRUE(close(run(prim::Reduce{min, {0}}, {floats({2}, {1, NAN})}), floats({1}, {NAN})));
  EXPECT_TRUE(close(run(prim::Reduce{max, {0}}, {Tensor(DType::i8, {0})}),
                    Tensor::from<int8_t>({1}, {-128})));
}

TEST(Reference, NormalisesAlongInnerAxes) {
  const Tensor x = floats({2, 2}, {1000, 0, 1000, std::log(3.0F)});
  EXPECT_TRUE(close(run(prim::Softmax{0}, {x}), floats({2, 2}, {0.5, 0.25, 0.5, 0.75})));
  EXPECT_TRUE(
      close(run(prim::Softmax{0, true}, {floats({2}, {0, 1000})}), floats({2}, {-1000, 0})));
  EXPECT_TRUE(close(run(prim::Normalize{{0}, 3}, {counting({2, 2})}),
                    floats({2, 2}, {-0.5, -0.5, 0.5, 0.5})));
}

TEST(Reference, Rearranges) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(close(run(prim::Transpose{{2, 0, 1}}, {counting({2, 2, 2})}),
                    floats({2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7})));
  EXPECT_TRUE(
      close(run(prim::Slice{{{1, 1, INT64_MAX}, {2, 2, -2}}}, {x}), floats({1, 2}, {5, 3})));
  EXPECT_TRUE(
      close(run(prim::Broadcast{{2, 2}}, {counting({2, 1})}), floats({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(
      close(run(prim::Concat{1}, {counting({2, 1}), x}), floats({2, 4}, {0, 0, 1, 2, 1, 3, 4, 5})));
}

TEST(Reference, PadsInEveryMode) {
  using enum prim::Pad::Mode;
  const auto padded = [](prim::Pad::Mode mode) {
    return run(prim::Pad{mode, {0, 3, 0}, {0, 1, 0}}, {row({1, 2, 3}), floats({}, {9})});
  };
  EXPECT_TRUE(close(padded(constant), row({9, 9, 9, 1, 2, 3, 9})));
  EXPECT_TRUE(close(padded(edge), row({1, 1, 1, 1, 2, 3, 3})));
  EXPECT_TRUE(close(padded(reflect), row({2, 3, 2, 1, 2, 3, 2})));
  EXPECT_TRUE(close(padded(wrap), row({1, 2, 3, 1, 2, 3, 1})));
}

TEST(Reference, GathersAndScatters) {
  using enum prim::Gather::Kind;
  const Tensor x = counting({2, 3});
  const Tensor indices = integers({2, 1}, {-1, 0});
  EXPECT_TRUE(close(run(prim::Gather{slices, 1}, {x, indices}), floats({2, 2, 1}, {2, 0, 5, 3})));
  EXPECT_TRUE(close(run(prim::Gather{elements, 1}, {x, indices}), floats({2, 1}, {2, 3})));
  EXPECT_TRUE(
      close(run(prim::Gather{points, 0}, {x, indices}), floats({2, 3}, {3, 4, 5, 0, 1, 2})));
  EXPECT_TRUE(close(run(prim::Gather{points, 1}, {x, indices}), floats({2}, {2, 3})));
  EXPECT_TRUE(
      fails_with("index 2 is out of range", [&] { run(prim::Gather{}, {x, integers({}, {2})}); }));

  const std::vector<Tensor> inputs{x, integers({2, 2}, {1, 0, 1, 0}), floats({2}, {10, 20})};
  EXPECT_TRUE(close(run(prim::Scatter{{points}}, inputs), floats({2, 3}, {0, 1, 2, 20, 4, 5})));
  EXPECT_TRUE(close(run(prim::Scatter{{points}, prim::Scatter::Combine::add}, inputs),
                    floats({2, 3}, {0, 1, 2, 33, 4, 5})));
}

TEST(Reference, TopKPrefersLowerIndices) {
  const Tensor x = floats({4, 2}, {1, 7, 3, NAN, 3, 7, 4, 0});
  const std::vector<Tensor> top = run_all(prim::TopK{0, 2}, {x});
  EXPECT_TRUE(close(top[0], floats({2, 2}, {4, NAN, 3, 7})));
  EXPECT_TRUE(close(top[1], integers({2, 2}, {3, 1, 1, 0})));
  EXPECT_TRUE(close(run_all(prim::TopK{0, 2, false}, {x})[1], integers({2, 2}, {0, 3, 1, 0})));
}

TEST(Reference, SuppressesOverlappingBoxesPerClass) {
  const Tensor boxes = floats({1, 3, 4}, {0, 0, 1, 1, 1, 2, 0, 0, 5, 5, 6, 6});
  const Tensor scores = floats({1, 2, 3}, {0.5, 0.75, 0.25, 0.5, 0.5, 0.5});
  const auto kept = [&](int64_t most, float overlap, float score) {
    return run(prim::Nms{Symbol::fresh("count")},
               {boxes, scores, integers({}, {most}), floats({}, {overlap}), floats({}, {score})});
  };
  EXPECT_TRUE(close(kept(9, 0.25, 0.25), integers({3, 3}, {0, 0, 1, 0, 1, 0, 0, 1, 2})));
  EXPECT_TRUE(close(kept(2, 0.5, 0), integers({4, 3}, {0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 1})));
  EXPECT_TRUE(close(kept(9, 0.5, 1), integers({0, 3}, {})));
}

TEST(Reference, FindsNonZeros) {
  EXPECT_TRUE(
      close(run(prim::NonZero{Symbol::fresh("count")}, {floats({2, 2}, {0, 0.5, -1, -0.0})}),
            integers({2, 2}, {0, 1, 1, 0})));
}

}  // namespace
}  // namespace tenon::test
