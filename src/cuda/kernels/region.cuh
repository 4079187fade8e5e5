#pragma once

#include "dot/pixels.cuh"
#include "pointwise.cuh"
#include "ptx/copies.cuh"
#include "region_sizes.h"
#include "windows.cuh"

namespace tenon::cuda {

/// A block's part of a depthwise layer. Its tile is `blockIdx.y`, and its channels `blockIdx.x`.
template <StencilTile kStencil, Region kRegion>
struct RegionFilter {
  static constexpr int kGroups = kRegion.channels / kStencil.channels;
  static_assert(kRegion.threads % kGroups == 0);

  /// Of the block's outputs, and of the inputs that it holds.
  Pixel first;
  Pixel corner;
  Windows<kStencil> windows;

  static int first_channel() { return blockIdx.x * kRegion.channels; }
  static int own_channel() { return threadIdx.x % kGroups * kStencil.channels; }

  /// `taps` have a row of all `channels` for each.
  __forceinline__ RegionFilter(int images, int height, int width, int channels, const float* taps,
                               const float* bias) {
    constexpr Region region = kRegion;
    const uint32_t tile = kStencil.backwards != 0 ? gridDim.y - 1 - blockIdx.y : blockIdx.y;
    first = pixel_at(tile, images, region.y.tiles(), region.x.tiles());
    first.y *= region.y.tile;
    first.x *= region.x.tile;
    corner = {first.image, first.y * kStencil.y.stride - region.y.pad,
              first.x * kStencil.x.stride - region.x.pad};
    if (region.padded == 0) {
      corner.y = ::max(0, ::min(corner.y, height - region.y.held));
      corner.x = ::max(0, ::min(corner.x, width - region.x.held));
    }
    const int channel = first_channel() + own_channel();
    if (channel < channels) windows.load_weights(taps + channel, channels, bias + channel);
  }

  /// The sink's rows are [image, y, x].
  template <class T, class Output>
  __forceinline__ void run(const T* held, const Output& output) {
    constexpr StencilTile stencil = kStencil;
    constexpr int kAcross = stencil.x.threads(kRegion.x.tile);
    constexpr int kAll = stencil.y.threads(kRegion.y.tile) * kAcross;
    if (first_channel() + own_channel() >= output.domain.columns) return;
#pragma unroll 1
    for (uint32_t index = threadIdx.x / kGroups; index < kAll; index += kRegion.threads / kGroups) {
      filter(held, output, first.y + stencil.y.first_output(index / kAcross),
             first.x + stencil.x.first_output(index % kAcross));
    }
  }

 private:
  template <class T, class Output>
  __forceinline__ void filter(const T* held, const Output& output, int first_y, int first_x) {
    // Whatever is not held is padding, or belongs to outputs that are not this block's.
    const int top = first_y * kStencil.y.stride - kRegion.y.pad - corner.y;
    const int left = first_x * kStencil.x.stride - kRegion.x.pad - corner.x;
    const bool padded = kRegion.padded != 0;
    windows.compute(held + (top * kRegion.x.held + left) * kRegion.pitch + own_channel(),
                    {padded ? 0 : top, kRegion.y.held, kRegion.x.held * kRegion.pitch},
                    {padded ? 0 : left, kRegion.x.held, kRegion.pitch});
    const int end_y = ::min(first.y + kRegion.y.tile, kRegion.y.output);
    const int end_x = ::min(first.x + kRegion.x.tile, kRegion.x.output);
    windows.for_each_output(first_y, first_x, [&](int y, int x, const auto& values) {
      if (y >= end_y || x >= end_x) return;
      output.store((first.image * kRegion.y.output + y) * kRegion.x.output + x,
                   first_channel() + own_channel(), values);
    });
  }
};

/// A depthwise layer through shared memory, for layers that are large enough to repay the wait:
/// inputs are fetched whole lines at a time, and a thread keeps its weights for many windows.
template <StencilTile kStencil, Region kRegion, class T, class Output>
__forceinline__ void filter_regions(const Turn& turn, const StencilSizes& sizes, const T* input,
                                    const float* taps, const float* bias, const Output& output) {
  constexpr int kCell = 16 / sizeof(T);
  constexpr int kCells = kRegion.channels / kCell;
  static_assert(kRegion.threads % kCells == 0);
  RegionFilter<kStencil, kRegion> filter(sizes.images, sizes.y.input, sizes.x.input, sizes.channels,
                                         taps, bias);
  const int own = threadIdx.x % kCells * kCell;
  const int channel = filter.first_channel() + own;
  const T* image = input + filter.first.image * sizes.image_stride + channel;
  T* held = reinterpret_cast<T*>(shared_memory());

  turn.wait();
#pragma unroll 4
  for (uint32_t pixel = threadIdx.x / kCells; pixel < kRegion.y.held * kRegion.x.held;
       pixel += kRegion.threads / kCells) {
    const WindowStart y{filter.corner.y + static_cast<int>(pixel / kRegion.x.held), sizes.y.input};
    const WindowStart x{filter.corner.x + static_cast<int>(pixel % kRegion.x.held), sizes.x.input};
    T* to = held + pixel * kRegion.pitch + own;
    const bool exists = y.has(0) && x.has(0) && channel < sizes.channels;
    if (kStencil.input_zero != 0 && !exists) {
      fill_cell(to, kStencil.input_zero);
    } else {
      copy_async(shared_address(to),
                 image + (y.position * sizes.y.stride + x.position * sizes.x.stride),
                 exists ? 16 : 0);
    }
  }
  commit_copies();
  wait_for_copies<0>();
  __syncthreads();
  filter.run(held, output);
}

}  // namespace tenon::cuda
