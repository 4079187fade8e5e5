#include "standalone/scattered.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace tenon::test {
namespace {

constexpr uint8_t kGapByte = 0xFF;
constexpr int64_t kMargin = 64;

}  // namespace

Scattered::Scattered(Random& random, const Shape& shape, DType dtype, bool dense)
    : description_{dtype, shape, Shape(shape.size())} {
  const auto bytes = static_cast<int64_t>(size_of(dtype));
  if (!is_float(dtype)) {
    description_.scale = bytes == 1 ? 0.03F : 1e-4F;
    description_.zero_point = static_cast<int32_t>(random.integer(0, 100));
  }
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (int64_t i = 1; i < std::ssize(order) && !dense; ++i) {
    if (random.chance(0.3)) std::swap(order[i], order[random.integer(0, i)]);
  }
  int64_t elements = 1;
  for (const size_t axis : order) {
    if (!dense && random.chance(0.3)) elements += random.integer(1, 3);
    const bool backwards = !dense && random.chance(0.15);
    description_.strides[axis] = backwards ? -elements : elements;
    if (backwards) start_ += elements * (shape[axis] - 1) * bytes;
    elements *= shape[axis];
  }
  start_ += kMargin;
  memory_.assign(elements * bytes + 2 * kMargin, kGapByte);
  const Tensor values = random.tensor(shape, dtype);
  const auto* value = static_cast<const uint8_t*>(values.data());
  for (const int64_t offset : offsets_of(description_)) {
    std::memcpy(&memory_[start_ + offset], value, bytes);
    value += bytes;
  }
}

std::vector<double> Scattered::values() const {
  std::vector<double> values;
  for (const int64_t offset : offsets_of(description_)) {
    values.push_back(read(description_, &memory_[start_ + offset]));
  }
  return values;
}

testing::AssertionResult Scattered::holds(const std::vector<double>& expected) const {
  const std::vector<double> actual = values();
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= 1e-5) continue;
    if (std::abs(place_of(description_, actual[i]) - place_of(description_, expected[i])) > 1) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  std::vector<uint8_t> gaps = memory_;
  for (const int64_t offset : offsets_of(description_)) {
    std::memset(&gaps[start_ + offset], kGapByte, size_of(description_.dtype));
  }
  if (gaps == std::vector(gaps.size(), kGapByte)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "a byte outside the tensor has changed";
}

DType random_type(Random& random) {
  return random.pick({DType::f32, DType::f32, DType::f16, DType::bf16, DType::u8, DType::i8,
                      DType::i16, DType::u16});
}

}  // namespace tenon::test
