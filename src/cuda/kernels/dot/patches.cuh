#pragma once

#include "dot/pixels.cuh"
#include "pointwise.cuh"
#include "ptx/copies.cuh"

namespace tenon::cuda {

/// One thread's share of bringing a patch of `T` to shared memory: `locate`, which reads nothing,
/// then `start`, then `finish`. Copies are complete only after `wait_for_copies`. Channels that do
/// not exist are 0, even in padding.
template <DotTile kTile, class T, class Input>
struct PatchLoad {
  static constexpr int kThreads = kTile.threads();
  static constexpr int kAll = kTile.patch_cells();
  static constexpr int kCells = divide_up(kAll, kThreads);
  static constexpr int kPixels = kTile.cell_pixels;
  static constexpr int kChannels = DotTile::kCellBytes / sizeof(T) / kPixels;
  static constexpr bool kCopies = kTile.copies_cells != 0;
  static constexpr int kZero = kTile.input_zero;
  /// Offsets in the patch, in bytes.
  uint32_t places[kCells];
  /// Where cells are copied: their addresses, and their sizes, which are 0 for zeros and -1
  /// for other padding.
  const T* addresses[kCells];
  int bytes[kCells];
  /// Where they are computed: their rows of the input, which are -1 for padding.
  int rows[kCells][kPixels];
  int channels[kCells];
  typename Input::template Fetched<kChannels> fetched[kCells][kPixels];

  static bool has(int cell) {
    return (cell + 1) * kThreads <= kAll || cell * kThreads + threadIdx.x < kAll;
  }

  __forceinline__ void locate(const Input& input, const Tiles<kTile>& tiles, const Pixel& corner,
                              uint32_t unit) {
    constexpr DotTile tile = kTile;
    constexpr int kRowPitch = tile.row_pitch();
    constexpr int kOuterTaps = tile.y.outer_taps() * tile.x.outer_taps();
    const int outer_y = unit % kOuterTaps / tile.x.outer_taps();
    const int outer_x = unit % kOuterTaps % tile.x.outer_taps();
#pragma unroll
    for (int i = 0; i < kCells; ++i) {
      // Spelled out so that the compiler sees which parts are the same for all of a thread's cells.
      constexpr bool kEven = kThreads % tile.cells == 0;
      const uint32_t index = kEven ? threadIdx.x : i * kThreads + threadIdx.x;
      const int cell = index % tile.cells;
      const Pixel at = pixel_at(index / tile.cells + (kEven ? i * kThreads / tile.cells : 0),
                                tile.images, tile.y.patch(), tile.x.patch());
      places[i] = DotTile::kCellBytes *
                  ((at.image * tile.y.patch() + at.y) * kRowPitch + tile.place_in_row(at.x) + cell);
      channels[i] = (unit / kOuterTaps * tile.cells + cell) * kChannels;
#pragma unroll
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int row =
            tiles.input_row(corner.image + at.image, tile.y.position(corner.y, at.y, outer_y),
                            tile.x.position(corner.x, at.x, outer_x) * kPixels + pixel);
        const bool exists = has(i) && row >= 0 && channels[i] < tiles.sizes.channels;
        rows[i][pixel] = exists ? row : -1;
        if constexpr (kCopies) {
          addresses[i] = input.function.x0.address(input.domain.place(row, channels[i]));
          const bool is_padding = kZero != 0 && channels[i] < tiles.sizes.channels;
          bytes[i] = exists ? DotTile::kCellBytes : is_padding ? -1 : 0;
        }
      }
    }
  }

  /// Keeps the arithmetic of `locate` where it is, which may be before the wait for the input.
  __forceinline__ void settle() {
#pragma unroll
    for (int i = 0; i < kCells; ++i) {
      pin(places[i]);
      if constexpr (kCopies) {
        pin(addresses[i]);
        pin(bytes[i]);
      } else {
        pin(rows[i][0]);
      }
    }
  }

  __forceinline__ void start(const Input& input, char* patch) {
#pragma unroll
    for (int i = 0; i < kCells; ++i) {
#pragma unroll
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        if constexpr (kCopies) {
          if (!has(i)) continue;
          if (kZero != 0 && bytes[i] < 0) {
            fill_cell(patch + places[i], kZero);
          } else {
            copy_async(shared_address(patch) + places[i], addresses[i], bytes[i]);
          }
        } else {
          // Any element that exists will do for the others: it is cheaper than a branch.
          fetched[i][pixel] = input.template fetch<kChannels>(
              ::max(rows[i][pixel], 0), channels[i] < input.domain.columns ? channels[i] : 0);
        }
      }
    }
  }

  __forceinline__ void finish(const Input& input, char* patch) const {
    if constexpr (!kCopies) {
      const bool ragged = kZero != 0 || input.domain.columns % kChannels != 0;
#pragma unroll
      for (int i = 0; i < kCells; ++i) {
        Vector<uint32_t, 4> cell;
#pragma unroll
        for (int pixel = 0; pixel < kPixels; ++pixel) {
          auto values = Input::template apply<kChannels>(fetched[i][pixel]);
#pragma unroll
          for (int j = 0; j < kChannels; ++j) {
            if (kZero != 0 && rows[i][pixel] < 0) values[j] = kZero;
            if (ragged && channels[i] + j >= input.domain.columns) values[j] = 0;
          }
          const auto words = bit_cast<Vector<uint32_t, 4 / kPixels>>(narrow<T>(values));
#pragma unroll
          for (int j = 0; j < 4 / kPixels; ++j) {
            cell[pixel * 4 / kPixels + j] = kZero != 0 || rows[i][pixel] >= 0 ? words[j] : 0;
          }
        }
        if (has(i)) *reinterpret_cast<Vector<uint32_t, 4>*>(patch + places[i]) = cell;
      }
    }
  }
};

}  // namespace tenon::cuda
