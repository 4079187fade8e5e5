#include "support/tensors.h"

#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "expr/evaluate.h"

namespace tenon::test {
namespace {

std::vector<double> as_doubles(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  expr::convert(tensor.dtype(), tensor.data(), DType::f64, values.data(), tensor.size());
  return values;
}

testing::AssertionResult failure(const std::string& message) {
  return testing::AssertionFailure() << message;
}

testing::AssertionResult same_integers(const Tensor& actual, const Tensor& expected) {
  const size_t width = size_of(actual.dtype());
  const auto* got = static_cast<const std::byte*>(actual.data());
  const auto* right = static_cast<const std::byte*>(expected.data());
  for (size_t offset = 0; offset < actual.bytes(); offset += width) {
    if (std::memcmp(got + offset, right + offset, width) == 0) continue;
    return failure(fmt::format("element {} of {} is {}, not {}", offset / width, actual.shape(),
                               expr::make_constant(actual.dtype(), got + offset).integer,
                               expr::make_constant(actual.dtype(), right + offset).integer));
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult close_floats(const Tensor& actual, const Tensor& expected,
                                      double tolerance) {
  const std::vector<double> got = as_doubles(actual);
  const std::vector<double> right = as_doubles(expected);
  double largest = 0;
  for (const double value : right) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double allowed = tolerance * largest;
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == right[i] || std::abs(got[i] - right[i]) <= allowed) continue;
    if (std::isnan(got[i]) && std::isnan(right[i])) continue;
    return failure(fmt::format("element {} of {} is {}, not {} within {}", i, actual.shape(),
                               got[i], right[i], allowed));
  }
  return testing::AssertionSuccess();
}

}  // namespace

int64_t Random::integer(int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(engine_);
}

bool Random::chance(double probability) {
  return std::bernoulli_distribution(probability)(engine_);
}

Tensor Random::tensor(Shape shape, DType dtype) {
  Tensor tensor(dtype, std::move(shape));
  if (is_float(dtype)) {
    std::normal_distribution<double> normal;
    std::vector<double> values(tensor.size());
    for (double& value : values) value = normal(engine_);
    expr::convert(DType::f64, values.data(), dtype, tensor.data(), tensor.size());
  } else {
    const uint64_t mask = dtype == DType::boolean ? 1 : 0xFF;
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.data()), tensor.bytes())) {
      byte = static_cast<uint8_t>(engine_() & mask);
    }
  }
  return tensor;
}

testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return failure(fmt::format("the tensor is {}{}, not {}{}", name_of(actual.dtype()),
                               actual.shape(), name_of(expected.dtype()), expected.shape()));
  }
  return is_float(actual.dtype()) ? close_floats(actual, expected, tolerance)
                                  : same_integers(actual, expected);
}

}  // namespace tenon::test
