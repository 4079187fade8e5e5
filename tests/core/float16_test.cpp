#include <gtest/gtest.h>
#include <hwy/base.h>

#include <bit>
#include <cmath>
#include <vector>

#include "expr/evaluate.h"

namespace tenon::test {
namespace {

float value_of(uint16_t bits) {
  return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(bits));
}

TEST(Float16, EveryNumberAndEveryTieConvertsAsInHighway) {
  std::vector<uint16_t> halves;
  std::vector<float> floats{65520, std::nextafter(65520.0F, 0.0F), 1e30F, 1e-40F};
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const float value = value_of(bits);
    if (std::isnan(value)) continue;
    halves.push_back(bits);
    floats.push_back(value);
    const float tie = (value + value_of(bits + 1)) / 2;
    if (!std::isfinite(tie)) continue;
    floats.insert(floats.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)});
  }

  std::vector<float> widened(halves.size());
  expr::convert(DType::f16, halves.data(), DType::f32, widened.data(), std::ssize(halves));
  for (size_t i = 0; i < halves.size(); ++i) {
    ASSERT_EQ(std::bit_cast<uint32_t>(widened[i]), std::bit_cast<uint32_t>(value_of(halves[i])));
  }
  std::vector<uint16_t> rounded(floats.size());
  expr::convert(DType::f32, floats.data(), DType::f16, rounded.data(), std::ssize(floats));
  for (size_t i = 0; i < floats.size(); ++i) {
    ASSERT_EQ(rounded[i], hwy::BitCastScalar<uint16_t>(hwy::F16FromF32(floats[i]))) << floats[i];
  }
}

}  // namespace
}  // namespace tenon::test
