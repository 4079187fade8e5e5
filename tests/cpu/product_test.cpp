#include "cpu/plan/products/product.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/float_mode.h"
#include "cpu/kernels/paired_dot.h"
#include "cpu/layers.h"
#include "cpu/plan/rectified.h"

namespace tenon::test {
namespace {

using Kind = cpu::Method::Kind;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Rows times weights [columns, depth], whose values a case may spoil before the check.
struct Operands {
  explicit Operands(uint64_t seed) : random(seed) {}

  float& input(int64_t row, int64_t k) const { return inputs.values<float>()[row * depth + k]; }
  float& weight(int64_t column, int64_t k) const {
    return weights.values<float>()[column * depth + k];
  }
  int64_t any(int64_t count) { return random.integer(0, count - 1); }
  void scale_channel(int64_t k, float of_inputs, float of_weights) const {
    for (int64_t row = 0; row < rows; ++row) input(row, k) *= of_inputs;
    for (int64_t column = 0; column < columns; ++column) weight(column, k) *= of_weights;
  }

  /// Nothing if the method cannot run here.
  std::optional<Tensor> multiply(Kind kind) const {
    cpu::Machine machine = cpu::Machine::detect(1);
    machine.pairing = cpu::Pairing::always;
    machine.allows_half = true;
    const cpu::Workload work{rows, 1, depth, columns, true};
    const auto offer = kind == Kind::paired   ? cpu::paired_method
                       : kind == Kind::sparse ? cpu::sparse_method
                                              : cpu::half_method;
    if (!offer(work, machine)) return std::nullopt;
    const cpu::Filter filter{weights, {depth, 1}};
    const cpu::Extent window{1, 1, depth};
    const auto fill = [&](const cpu::Panel& panel, std::byte* to) {
      cpu::pack_weights(filter, panel, window, to);
    };
    PackCache packs;
    const auto product =
        cpu::make_product(kind, {filter, window, columns, 1, "test", {}, fill}, machine, packs);

    Tensor out(DType::f32, {rows, columns});
    const Tensor memory(DType::u8, {product->scratch_bytes(rows, 1)});
    auto* scratch = static_cast<std::byte*>(memory.data());
    cpu::DotCall call{.rows = rows,
                      .depth = depth,
                      .input = inputs.data(),
                      .input_stride = depth,
                      .out_stride = columns};
    const KernelFloatMode mode;
    product->prepare(call, scratch);
    for (const cpu::Panel& panel : product->panels()) {
      call.columns = panel.channels.size();
      call.weights = product->weights(panel, {0, 1}).data();
      call.out = out.values<float>().data() + panel.channels.begin;
      product->multiply(call, scratch);
    }
    return out;
  }

  /// A result, and the sum of the sizes of its products.
  std::pair<double, double> exact(int64_t row, int64_t column) const {
    std::pair<double, double> sums;
    for (int64_t k = 0; k < depth; ++k) {
      const double term = double{input(row, k)} * weight(column, k);
      sums.first += term;
      sums.second += std::abs(term);
    }
    return sums;
  }

  /// Each result is held to the size of its own products, not to that of the largest result.
  testing::AssertionResult is_product(const Tensor& out) const {
    for (int64_t i = 0; i < out.size(); ++i) {
      const auto [exact, size] = this->exact(i / columns, i % columns);
      const double actual = out.values<float>()[i];
      const bool is_right = std::isnan(exact)   ? std::isnan(actual)
                            : std::isinf(exact) ? actual == exact
                                                : std::abs(actual - exact) <= 2e-6 * size;
      if (!is_right)
        return testing::AssertionFailure() << fmt::format("{} for {} at {}", actual, exact, i);
    }
    return testing::AssertionSuccess();
  }

  Random random;
  int64_t rows = random.integer(1, 13);
  int64_t depth = random.pick<int64_t>({47, 64, 100, 290});
  int64_t columns = random.pick<int64_t>({7, 40, 64, 80});
  Tensor inputs = random.tensor({rows, depth});
  Tensor weights = random.tensor({columns, depth});
};

const std::vector<std::pair<std::string, void (*)(Operands&)>> kSpoilers{
    {"nothing", [](Operands& /*x*/) {}},
    {"large inputs",
     [](Operands& x) {
       for (int64_t k = 0; k < x.depth; ++k) x.scale_channel(k, 1e9F, 1e-5F);
     }},
    {"huge inputs",
     [](Operands& x) {
       for (int64_t k = 0; k < x.depth; ++k) x.scale_channel(k, 5e37F, 1e-32F);
     }},
    {"tiny inputs",
     [](Operands& x) {
       for (int64_t k = 0; k < x.depth; ++k) x.scale_channel(k, 1e-25F, 1e24F);
     }},
    {"an outlying channel", [](Operands& x) { x.scale_channel(x.any(x.depth), 1e7F, 1e-7F); }},
    {"an outlying channel without weights",
     [](Operands& x) { x.scale_channel(x.any(x.depth), 1e15F, 0); }},
    {"an outlying channel that one column ignores",
     [](Operands& x) {
       x.scale_channel(3, 1e8F, 1);
       x.weight(x.any(x.columns), 3) = 0;
     }},
    {"a huge row",
     [](Operands& x) {
       for (int64_t k = 0; k < x.depth; ++k) x.input(0, k) *= 1e8F;
     }},
    {"a huge column",
     [](Operands& x) {
       for (int64_t k = 0; k < x.depth; ++k) x.weight(1, k) *= 1e8F;
     }},
    {"columns of zeros and of almost zeros",
     [](Operands& x) {
       for (int64_t i = 0; i < x.depth * x.columns / 2; ++i)
         x.weight(i / x.depth * 2 % (x.columns - 1), i % x.depth) *= 0;
       for (int64_t k = 0; k < x.depth; k += 5) x.weight(0, k) = 1e-25F;
     }},
    {"no inputs", [](Operands& x) { std::ranges::fill(x.inputs.values<float>(), 0.0F); }},
    {"no weights", [](Operands& x) { std::ranges::fill(x.weights.values<float>(), 0.0F); }},
    {"blocks of different size",
     [](Operands& x) {
       for (int64_t k = 0; k < x.depth; ++k) {
         if (k % 2 == 0) x.scale_channel(k, 1e6F, 1);
         for (int64_t column = k % 2; column < x.columns; column += 2) x.weight(column, k) *= 1e-9F;
       }
     }},
    {"an infinite input", [](Operands& x) { x.input(x.any(x.rows), x.any(x.depth)) = -kInfinity; }},
    {"a NaN", [](Operands& x) { x.input(x.any(x.rows), x.any(x.depth)) = std::nanf(""); }},
    {"an infinite weight",
     [](Operands& x) { x.weight(x.any(x.columns), x.any(x.depth)) = kInfinity; }},
};

TEST(Product, FastMethodsKeepEachResultAccurate) {
  int checked = 0;
  for (int seed = 0; seed < trials(6) * std::ssize(kSpoilers); ++seed) {
    Operands operands(seed);
    if (seed % 4 != 0) {
      for (float& value : operands.inputs.values<float>()) value = std::max(value - 0.3F, 0.0F);
    }
    const auto& [name, spoil] = kSpoilers[seed % kSpoilers.size()];
    spoil(operands);
    for_each_target([&] {
      for (const Kind kind : {Kind::paired, Kind::sparse}) {
        const std::optional<Tensor> out = operands.multiply(kind);
        if (!out) continue;
        ++checked;
        EXPECT_TRUE(operands.is_product(*out))
            << name << (kind == Kind::paired ? ", paired" : ", sparse") << ", seed " << seed;
      }
    });
  }
  if (checked == 0) GTEST_SKIP() << "this CPU has only the plain method";
}

TEST(Product, HalfKeepsTenBitsOfEachRow) {
  int checked = 0;
  for (int seed = 0; seed < trials(4) * std::ssize(kSpoilers); ++seed) {
    Operands operands(seed);
    const auto& [name, spoil] = kSpoilers[seed % kSpoilers.size()];
    spoil(operands);
    for_each_target([&] {
      const std::optional<Tensor> out = operands.multiply(Kind::half);
      if (!out) return;
      ++checked;
      for (int64_t row = 0; row < operands.rows; ++row) {
        double error = 0;
        double size = 0;
        for (int64_t column = 0; column < operands.columns; ++column) {
          const auto [exact, terms] = operands.exact(row, column);
          const double actual = out->values<float>()[row * operands.columns + column];
          ASSERT_EQ(std::isfinite(actual), std::isfinite(exact)) << name << ", seed " << seed;
          if (!std::isfinite(exact)) continue;
          error += std::abs(actual - exact);
          size += terms;
        }
        EXPECT_LE(error, 0x1p-10 * size) << name << ", seed " << seed;
      }
    });
  }
  if (checked == 0) GTEST_SKIP() << "floats are as fast on this CPU";
}

ValueId relu(Layers& layers, ValueId x, float threshold = 0) {
  return layers.builder.map({x}, [=](auto in) { return max(in[0] - threshold, 0); });
}

TEST(Product, LayersAfterAReluAreRightAtEveryDensity) {
  for (int seed = 0; seed < trials(16); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const int64_t size = random.pick<int64_t>({1, 1, 2});
    const ValueId x = layers.input({random.integer(1, 2), random.integer(2, 13),
                                    random.integer(2, 13), random.integer(60, 210)});
    const ValueId y = layers.conv(relu(layers, x, random.pick({-3.0F, 0.0F, 1.0F, 9.0F})),
                                  random.pick<int64_t>({64, 80, 112, 128}), size, size);
    EXPECT_FALSE(layers.check(layers.random_epilogue(y)).empty());
  }
}

TEST(Product, OnlyWhatHasManyZerosCountsAsRectified) {
  Layers layers(0);
  const ValueId x = layers.input({1, 4, 4, 8});
  const ValueId gate = layers.input({1, 1, 1, 8});
  const auto product = [&](ValueId a, ValueId b) {
    return layers.builder.map({a, b}, [](auto in) { return in[0] * in[1]; });
  };
  const std::vector<std::pair<ValueId, bool>> cases{
      {x, false},
      {relu(layers, x), true},
      {layers.builder.map({x}, [](auto in) { return clamp(in[0], 0, 6); }), true},
      {layers.hard_swish(x), false},
      {product(relu(layers, x), gate), true},
      {product(x, relu(layers, gate)), false}};
  for (size_t i = 0; i < cases.size(); ++i)
    layers.builder.output(std::to_string(i), cases[i].first);
  const Graph graph = layers.finish(layers.add(x, x));
  for (size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(cpu::is_rectified(graph, graph.outputs[i].value), cases[i].second) << i;
}

class AlwaysPaired : public testing::Test {
 protected:
  void SetUp() override { setenv("TENON_TWO_PIPE", "1", 1); }
  void TearDown() override { unsetenv("TENON_TWO_PIPE"); }
};

TEST_F(AlwaysPaired, DirectAndWinogradLayers) {
  if (cpu::paired_kernels() == nullptr) GTEST_SKIP() << "this CPU has no paired kernel";
  std::vector<std::string> kernels;
  for (int seed = 0; seed < 24; ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const bool is_deep = seed % 8 == 0;
    const int64_t side = is_deep ? 5 : random.integer(7, 16);
    const ValueId x =
        layers.sliced_input({random.integer(1, 2), side, side + 1,
                             is_deep ? random.integer(290, 600) : random.integer(5, 70)});
    const prim::Conv any{{layers.random_window(side), layers.random_window(side)}};
    const int64_t channels = random.integer(9, 50);
    const ValueId y =
        seed % 2 == 0 ? layers.conv(x, channels, is_deep ? 1 : 3) : layers.conv(x, channels, any);
    std::ranges::copy(layers.check(layers.random_epilogue(y)), std::back_inserter(kernels));
  }
  for (const char* kernel : {"conv1x1", "winograd4"}) EXPECT_TRUE(ran(kernels, kernel));
}

}  // namespace
}  // namespace tenon::test
