#include <cmath>
#include <cstring>
#include <numeric>

#include "cpu/harness.h"
#include "standalone/scattered.h"
#include "tenon/op/pointwise.h"

namespace tenon::test {
namespace {

using kernels::Activation;
using kernels::Builtin;
using kernels::Description;

Shape random_shape(Random& random) {
  Shape shape(random.integer(0, 3));
  for (int64_t& size : shape) size = random.integer(1, 4);
  if (!shape.empty()) shape.back() = random.pick<int64_t>({1, 3, 33, 257, 1100});
  return shape;
}

TEST(Activation, AnyStridesTypesAndWindows) {
  for_each_target([] {
    for (int seed = 0; seed < 100; ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      const Shape shape = random_shape(random);
      Scattered input(random, shape, random_type(random), random.chance(0.3));
      Scattered output(random, shape, random_type(random), random.chance(0.3));
      Scattered pieces = output;
      const auto kernel = Activation::configure({Builtin::leaky_relu, 0.25}, {input.description()},
                                                output.description(), 3);
      kernel.run(input.data(), output.data());
      std::vector<double> expected = input.values();
      for (double& x : expected) x = x > 0 ? x : x / 4;
      ASSERT_TRUE(output.holds(expected));

      for (const int part : {3, 0, 4, 1, 2}) {
        kernel.run(input.data(), pieces.data(), kernel.window().part(part, 5));
      }
      ASSERT_EQ(pieces.memory(), output.memory());
    }
  });
}

TEST(Activation, InPlace) {
  for_each_target([] {
    for (int seed = 0; seed < 60; ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      Scattered tensor(random, random_shape(random), random_type(random), random.chance());
      std::vector<double> expected = tensor.values();
      for (double& x : expected) x = x * 0.5 + 0.25;
      Activation::configure({Builtin::linear, 0.5, 0.25}, {tensor.description()})
          .run(tensor.data(), tensor.data());
      ASSERT_TRUE(tensor.holds(expected));
    }
  });
}

TEST(Activation, AWindowTouchesOnlyItsOwnElements) {
  std::vector<float> values(6, -1);
  Activation::configure(Builtin::abs, {{.shape = {2, 3}}})
      .run(values.data(), values.data(), {{2, 4}});
  EXPECT_EQ(values, (std::vector<float>{-1, -1, 1, 1, -1, -1}));
}

TEST(Activation, AUsersOperatorWithAttributesAndBroadcasting) {
  const op::Definition blend = op::pointwise([](auto x, auto y, const op::Attributes& given) {
    return x * given.real("weight") + where(y > 0, y, 0);
  });
  for_each_target([&] {
    for (int seed = 0; seed < 30; ++seed) {
      Random random(seed);
      Scattered x(random, {5, 1}, random_type(random));
      Scattered y(random, {300}, random_type(random));
      Scattered output(random, {5, 300}, random_type(random));
      const std::array<const void*, 2> inputs{x.data(), y.data()};
      Activation::configure({blend, {{"weight", 0.5F}}}, {x.description(), y.description()},
                            output.description())
          .run(inputs, output.data());
      std::vector<double> expected;
      for (const double a : x.values()) {
        for (const double b : y.values()) expected.push_back(a * 0.5 + std::max(b, 0.0));
      }
      ASSERT_TRUE(output.holds(expected)) << seed;
    }
  });
}

TEST(Activation, FunctionsThatTheMachineLacksOrThatInsistOnFloat32) {
  const op::Definition wrap =
      op::pointwise([](auto x) { return remainder(cast(x, DType::f32) + x, 1); });
  for (const DType dtype : {DType::f32, DType::f16, DType::u8}) {
    Random random(0);
    Scattered input(random, {700}, dtype);
    Scattered output(random, {700}, DType::f32);
    Activation::configure(wrap, {input.description()}, output.description())
        .run(input.data(), output.data());
    std::vector<double> expected = input.values();
    for (double& x : expected) x = std::fmod(2 * static_cast<float>(x), 1.0F);
    EXPECT_TRUE(output.holds(expected));
  }
}

TEST(Activation, AnOutputTooLargeForTheCaches) {
  constexpr int64_t kSize = (int64_t{4} << 20) + 77;
  const std::vector<uint8_t> pattern = [] {
    std::vector<uint8_t> bytes(251);
    std::iota(bytes.begin(), bytes.end(), 0);
    return bytes;
  }();
  const Description input{DType::u8, {kSize / 251 + 1, 251}};
  std::vector<uint8_t> values;
  while (std::ssize(values) < kSize) values.insert(values.end(), pattern.begin(), pattern.end());
  const std::vector<float> row(pattern.begin(), pattern.end());
  for_each_target([&] {
    std::vector<float> results(values.size() + 2, -1);
    Activation::configure(Builtin::identity, {input}, Description{}, 2)
        .run(values.data(), &results[1]);
    for (size_t i = 0; i < values.size(); i += row.size()) {
      ASSERT_EQ(std::memcmp(&results[1 + i], row.data(), row.size() * sizeof(float)), 0) << i;
    }
    EXPECT_EQ(results.front() + results.back(), -2);
  });
}

TEST(Activation, ConfigureFillsInTheOutput) {
  const op::Definition add = op::pointwise([](auto x, auto y) { return x + y; });
  const auto kernel = Activation::configure(add, {{.shape = {4, 1}}, {.shape = {2, 1, 3}}},
                                            Description{DType::f16});
  EXPECT_EQ(kernel.output().shape, (Shape{2, 4, 3}));
  EXPECT_EQ(kernel.output().strides, (Shape{12, 3, 1}));
  EXPECT_EQ(kernel.window().end, 24);
  EXPECT_NO_THROW(Activation::configure(Builtin::relu, {{.shape = {3, 0}}}).run(nullptr, nullptr));
}

TEST(Activation, ValidateSaysWhatIsWrong) {
  const Description good{.shape = {2, 3}};
  EXPECT_TRUE(Activation::validate(Builtin::relu, {good}));
  for (const auto& [output, words] : std::vector<std::pair<Description, std::string>>{
           {{DType::f64}, "not float64"},
           {{DType::f32, {3, 2}}, "does not broadcast"},
           {{DType::f32, {2, -3}}, "-3"},
           {{DType::f32, {2, 3}, {1}}, "do not suit"},
           {{DType::f32, {2, 3}, {2, 1}}, "run into each other"},
           {{DType::f32, {2, 3}, {INT64_MIN, 1}}, "does not fit in memory"},
           {{.scale = 2}, "takes no scale"},
           {{.dtype = DType::u8, .scale = 0}, "must be positive"},
           {{.dtype = DType::i8, .zero_point = 128}, "not a value of int8"}}) {
    const kernels::Status status = Activation::validate(Builtin::relu, {good}, output);
    EXPECT_NE(status.error.find(words), std::string::npos) << status.error;
    EXPECT_THROW(Activation::configure(Builtin::relu, {good}, output), Error);
  }
  EXPECT_FALSE(Activation::validate(Builtin::relu, {}));
  EXPECT_FALSE(Activation::validate(Builtin::relu, {good, good}));
  EXPECT_FALSE(Activation::validate(op::Definition(), {good}));
  EXPECT_THROW(kernels::Function(Builtin::relu, 6), InvalidError);
}

TEST(Activation, RunRefusesWrongAddressesAndWindows) {
  std::vector<float> memory(24, -1);
  float* data = memory.data();
  const auto kernel = Activation::configure(Builtin::relu, {{DType::f32, {3, 4}, {8, 1}}});
  EXPECT_THROW(kernel.run(nullptr, data), InvalidError);
  EXPECT_THROW(kernel.run(reinterpret_cast<char*>(data) + 1, data), InvalidError);
  EXPECT_THROW(kernel.run(data, data + 3), InvalidError);
  EXPECT_THROW(kernel.run(data, data, {{0, 13}}), InvalidError);
  EXPECT_EQ(std::accumulate(memory.begin(), memory.end(), 0.0F), -24);
  // These are the two halves of each row.
  kernel.run(data, data + 4);
  EXPECT_EQ(std::accumulate(memory.begin(), memory.end(), 0.0F), -12);
}

}  // namespace
}  // namespace tenon::test
