#pragma once

#include "dot/sizes.h"
#include "types.cuh"

namespace tenon::cuda {

struct Pixel {
  int image;
  int y;
  int x;
};

/// Pixel `index` of some images of this height and width.
inline Pixel pixel_at(uint32_t index, uint32_t images, uint32_t height, uint32_t width) {
  // The outermost axis that is longer than 1 needs no remainder.
  if (images * height == 1) return {0, 0, static_cast<int>(index)};
  const uint32_t line = index / width;
  const auto x = static_cast<int>(index % width);
  if (images == 1) return {0, static_cast<int>(line), x};
  return {static_cast<int>(line / height), static_cast<int>(line % height), x};
}

/// The tiles of the output, and where their rows are in the matrices of the source and the sink.
template <DotTile kTile>
struct Tiles {
  DotSizes sizes;

  int deep() const { return divide_up(sizes.images, kTile.images); }
  int down() const { return divide_up(sizes.output_height, kTile.y.tile); }
  int across() const { return divide_up(sizes.output_width, kTile.x.tile); }
  int count() const { return deep() * down() * across(); }

  Pixel corner(int tile) const {
    const Pixel at =
        pixel_at(kTile.backwards != 0 ? count() - 1 - tile : tile, deep(), down(), across());
    return {at.image * kTile.images, at.y * kTile.y.tile, at.x * kTile.x.tile};
  }

  static Pixel within(int row) { return pixel_at(row, kTile.images, kTile.y.tile, kTile.x.tile); }

  /// The sink's row for a row of a tile, or -1 if it has none.
  int output_row(const Pixel& corner, int row) const {
    constexpr int kPixels = kTile.pixels();
    const Pixel offset = within(row);
    const int image = corner.image + offset.image;
    const int y = corner.y + offset.y;
    const int x = corner.x + offset.x;
    const bool exists =
        row < kPixels && image < sizes.images && y < sizes.output_height && x < sizes.output_width;
    const int plane = static_cast<int>(blockIdx.z) * sizes.images + image;
    return exists ? (plane * sizes.output_height + y) * sizes.output_width + x : -1;
  }

  /// The source's row for a position in the padded and spread input, or -1 if that holds a zero.
  int input_row(int image, int padded_y, int padded_x) const {
    const auto y = static_cast<uint32_t>(padded_y - sizes.pad_top);
    const auto x = static_cast<uint32_t>(padded_x - sizes.pad_left);
    const bool exists = image < sizes.images && y % kTile.y.spread == 0 &&
                        x % kTile.x.spread == 0 &&
                        y < static_cast<uint32_t>(sizes.input_height * kTile.y.spread) &&
                        x < static_cast<uint32_t>(sizes.input_width * kTile.x.spread);
    const uint32_t line =
        (blockIdx.z * sizes.images + image) * sizes.input_height + y / kTile.y.spread;
    return exists ? static_cast<int>(line * sizes.input_width + x / kTile.x.spread) : -1;
  }
};

}  // namespace tenon::cuda
