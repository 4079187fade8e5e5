// The cost model's favourite is only one of the kernels that tuning may choose. These try the rest.

#include <fmt/format.h>

#include "cpu/integer_layers.h"
#include "cuda/driver/gpu.h"
#include "cuda/harness.h"
#include "cuda/plan/planner.h"
#include "cuda/run/choices_file.h"

namespace tenon::test {
namespace {

using cuda::Precision;

Blob text_blob(std::string name, const std::string& text) {
  return {std::move(name),
          Tensor::from({std::ssize(text)}, std::vector<uint8_t>(text.begin(), text.end()))};
}

/// Runs every few candidates of each decision. On a GPU said to have few multiprocessors and little
/// cache, small layers get the kernels that large ones would. One of the steps must be a `kernel`.
void expect_candidates_match(Layers& layers, ValueId result, Precision precision,
                             int multiprocessors, const std::string& kernel = "dot") {
  const Graph graph = layers.finish(result);
  const std::vector<Tensor> inputs = random_inputs(graph, layers.random);
  cuda::Target target = cuda::Gpu::open(0).target();
  target.multiprocessors = multiprocessors;
  target.l2_bytes = int64_t{multiprocessors} << 12;
  PackCache packs;
  const auto decisions = cuda::Planner::plan(graph, {target, precision}, packs).decisions;
  const std::string scope =
      fmt::format("sm_{} {}", target.architecture,
                  std::array{"fp32", "tf32", "half"}.at(static_cast<int>(precision)));

  const int rounds = trials(12);
  for (int round = 0; round < rounds; ++round) {
    cuda::Choices choices;
    for (auto [problem, candidates, taken] : decisions) {
      std::erase(candidates, "apart");
      if (!candidates.empty()) choices[problem] = candidates[round * candidates.size() / rounds];
    }
    const std::string rates =
        fmt::format("{} {} {} {} {}", multiprocessors, target.shared_bytes, target.l2_bytes,
                    target.bytes_per_second, target.flops_per_second);
    const Mode mode{
        precision,
        true,
        {text_blob("choices", cuda::format_choices(scope, choices)), text_blob("target", rates)}};
    expect_matches_on_gpu(graph, inputs, mode, kernel);
  }
}

/// A layer's result, which the layer after it reads in place as the tensor cores take it.
ValueId stored(Layers& layers, const Shape& shape) {
  const ValueId x = layers.input(shape);
  return layers.builder.add(prim::Pool{prim::Pool::Kind::max, {{}, {}}, {0, 0}}, {x});
}

struct Case {
  Precision precision;
  int multiprocessors;
};

class Tiles : public testing::TestWithParam<Case> {
 protected:
  void check(ValueId result, const std::string& kernel = "dot") {
    expect_candidates_match(layers, result, GetParam().precision, GetParam().multiprocessors,
                            kernel);
  }

  Layers layers{1};
};

TEST_P(Tiles, Pointwise) {
  const ValueId x = stored(layers, {2, 13, 11, 200});
  check(layers.add(layers.conv(x, 136, 1), layers.input({2, 13, 11, 136})));
}

TEST_P(Tiles, Attention) {
  const std::vector operands{stored(layers, {1, 2, 75, 64}), stored(layers, {1, 2, 150, 64}),
                             stored(layers, {1, 2, 150, 40})};
  check(layers.builder.add(prim::Attention{0.125F}, operands), "attention");
}

TEST_P(Tiles, TheMeanOfAnImage) {
  const prim::Reduce mean{prim::Reduce::Kind::mean, {1, 2}};
  check(layers.builder.add(mean, {layers.input({1, 90, 91, 24})}), "reduce");
}

TEST_P(Tiles, AnUpsampledOperand) {
  using Axis = prim::Resize::Axis;
  const ValueId coarse =
      layers.builder.add(prim::Resize{{{}, Axis{10}, Axis{12}, {}}}, {layers.input({2, 5, 4, 24})});
  check(layers.add(layers.conv(layers.input({2, 10, 12, 16}), 24, 1), coarse));
}

TEST_P(Tiles, Windows) {
  check(layers.hard_swish(layers.conv(stored(layers, {3, 9, 14, 72}), 64, 3)));
}

TEST_P(Tiles, StridedWindowsOfFewChannels) {
  check(layers.conv(stored(layers, {1, 45, 37, 24}), 21, 3, 2));
}

TEST_P(Tiles, APlanarImage) {
  const ValueId image =
      layers.builder.add(prim::Transpose{{0, 2, 3, 1}}, {layers.input({2, 3, 41, 50})});
  check(layers.conv(image, 32, 7, 2));
}

TEST_P(Tiles, WindowsThatDoNotOverlap) {
  const prim::Window patch{8, 8};
  const prim::Window dilated{3, 1, 9, 9, 9};
  const ValueId x = layers.conv(layers.input({1, 96, 88, 3}), 32, {{patch, patch}});
  check(layers.conv(x, 16, {{dilated, dilated}}));
}

TEST_P(Tiles, Depthwise) {
  const ValueId x = layers.conv(stored(layers, {2, 29, 22, 88}), 88, 5, 2, 88);
  const prim::Window dilated{3, 1, 2, 2, 1};
  check(layers.hard_swish(layers.conv(x, 88, {{dilated, dilated}, 88})), "depthwise");
}

TEST_P(Tiles, AnExpansionAndItsDepthwiseLayer) {
  for (const auto& [size, stride] : {std::pair(3, 2), std::pair(5, 1)}) {
    layers = Layers(size);
    const ValueId wide = layers.hard_swish(layers.conv(stored(layers, {2, 23, 18, 24}), 72, 1));
    check(layers.hard_swish(layers.conv(wide, 72, size, stride, 72)), "expand");
  }
}

TEST_P(Tiles, ASqueezeAndExciteBlock) {
  const ValueId x = layers.conv(layers.input({3, 11, 9, 120}), 120, 5, 1, 120);
  const ValueId mean = layers.builder.add(prim::Reduce{prim::Reduce::Kind::mean, {1, 2}}, {x});
  const ValueId gate = layers.conv(layers.hard_swish(layers.conv(mean, 30, 1)), 120, 1);
  const ValueId open = layers.builder.map({gate}, [](auto in) { return sigmoid(in[0]); });
  check(layers.conv(layers.builder.map({x, open}, [](auto in) { return in[0] * in[1]; }), 40, 1),
        "excite");
}

INSTANTIATE_TEST_SUITE_P(OnGpus, Tiles,
                         testing::Values(Case{Precision::half, 132}, Case{Precision::half, 2},
                                         Case{Precision::fp32, 132}, Case{Precision::fp32, 2},
                                         Case{Precision::tf32, 16}));

struct ByteCase {
  DType input;
  int32_t input_zero;
  /// Otherwise each channel of the weights has a zero point.
  bool symmetric;
  int multiprocessors;
};

/// All scales are powers of two, so that results must be exact.
class ByteTiles : public testing::TestWithParam<ByteCase> {
 protected:
  ValueId sums(ValueId x, int64_t channels, const prim::Conv& conv) {
    const Shape shape{channels, layers.shape(x)[3] / conv.groups, conv.windows[0].size,
                      conv.windows[1].size};
    const ValueId weights = layers.builder.constant(layers.random.tensor(shape, layers.any_type()));
    const prim::Annotate zero{Quantization{{1}, {GetParam().input_zero}}};
    return layers.builder.add(conv,
                              {layers.builder.add(zero, {x}),
                               layers.with_zero_points(weights, channels, GetParam().symmetric)});
  }

  ValueId input(const Shape& shape) { return layers.input(shape, GetParam().input); }

  using Traced = expr::Traced;
  /// Gets the bytes of a layer, and the elements of another tensor.
  using Follower = std::function<Traced(const Traced& bytes, const Traced& other)>;

  /// With a scale and a shift for each channel, and in the same `Map` whatever follows.
  ValueId requantized(ValueId x, const Follower& follower = {}) {
    const Shape shape{1, 1, 1, layers.shape(x)[3]};
    std::vector<float> scales;
    std::vector<float> shifts;
    for (int64_t i = 0; i < shape[3]; ++i) {
      scales.push_back(layers.random.pick({0x1p-11F, 0x1p-12F}));
      shifts.push_back(static_cast<float>(layers.random.integer(-9, 9)));
    }
    const auto constant = [&](const std::vector<float>& values) {
      return layers.builder.constant(Tensor::from(shape, values));
    };
    const ValueId other = input(layers.shape(x));
    return layers.builder.map({x, constant(scales), constant(shifts), other}, [&](auto in) {
      const Traced real = cast(in[0], DType::f32) * in[1] + in[2];
      const Traced bytes = cast(round(real / 0.5) + 40, GetParam().input);
      return follower ? follower(bytes, in[3]) : bytes;
    });
  }

  void check(ValueId result, const std::string& kernel = "dot-int8") {
    expect_candidates_match(layers, result, Precision::fp32, GetParam().multiprocessors, kernel);
  }

  IntegerLayers layers{1};
};

TEST_P(ByteTiles, PointwiseWithAResidualSum) {
  check(requantized(sums(input({2, 13, 11, 400}), 136, {{{}, {}}}), [](auto a, auto b) {
    return cast(round(cast(a, DType::f32) * 0.5 + cast(b, DType::f32)) + 2, DType::u8);
  }));
}

TEST_P(ByteTiles, Windows) {
  check(requantized(sums(input({3, 9, 14, 144}), 128, three_by_three())));
}

TEST_P(ByteTiles, ActivationsAreLookedUp) {
  const auto activation = [&](const Traced& bytes, const Traced& other) {
    const Traced real = cast(bytes, DType::f32) - 40;
    return max(cast(round(real * clamp(real + 8, 0, 16) / 16) + 2, other.dtype()), other);
  };
  const ValueId x = requantized(sums(input({2, 13, 11, 32}), 32, three_by_three(32)), activation);
  check(requantized(sums(x, 32, {{{}, {}}}), activation), "table");
}

TEST_P(ByteTiles, WholeSumsOfGroupsOfFewChannels) {
  check(sums(input({1, 25, 17, 42}), 22, three_by_three(2)));
}

TEST_P(ByteTiles, APlanarImage) {
  const ValueId image = layers.builder.add(prim::Transpose{{0, 2, 3, 1}}, {input({2, 3, 41, 50})});
  const prim::Window window{7, 2, 1, 3, 3};
  check(requantized(sums(image, 64, {{window, window}})));
}

TEST_P(ByteTiles, Depthwise) {
  check(requantized(sums(input({2, 29, 22, 96}), 96, three_by_three(96))), "depthwise-int8");
}

INSTANTIATE_TEST_SUITE_P(OnGpus, ByteTiles,
                         testing::Values(ByteCase{DType::u8, 0, true, 2},
                                         ByteCase{DType::u8, 131, true, 132},
                                         ByteCase{DType::i8, -128, true, 2},
                                         ByteCase{DType::i8, 7, false, 132}));

}  // namespace
}  // namespace tenon::test
