#include "graph/resample.h"

#include <algorithm>
#include <cmath>

#include "core/helpers.h"

namespace tenon::test {
namespace {

using prim::Resize;
using enum Resize::Coordinates;

/// Whether resizing the row 0, 1, 2, ... gives `expected`.
testing::AssertionResult resizes(Resize resize, int64_t size, Resize::Axis axis,
                                 const std::vector<float>& expected) {
  axis.size = std::ssize(expected);
  resize.axes = {axis};
  return close(run(resize, {counting({size})}), floats({std::ssize(expected)}, expected), 1e-6);
}

Resize linear(Resize::Coordinates coordinates) {
  return {.mode = Resize::Mode::linear, .coordinates = coordinates};
}

TEST(Resample, BreaksExactTiesAsAsked) {
  using enum Resize::Rounding;
  EXPECT_TRUE(resizes({.rounding = prefer_ceil}, 20, {}, {1, 5, 8, 11, 15, 18}));
  EXPECT_TRUE(resizes({.rounding = prefer_floor}, 20, {}, {1, 4, 8, 11, 14, 18}));
  EXPECT_TRUE(resizes({.rounding = floor}, 4, {.scale = 2}, {0, 0, 0, 1, 1, 2, 2, 3}));
  EXPECT_TRUE(resizes({.coordinates = asymmetric, .rounding = ceil}, 2, {}, {0, 1, 1, 1}));
  EXPECT_TRUE(
      resizes({.coordinates = tf_half_pixel_for_nearest, .rounding = floor}, 4, {}, {1, 3}));
}

TEST(Resample, TakesAScaleAsTheFractionThatItRounds) {
  const Resize down{.coordinates = asymmetric, .rounding = Resize::Rounding::floor};
  EXPECT_TRUE(resizes(down, 15, {.scale = 0.2F}, {0, 5, 10}));
  EXPECT_TRUE(resizes(down, 9, {.scale = 1.0F / 3}, {0, 3, 6}));
  EXPECT_TRUE(resizes(down, 6, {.scale = 1.2F}, {0, 0, 1, 2, 3, 4, 5}));
  const Resize up{.coordinates = asymmetric, .rounding = Resize::Rounding::ceil};
  EXPECT_TRUE(resizes(up, 12, {.scale = 0.7F}, {0, 2, 3, 5, 6, 8, 9, 10}));
}

TEST(Resample, NearestEqualsIntegerArithmetic) {
  for (int64_t inputs = 1; inputs < 60; ++inputs) {
    for (int64_t outputs = 1; outputs < 60; ++outputs) {
      const Resampling table = resampling(
          {.axes = {Resize::Axis{outputs}}, .rounding = Resize::Rounding::prefer_ceil}, 0, inputs);
      for (int64_t i = 0; i < outputs; ++i) {
        ASSERT_EQ(table.indices[i], (2 * i + 1) * inputs / (2 * outputs));
      }
    }
  }
}

TEST(Resample, MapsCoordinates) {
  EXPECT_TRUE(resizes(linear(half_pixel), 2, {}, {0, 0.25, 0.75, 1}));
  EXPECT_TRUE(resizes(linear(half_pixel), 4, {}, {1.5}));
  EXPECT_TRUE(resizes(linear(pytorch_half_pixel), 4, {}, {0}));
  EXPECT_TRUE(resizes(linear(align_corners), 4, {}, {0, 1.5, 3}));
  EXPECT_TRUE(resizes(linear(half_pixel_symmetric), 5, {.scale = 0.5}, {1, 3}));
  EXPECT_TRUE(resizes(linear(asymmetric), 3, {.scale = 1.5}, {0, 2.0F / 3, 4.0F / 3, 2}));
}

TEST(Resample, ExtrapolatesOutsideACrop) {
  Resize resize = linear(crop_and_resize);
  resize.extrapolation = -7;
  EXPECT_TRUE(resizes(resize, 5, {.crop_start = 0.5, .crop_end = 1.25}, {2, 3, 4, -7}));
  EXPECT_TRUE(resizes(resize, 4, {.crop_start = 0.4F, .crop_end = 1}, {1.2F, 2.1F, 3}));
}

TEST(Resample, WidensTheFilterToAntialias) {
  Resize resize = linear(half_pixel);
  resize.antialias = true;
  EXPECT_TRUE(resizes(resize, 4, {}, {5.0F / 8, 19.0F / 8}));
  resize.exclude_outside = true;
  EXPECT_TRUE(resizes(resize, 4, {}, {5.0F / 7, 16.0F / 7}));
}

TEST(Resample, LeavesOutInputsThatHaveNoWeight) {
  const std::vector<float> row{1.1F, HUGE_VALF, 3.3F, -HUGE_VALF, 0.7F};
  for (const Resize::Mode mode : {Resize::Mode::linear, Resize::Mode::cubic}) {
    const Resize same{.axes = {Resize::Axis{5}}, .mode = mode};
    const Tensor result = run(same, {floats({5}, row)});
    EXPECT_TRUE(std::ranges::equal(result.values<const float>(), row));
  }
}

TEST(Resample, UsesKeysCubic) {
  const Resampling table =
      resampling({.axes = {Resize::Axis{2}}, .mode = Resize::Mode::cubic}, 0, 4);
  EXPECT_EQ(table.indices, (std::vector<int32_t>{0, 0, 1, 2, 1, 2, 3, 3}));
  EXPECT_EQ(table.weights[0], -0.09375F);
  EXPECT_EQ(table.weights[1], 0.59375F);
}

}  // namespace
}  // namespace tenon::test
