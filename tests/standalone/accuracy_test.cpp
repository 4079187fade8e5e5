// The sixteen activations against the C library, on every instruction set.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "cpu/harness.h"
#include "expr/table.h"
#include "standalone/numbers.h"

namespace tenon::test {
namespace {

using kernels::Activation;
using kernels::Builtin;
using kernels::Description;

struct Case {
  Builtin builtin;
  std::optional<double> a;
  std::optional<double> b;
};

std::ostream& operator<<(std::ostream& stream, const Case& test) {
  return stream << "activation " << static_cast<int>(test.builtin)
                << ", a = " << test.a.value_or(0);
}

double exact(const Case& test, double x) {
  const double a = test.a.value_or(0);
  const double b = test.b.value_or(0);
  switch (test.builtin) {
    case Builtin::logistic: return 1 / (1 + std::exp(-x));
    case Builtin::tanh: return a * std::tanh(b * x);
    case Builtin::relu: return std::max(x, 0.0);
    case Builtin::bounded_relu: return std::min(std::max(x, 0.0), a);
    case Builtin::lower_upper_bounded_relu: return std::min(std::max(x, b), a);
    case Builtin::leaky_relu: return x > 0 ? x : a * x;
    case Builtin::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Builtin::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Builtin::soft_relu: return x > 100 ? x : std::log1p(std::exp(x));
    case Builtin::elu: return x > 0 ? x : a * std::expm1(x);
    case Builtin::swish: return x / (1 + std::exp(-a * x));
    case Builtin::abs: return std::abs(x);
    case Builtin::square: return x * x;
    case Builtin::sqrt: return std::sqrt(x);
    case Builtin::identity: return x;
    case Builtin::linear: break;
  }
  return a * x + b;
}

class Accuracy : public testing::TestWithParam<Case> {
 protected:
  /// Checks each result with `is_right(x, result, exact result)`.
  template <class IsRight>
  void check(const Tensor& values, Description input, Description output, const IsRight& is_right) {
    const Case& test = GetParam();
    input.shape = output.shape = values.shape();
    const auto number = [](const Description& type, const Tensor& tensor, int64_t i) {
      return read(type, static_cast<const char*>(tensor.data()) + i * size_of(type.dtype));
    };
    std::vector<char> verified;
    for_each_target([&] {
      const Tensor results(output.dtype, output.shape);
      Activation::configure({test.builtin, test.a, test.b}, {input}, output, 1)
          .run(values.data(), results.data());
      const std::span bytes(static_cast<const char*>(results.data()), results.bytes());
      if (!verified.empty() &&
          std::equal(bytes.data(), bytes.data() + bytes.size(), verified.data()))
        return;
      for (int64_t i = 0; i < values.size(); ++i) {
        const double x = number(input, values, i);
        const double result = number(output, results, i);
        if (is_right(result, exact(test, x))) continue;
        FAIL() << name_of(input.dtype) << " at " << x << ": " << result << " is off by "
               << result - exact(test, x) << ", with an output scale of " << output.scale;
      }
      verified.assign(bytes.begin(), bytes.end());
    });
  }

  void check_every_value(const Description& input, const Description& output, double steps) {
    check(expr::every_value(input.dtype), input, output, [&](double result, double expected) {
      return result == expected ||
             std::abs(place_of(output, result) - place_of(output, expected)) <= steps;
    });
  }
};

Description quantized(DType dtype, float scale, int32_t zero_point = 0) {
  return {.dtype = dtype, .scale = scale, .zero_point = zero_point};
}

TEST_P(Accuracy, EightBitsAreExact) {
  for (const float in : {0.003F, 1.0F / 16, 0.047F, 0.5F, 3.1F}) {
    for (const float out : {1e-6F, 1.0F / 256, 0.021F, 0.125F, 1.0F}) {
      check_every_value(quantized(DType::u8, in, 131), quantized(DType::u8, out, 17), 0);
      check_every_value(quantized(DType::i8, in, -20), quantized(DType::i8, out, 3), 0);
    }
    check_every_value(quantized(DType::u8, in, 128), quantized(DType::i8, in, -128), 0);
  }
}

TEST_P(Accuracy, SixteenBitsAreWithinOneStep) {
  check_every_value({DType::f16}, {DType::f16}, 1);
  check_every_value({DType::bf16}, {DType::bf16}, 1);
  check_every_value(quantized(DType::i16, 0x1p-12F), quantized(DType::i16, 3.1e-4F), 1);
  check_every_value(quantized(DType::i16, 1.3e-3F), quantized(DType::i16, 1e-10F), 1);
}

TEST_P(Accuracy, Float32IsWithinFourUlpOrAMillionth) {
  std::vector<float> values{0.0F, -0.0F, HUGE_VALF, -HUGE_VALF, std::nanf(""), FLT_MAX, -FLT_MAX};
  for (uint64_t bits = 1; bits >> 32 == 0; bits += 400009) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (int i = -20000; i <= 20000; ++i) values.push_back(static_cast<float>(i) * 0.000501F);
  for (int i = -2500; i <= 2500; ++i) values.push_back(static_cast<float>(i) * 0.0451F);
  check(Tensor::from({std::ssize(values)}, values), {}, {}, [](double result, double expected) {
    if (std::abs(result - expected) <= 1e-6) return true;
    const double allowed = std::isfinite(result) ? 4 : 0;
    return std::abs(place_of({}, result) - place_of({}, expected)) <= allowed;
  });
}

INSTANTIATE_TEST_SUITE_P(
    Builtins, Accuracy,
    testing::Values(Case{Builtin::logistic}, Case{Builtin::tanh, 1, 1},
                    Case{Builtin::tanh, 1.7159, 2.0 / 3}, Case{Builtin::relu},
                    Case{Builtin::bounded_relu, 6},
                    Case{Builtin::lower_upper_bounded_relu, 1.5, -0.3},
                    Case{Builtin::leaky_relu, 0.1}, Case{Builtin::hard_swish}, Case{Builtin::gelu},
                    Case{Builtin::soft_relu}, Case{Builtin::elu, 1}, Case{Builtin::elu, 1.67},
                    Case{Builtin::swish, 1}, Case{Builtin::swish, 1.702}, Case{Builtin::swish, 0.5},
                    Case{Builtin::abs}, Case{Builtin::square}, Case{Builtin::sqrt},
                    Case{Builtin::identity}, Case{Builtin::linear, 0.7, -1.3}));

}  // namespace
}  // namespace tenon::test
