#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/shape.h"
#include "cpu/harness.h"
#include "cpu/plan/shuffled_map.h"
#include "expr/table.h"
#include "standalone/scattered.h"
#include "standalone/spline.h"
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
    for (int seed = 0; seed < trials(100); ++seed) {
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
    for (int seed = 0; seed < trials(60); ++seed) {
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
    for (int seed = 0; seed < trials(30); ++seed) {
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

TEST(Activation, RefusesAnAttributeThatTheFunctionDoesNotRead) {
  const op::Definition scale = op::pointwise([](auto x, const op::Attributes& given) {
    return (given.has("negate") ? -x : x) * given.real("gain", 1) + std::nan("");
  });
  const Description input{.shape = {4}};
  // A value that equals the default changes nothing, but is read.
  EXPECT_TRUE(Activation::validate({scale, {{"gain", 1.0F}, {"negate", int64_t{1}}}}, {input}));
  const kernels::Status status = Activation::validate({scale, {{"gian", 2.0F}}}, {input});
  EXPECT_NE(status.error.find("does not read the attribute 'gian'"), std::string::npos);
  kernels::Function builtin(Builtin::elu);
  builtin.attributes["a"] = 2.0F;
  EXPECT_THROW(Activation::configure(builtin, {input}), InvalidError);
}

bool gives_its_entries(const Tensor& table) {
  const Tensor values = expr::every_value(DType::u8);
  const void* data = values.data();
  std::vector<uint8_t> results(table.size());
  cpu::map_by_table(table).run(&data, {results.data(), values.size()});
  return std::ranges::equal(results, table.values<const uint8_t>());
}

TEST(Activation, ByteTablesWithAnyNumberOfShapes) {
  for_each_target([] {
    for (int shapes = 1; shapes <= 16; ++shapes) {
      Random random(shapes);
      const Tensor patterns = random.tensor({shapes, 16}, DType::u8);
      Tensor table = random.tensor({256}, DType::u8);
      const std::span<uint8_t> entries = table.values<uint8_t>();
      for (int64_t x = 255; x >= 0; --x) {
        const int64_t shape = (x / 16 * 7 + shapes) % 16 % shapes;
        entries[x] = entries[x / 16 * 16] + patterns.values<const uint8_t>()[shape * 16 + x % 16];
      }
      ASSERT_TRUE(gives_its_entries(table)) << shapes;
    }
  });
}

TEST(Activation, ByteTablesOfLinesAndARest) {
  for (int seed = 0; seed < trials(60); ++seed) {
    Random random(seed);
    const int planes = 1 + seed % cpu::SlopedTable::kMostPlanes;
    cpu::ByteTable entries;
    for (int first = 0; first < 256; first += 16) {
      const int64_t base = random.integer(0, 255);
      const auto slope = static_cast<uint8_t>(random.integer(-128, 127));
      for (int place = 0; place < 16; ++place) {
        const int64_t rest = place % 15 == 0 ? 0 : random.integer(0, (1 << planes) - 1);
        entries[first + place] = base + cpu::SlopedTable::rise(slope, place) + rest;
      }
    }
    // Else the look-up below would be right, but by another way.
    EXPECT_EQ(cpu::sloped(entries).transform([](auto table) { return table.plane_count; }), planes);
    const Tensor table = Tensor::from<uint8_t>({256}, {entries.begin(), entries.end()});
    for_each_target([&] { ASSERT_TRUE(gives_its_entries(table)) << seed; });
  }
}

// `configure` would hide a wrong spline behind a table, which is only slower.
TEST(Activation, ASplineFollowsASmoothFunctionUpToWhereItSaturates) {
  const Tensor values = expr::every_value(DType::i16);
  const void* data = values.data();
  std::vector<int16_t> table;
  for (const int16_t q : values.values<const int16_t>()) {
    const double y = q / (1 + std::exp(q / -4096.0)) * 3.1;
    table.push_back(static_cast<int16_t>(std::min(std::round(y), 32767.0)));
  }
  const cpu::Spline spline = kernels::fit_spline(table);
  for_each_target([&] {
    const std::optional<cpu::DenseMap> map = cpu::map_by_spline(spline);
    if (!map) return;
    std::vector<int16_t> results(table.size());
    map->run(&data, {results.data(), values.size()});
    EXPECT_TRUE(
        std::ranges::equal(results, table, [](int a, int b) { return std::abs(a - b) <= 1; }));
  });
}

TEST(Activation, IntegersSaturateAndTakeNanAsTheirZeroPoint) {
  const std::vector<float> values{HUGE_VALF,     3e38F, 5e6F,  4e4F,
                                  std::nanf(""), -4e4F, -2e7F, -HUGE_VALF};
  for_each_target([&] {
    std::vector<int8_t> results(values.size());
    Activation::configure(Builtin::identity, {{.shape = {8}}},
                          Description{.dtype = DType::i8, .zero_point = 5})
        .run(values.data(), results.data());
    EXPECT_EQ(results, (std::vector<int8_t>{127, 127, 127, 127, 5, -128, -128, -128}));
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

TEST(Activation, StreamingGivesTheSameBits) {
  constexpr int64_t kSize = (int64_t{4} << 20) + 77;
  constexpr int64_t kWindow = 3001;
  const op::Definition gate = op::pointwise([](auto x) { return x * sigmoid(x * 1.702) + x; });
  Random random(0);
  const Tensor values = random.tensor({kWindow}, DType::f32);
  const Tensor cached(DType::f32, {kWindow});
  for_each_target([&] {
    for (const kernels::Function& function : {kernels::Function(Builtin::gelu), {gate}}) {
      // The size of the whole decides, however small the window. One long row is repeated.
      const Description rows{DType::f32, {kSize / kWindow + 1, kWindow}, {0, 1}};
      std::vector<float> results(element_count(rows.shape) + 1);
      Activation::configure(function, {rows}, Description{})
          .run(values.data(), &results[1], {{0, kWindow}});
      Activation::configure(function, {{.shape = {kWindow}}}).run(values.data(), cached.data());
      ASSERT_TRUE(
          std::ranges::equal(std::span(results).subspan(1, kWindow), cached.values<const float>()));
      EXPECT_EQ(results[0] + results[kWindow + 1], 0);
    }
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
