#include <cmath>

#include "base/shape.h"
#include "cpu/harness.h"
#include "graph/resample.h"
#include "standalone/scattered.h"

namespace tenon::test {
namespace {

using kernels::Description;
using kernels::Resize;
using kernels::ResizeOptions;

std::vector<double> resampled(const std::vector<double>& values, Shape& shape, int axis,
                              const Resampling& table) {
  const int64_t inner = dense_strides(shape)[axis];
  const int64_t block = inner * shape[axis];
  shape[axis] = std::ssize(table.indices) / table.taps;
  std::vector<double> results(element_count(shape));
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const int64_t first = i / inner % shape[axis] * table.taps;
    for (int64_t tap = first; tap < first + table.taps; ++tap) {
      results[i] +=
          table.weights[tap] *
          values[i / inner / shape[axis] * block + table.indices[tap] * inner + i % inner];
    }
  }
  return results;
}

TEST(Resize, AnyAxesStridesTypesAndWindows) {
  for_each_target([] {
    for (int seed = 0; seed < trials(200); ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      Shape shape(random.integer(2, 4));
      for (int64_t& size : shape) size = random.pick<int64_t>({1, 2, 3, 9});
      const auto rank = static_cast<int>(shape.size());
      const auto first = static_cast<int>(random.integer(0, rank - 1));
      const auto second = static_cast<int>(first + random.integer(1, rank - 1)) % rank;
      Shape resized = shape;
      for (const int axis : {first, second}) {
        shape[axis] = random.integer(1, 24);
        resized[axis] = random.integer(1, 24);
      }
      const auto mode = static_cast<uint8_t>(random.integer(0, 2));
      const bool aligned = random.chance();
      const ResizeOptions options{.mode = ResizeOptions::Mode{mode},
                                  .coordinates = aligned ? ResizeOptions::Coordinates::align_corners
                                                         : ResizeOptions::Coordinates::half_pixel,
                                  .axes = {first, second - rank}};

      Scattered input(random, shape, random_type(random), random.chance());
      Scattered output(random, resized, random_type(random), random.chance());
      Scattered pieces = output;
      const auto kernel = Resize::configure(input.description(), output.description(), options, 3);
      kernel.run(input.data(), output.data());

      std::vector<double> expected = input.values();
      for (const int axis : {first, second}) {
        const prim::Resize resize{.axes = {prim::Resize::Axis{resized[axis]}},
                                  .mode = prim::Resize::Mode{mode},
                                  .coordinates = aligned ? prim::Resize::Coordinates::align_corners
                                                         : prim::Resize::Coordinates::half_pixel};
        expected = resampled(expected, shape, axis, resampling(resize, 0, shape[axis]));
      }
      ASSERT_TRUE(output.holds(expected));

      for (const int part : {2, 0, 1}) {
        kernel.run(input.data(), pieces.data(), kernel.window().part(part, 3));
      }
      ASSERT_EQ(pieces.memory(), output.memory());
    }
  });
}

TEST(Resize, PhotographsOfFewChannels) {
  for_each_target([] {
    for (int seed = 0; seed < trials(200); ++seed) {
      Random random(seed);
      Shape shape{random.integer(2, 9), random.integer(2, 150), random.integer(1, 4)};
      const Shape resized{random.integer(1, 9), random.integer(1, 150), shape[2]};
      Scattered input(random, shape, random.pick({DType::u8, DType::f32}), /*dense=*/true);
      Scattered output(random, resized, random.pick({DType::u8, DType::f32}), /*dense=*/true);
      Scattered rows = output;
      const auto kernel =
          Resize::configure(input.description(), output.description(), {.axes = {0, 1}});
      kernel.run(input.data(), output.data());
      for (int64_t row = kernel.window().end; row > 0; --row)
        kernel.run(input.data(), rows.data(), {{row - 1, row}});
      ASSERT_EQ(rows.memory(), output.memory()) << seed;
      std::vector<double> expected = input.values();
      for (const int axis : {0, 1}) {
        const prim::Resize resize{.axes = {prim::Resize::Axis{resized[axis]}},
                                  .mode = prim::Resize::Mode::linear};
        expected = resampled(expected, shape, axis, resampling(resize, 0, shape[axis]));
      }
      ASSERT_TRUE(output.holds(expected)) << seed;
    }
  });
}

TEST(Resize, AnInfinityReachesOnlyTheOutputsInWhichItHasWeight) {
  constexpr int64_t kSide = 19;
  for_each_target([] {
    for (const int64_t channels : {1, 2, 3, 4, 5, 16}) {
      for (const int64_t side : {(kSide + 1) / 2, kSide, 2 * kSide - 1}) {
        for (const int64_t place : {0, 7, 8, 18}) {
          std::vector<float> image(kSide * kSide * channels, 1);
          image[(place * kSide + place) * channels] = HUGE_VALF;
          std::vector<float> results(side * side * channels);
          Resize::configure(
              {.shape = {kSide, kSide, channels}}, {.shape = {side, side, channels}},
              {.coordinates = ResizeOptions::Coordinates::align_corners, .axes = {0, 1}})
              .run(image.data(), results.data());
          const auto is_near = [&](int64_t i) {
            return std::abs(i * (kSide - 1) - place * (side - 1)) < side - 1;
          };
          for (int64_t i = 0; i < std::ssize(results); ++i) {
            const bool reached =
                i % channels == 0 && is_near(i / channels % side) && is_near(i / channels / side);
            ASSERT_EQ(results[i], reached ? HUGE_VALF : 1)
                << channels << " channels, side " << side << ", place " << place << ", element "
                << i;
          }
        }
      }
    }
  });
}

TEST(Resize, TheZeroPointBecomesExactlyZero) {
  for_each_target([] {
    for (int32_t zero_point = 0; zero_point < 256; zero_point += 5) {
      const int64_t channels = 1 + zero_point % 6;
      const Description input{DType::u8, {7, 23, channels}, {}, 0.037F, zero_point};
      const std::vector<uint8_t> image(element_count(input.shape), zero_point);
      for (const auto mode : {ResizeOptions::Mode::linear, ResizeOptions::Mode::cubic}) {
        for (const Shape& shape : {Shape{3, 13, channels}, Shape{9, 31, channels}}) {
          std::vector<float> results(element_count(shape), 1);
          Resize::configure(input, {.shape = shape}, {.mode = mode, .axes = {0, 1}})
              .run(image.data(), results.data());
          ASSERT_EQ(results, std::vector<float>(results.size())) << zero_point;
        }
      }
    }
  });
}

TEST(Resize, SaysWhatIsWrong) {
  const Description image{.shape = {3, 4, 4}};
  EXPECT_TRUE(Resize::validate(image, {.shape = {3, 9, 0}}));
  EXPECT_FALSE(Resize::validate(image, {.shape = {2, 8, 8}}));
  EXPECT_FALSE(Resize::validate(image, {.shape = {8, 8}}));
  EXPECT_FALSE(Resize::validate({.shape = {3, 0, 4}}, image));
  EXPECT_FALSE(Resize::validate({.shape = {4}}, {.shape = {8}}));
  EXPECT_FALSE(Resize::validate(image, image, {.axes = {2, -1}}));
  std::vector<float> memory(96);
  EXPECT_THROW(Resize::configure(image, image).run(memory.data(), memory.data()), InvalidError);
  EXPECT_NO_THROW(Resize::configure(image, {.shape = {3, 9, 0}}).run(memory.data(), nullptr));
}

}  // namespace
}  // namespace tenon::test
