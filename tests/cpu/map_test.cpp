#include <cmath>
#include <limits>

#include "cpu/layers.h"
#include "cpu/plan/assembler.h"

namespace tenon::test {
namespace {

using expr::Traced;

/// Well-conditioned, so that rounding cannot grow. Steps see only inputs, which both sides have
/// exactly.
Traced random_expression(Random& random, std::span<const Traced> inputs) {
  std::vector<Traced> terms(inputs.begin(), inputs.end());
  const auto input = [&] { return inputs[random.integer(0, std::ssize(inputs) - 1)]; };
  for (int64_t count = random.integer(1, 10); count > 0; --count) {
    const Traced a = terms.back();
    const Traced b = terms[random.integer(0, std::ssize(terms) - 1)];
    const Traced x = input();
    const Traced y = input();
    const std::vector<Traced> choices{a + b,
                                      a - b,
                                      b - a,
                                      2 - a,
                                      a - 0.5,
                                      a * tanh(b),
                                      a * 0.7 + 0.1,
                                      a * x + y,
                                      -a,
                                      abs(a),
                                      min(a, b),
                                      max(b, a),
                                      max(0.25, a),
                                      clamp(a, -1, 2),
                                      a * sigmoid(a),
                                      a * sigmoid(a * 1.7),
                                      a * clamp(a + 3, 0, 6) * 0.2,
                                      a * clamp(b * 0.2 + 0.5, 0, 1),
                                      erf(a),
                                      where(a < 0, a * 0.1, a),
                                      where(a < 0, (exp(a) - 1) * 1.5, a),
                                      max(a, 0) + log(1 + exp(-abs(a))),
                                      a * (erf(a * -0.7) + 1),
                                      a * (erf(a * 0.7) + 1) * 0.5,
                                      a * clamp(a + 3, 0, 6) * -0.2 + 1,
                                      exp(-abs(a)),
                                      sqrt(abs(a) + 1),
                                      log(abs(a) + 1),
                                      a + sin(x),
                                      a * cos(y),
                                      a / (abs(b) + 1),
                                      3 / (abs(a) + 2),
                                      a + pow(abs(x) + 1, tanh(y)),
                                      a + floor(x),
                                      a - ceil(x),
                                      a + round(y),
                                      where(x < y, a, b),
                                      where((x >= 0) & !(y > 1), a, 2),
                                      where((x == y) | (x <= -1), 1, a),
                                      a * cast(x > 0, DType::f32)};
    terms.push_back(choices[random.integer(0, std::ssize(choices) - 1)]);
  }
  return terms.back();
}

TEST(Map, RandomExpressionsWithBroadcasting) {
  for (int seed = 0; seed < trials(300); ++seed) {
    Layers layers(seed);
    Random& random = layers.random;
    const Shape shape{random.integer(1, 3), random.integer(2, 20),
                      random.pick<int64_t>({1, 3, 16, 21, 64, 300})};
    std::vector inputs{random.chance() ? layers.input(shape) : layers.sliced_input(shape)};
    for (int64_t count = random.integer(0, 2); count > 0; --count) {
      Shape other = shape;
      for (int64_t& size : other) size = random.chance() ? size : 1;
      inputs.push_back(layers.input(other));
    }
    const ValueId y = layers.builder.map(
        inputs, [&](auto in) { return random_expression(random, in) + in[0] * 0.01; });
    EXPECT_TRUE(ran(layers.check(y), "map"));
  }
}

TEST(Map, NanAndInfinityPassThroughActivations) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Tensor special = Tensor::from<float>({5}, {std::nanf(""), kInfinity, -kInfinity, 1, -1});
  for (const Builder::Pointwise& function : std::vector<Builder::Pointwise>{
           [](auto in) { return max(in[0], 0); }, [](auto in) { return clamp(in[0], 0, 6); },
           [](auto in) { return in[0] * sigmoid(in[0]); },
           [](auto in) { return in[0] * clamp(in[0] + 3, 0, 6); }}) {
    Layers layers(0);
    const Graph graph = layers.finish(layers.builder.map({layers.input({5})}, function));
    EXPECT_TRUE(ran(expect_matches_reference(graph, {special}), "map"));
  }
}

TEST(Map, FunctionWithoutAnInstructionCanBeScaled) {
  Layers layers(0);
  const Graph graph = layers.finish(layers.builder.map(
      {layers.input({3})}, [](auto in) { return remainder(in[0], abs(in[0]) - 1) * 2; }));
  EXPECT_EQ(expect_matches_reference(graph, {Tensor::from<float>({3}, {5, -2.5, 7})}),
            std::vector<std::string>{"reference"});
}

TEST(Assembler, UsualActivationsAreOneInstruction) {
  const Traced x = Traced::input(0, DType::f32);
  for (const Traced& result :
       {x * clamp(x * 0.2 + 0.5, 0, 1), sigmoid(x) * x, x * sigmoid(x * 1.702),
        x * (erf(x * 0.7) + 1) * 0.5, x * clamp(x + 3, 0, 6) * 0.2 + 1, where(x < 0, x * 0.1, x),
        where(x < 0, exp(x) - 1, x), max(x, 0) + log(1 + exp(-abs(x)))}) {
    EXPECT_EQ(cpu::assemble(finish(result), 1).value_or(cpu::Program{}).commands.size(), 2U);
  }
}

}  // namespace
}  // namespace tenon::test
