#include <bit>
#include <cmath>
#include <limits>

#include "cpu/harness.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/math_test.cpp"
#include <hwy/foreach_target.h>

#include "cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// `function` counts in the order of `Function`. The size is a multiple of any vector's.
void apply(int function, std::span<float> values) {
  for (size_t i = 0; i < values.size(); i += kLanes) {
    const Vector x = load(&values[i]);
    switch (function) {
      case 0: store(exp(x), &values[i]); break;
      case 1: store(exp_non_positive(x), &values[i]); break;
      case 2: store(sigmoid(x), &values[i]); break;
      case 3: store(tanh(x), &values[i]); break;
      case 4: store(log(x), &values[i]); break;
      case 5: store(softplus(x), &values[i]); break;
      default: store(erf(x), &values[i]);
    }
  }
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {
namespace {

HWY_EXPORT(apply);

enum Function : uint8_t { kExp, kExpNonPositive, kSigmoid, kTanh, kLog, kSoftplus, kErf };

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int kWidestVector = 16;

float at(Function function, float x) {
  std::vector<float> values(kWidestVector, x);
  HWY_DYNAMIC_DISPATCH(apply)(function, values);
  return values[0];
}

/// Normal floats of every size, and a fine grid where the functions bend.
std::vector<float> arguments(float low, float high) {
  std::vector<float> values{low, high};
  const auto add = [&](float x) {
    if (x >= low && x <= high) values.push_back(x);
  };
  for (uint32_t bits = 0x01000000; bits < 0x7F800000; bits += 200003) {
    add(std::bit_cast<float>(bits));
    add(-std::bit_cast<float>(bits));
  }
  for (int i = -20000; i <= 20000; ++i) {
    add(static_cast<float>(i) * 0.000501F);
    add(static_cast<float>(i) * 0.00451F);
  }
  values.resize(values.size() + kWidestVector - values.size() % kWidestVector, high);
  return values;
}

void expect_relative_error(Function function, double (*exact)(double), float low, float high,
                           double bound) {
  const std::vector<float> inputs = arguments(low, high);
  test::for_each_target([&] {
    std::vector<float> results = inputs;
    HWY_DYNAMIC_DISPATCH(apply)(function, results);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const double expected = exact(inputs[i]);
      ASSERT_NEAR(results[i], expected, bound * std::abs(expected)) << "at " << inputs[i];
    }
  });
}

TEST(Math, IsAccurate) {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  // No unit in the last place is less than this part of its number.
  constexpr double kUlp = 0x1p-24;
  expect_relative_error(kExp, std::exp, -86.9F, 88.72F, 4 * kUlp);
  expect_relative_error(kExpNonPositive, std::exp, -86.9F, 0, 6e-7);
  expect_relative_error(kSigmoid, logistic, -86.9F, kInfinity, 1e-6);
  expect_relative_error(kTanh, std::tanh, -kInfinity, kInfinity, 6e-7);
  expect_relative_error(kLog, std::log, 1e-45F, 3.4e38F, 4 * kUlp);
  const auto soft = [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); };
  expect_relative_error(kSoftplus, soft, -86.0F, 3.4e38F, 1e-6);
  expect_relative_error(kErf, std::erf, -kInfinity, kInfinity, 6e-7);
}

TEST(Math, IsExactAtZeroAndFarOut) {
  test::for_each_target([] {
    EXPECT_EQ(at(kExp, 0), 1);
    EXPECT_EQ(at(kExpNonPositive, 0), 1);
    EXPECT_EQ(at(kSigmoid, 0), 0.5F);
    for (const Function odd : {kTanh, kErf}) EXPECT_EQ(at(odd, 0), 0);
    for (const float x : {88.73F, 1e4F, 1e30F, kInfinity}) {
      EXPECT_EQ(at(kExp, x), kInfinity);
      for (const Function function : {kExp, kExpNonPositive, kSigmoid}) {
        EXPECT_EQ(at(function, -x), 0);
      }
      for (const Function function : {kSigmoid, kTanh, kErf}) EXPECT_EQ(at(function, x), 1);
      for (const Function odd : {kTanh, kErf}) EXPECT_EQ(at(odd, -x), -1);
    }
  });
}

TEST(Math, LogKnowsTheEdgesOfItsDomain) {
  test::for_each_target([] {
    EXPECT_EQ(at(kLog, 1), 0);
    EXPECT_EQ(at(kLog, kInfinity), kInfinity);
    for (const float zero : {0.0F, -0.0F}) EXPECT_EQ(at(kLog, zero), -kInfinity);
    for (const float x : {-1e-45F, -1.0F, -kInfinity, std::numeric_limits<float>::quiet_NaN()}) {
      EXPECT_TRUE(std::isnan(at(kLog, x)));
    }
  });
}

TEST(Math, KeepsNansAndMakesNoDenormals) {
  test::for_each_target([] {
    for (const Function function : {kExp, kExpNonPositive, kSigmoid, kTanh, kErf}) {
      EXPECT_TRUE(std::isnan(at(function, std::numeric_limits<float>::quiet_NaN())));
      for (const float x : arguments(-89, -86)) {
        ASSERT_NE(std::fpclassify(at(function, x)), FP_SUBNORMAL) << "at " << x;
      }
    }
  });
}

}  // namespace
}  // namespace tenon::cpu
#endif
