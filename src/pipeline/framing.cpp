#include "pipeline/framing.h"

#include <cmath>

#include "base/fail.h"

namespace tenon::pipeline {
namespace {

using Size = std::array<Dim, 2>;

// Far above any image, and low enough that products of two sides cannot overflow.
constexpr int64_t kLongestSide = 1 << 20;

void check(const ImageInput& options) {
  if (options.fit != "stretch" && options.fit != "crop" && options.fit != "letterbox") {
    invalid("the fit must be 'stretch', 'crop' or 'letterbox', not '{}'", options.fit);
  }
  for (const int64_t size : {options.width, options.height, options.stride}) {
    if (size < 0 || size > kLongestSide) {
      invalid("a width, height or stride must be from 0 to {}, not {}", kLongestSide, size);
    }
  }
  if (!(options.crop > 0 && options.crop <= 1)) {
    invalid("the crop must be above 0 and at most 1, not {}", options.crop);
  }
  if (options.crop != 1 && options.fit != "crop") {
    invalid("a crop of {} needs the fit 'crop', not '{}'", options.crop, options.fit);
  }
}

/// length * numerator / denominator, to the nearest pixel, and at least one.
Dim scaled(const Dim& length, const Dim& numerator, const Dim& denominator) {
  // An empty image is refused by its resize, with a better message than a division would give.
  const Dim divisor = max(denominator, 1);
  return max(floor_divide(2 * length * numerator + divisor, 2 * divisor), 1);
}

/// The largest size with the proportions of `shape` that fits into `room`.
Size fitted(const Size& shape, const Size& room) {
  return {min(room[0], scaled(shape[0], room[1], shape[1])),
          min(room[1], scaled(shape[1], room[0], shape[0]))};
}

/// Nothing for a side that is left to the image.
std::optional<Dim> wanted_side(const Dim& declared, int64_t asked, std::string_view name) {
  if (!declared.is_constant()) return asked > 0 ? std::optional(Dim(asked)) : std::nullopt;
  if (asked > 0 && asked != declared.value()) {
    invalid("its {} is fixed at {}, so it cannot be {}", name, declared, asked);
  }
  return declared;
}

Side whole(const Dim& image, const Dim& input) {
  return {.image = image, .from = 0, .taken = image, .input = input, .to = 0, .placed = input};
}

}  // namespace

Framing frame(const Size& image, const Size& declared, const ImageInput& options) {
  check(options);
  const std::optional<Dim> height = wanted_side(declared[0], options.height, "height");
  const std::optional<Dim> width = wanted_side(declared[1], options.width, "width");
  const Size size{height.value_or(width ? scaled(image[0], *width, image[1]) : image[0]),
                  width.value_or(height ? scaled(image[1], *height, image[0]) : image[1])};
  // With a side left to the image, the proportions are right as they are.
  const bool is_boxed = height && width;
  const auto to_stride = [&](int axis, const Dim& length) {
    const bool is_free = options.stride > 0 && !declared[axis].is_constant();
    return is_free ? ceil_divide(length, options.stride) * options.stride : size[axis];
  };

  Framing framing{.batched = options.batched};
  for (const int axis : {0, 1}) {
    Side& side = framing.sides[axis] = whole(image[axis], to_stride(axis, size[axis]));
    if (options.fit == "letterbox") {
      side.placed = is_boxed ? fitted(image, size)[axis] : size[axis];
      side.input = to_stride(axis, side.placed);
      side.to = floor_divide(side.input - side.placed, 2);
    } else if (options.fit == "crop" && is_boxed) {
      constexpr int64_t kParts = 10000;
      const Dim kept =
          scaled(fitted(size, image)[axis], std::lround(options.crop * kParts), kParts);
      side.taken = min(kept, side.image);
      side.from = floor_divide(side.image - side.taken, 2);
    }
  }
  return framing;
}

}  // namespace tenon::pipeline
