#pragma once

#include "dot/patches.cuh"
#include "dot/products.cuh"
#include "dot/weights.cuh"

// The two orders in which a block loads and multiplies. Both take `Results` as in results.cuh.

namespace tenon::cuda {

/// What a block of the dot kernel works on.
template <DotTile kTile, class T, class Input, class Output>
struct DotBlock {
  static constexpr int kPatchesAt = kTile.patches_at();
  static constexpr int kPatchBytes = kTile.patch_bytes();
  static constexpr int kColumns = kTile.columns();
  using Weights = WeightLoad<kTile>;
  using Patch = PatchLoad<kTile, T, Input>;

  const Turn& turn;
  Tiles<kTile> tiles;
  const Input& input;
  const void* packed_weights;
  const void* terms;
  const Output& output;

  static int column_block() { return blockIdx.x / kTile.depth_blocks; }
  static char* patch(int slot) { return shared_memory() + kPatchesAt + slot * kPatchBytes; }
  int first_unit() const { return blockIdx.x % kTile.depth_blocks * tiles.sizes.units; }

  /// Starts on the terms, and on the first `count` units of a block that repeats them for each
  /// tile.
  __forceinline__ Weights start_weights(int count) const {
    const int plane = blockIdx.z * tiles.sizes.column_blocks + column_block();
    const int64_t unit =
        static_cast<int64_t>(plane) * kTile.depth_blocks * tiles.sizes.units + first_unit();
    const Weights weights{static_cast<const char*>(packed_weights) + unit * Weights::kBytes};
    Weights::initialize();
    if (kTile.constant_weights == 0) turn.wait();
    for (int slot = 0; slot < count; ++slot) weights.start(slot % tiles.sizes.units, slot);
    Weights::start_terms(static_cast<const char*>(terms) + 4 * plane * Weights::kTerms);
    return weights;
  }

  /// For the least latency: one tile, with all of its loads in flight together.
  template <class Results>
  __forceinline__ void run_at_once(Results& results, const Pixel& corner) const {
    constexpr int kUnits = kTile.patch_slots;
    start_weights(kUnits);
    Results::begin();
    Patch loads[kUnits];
#pragma unroll
    for (int unit = 0; unit < kUnits; ++unit) {
      loads[unit].locate(input, tiles, corner, first_unit() + unit);
      loads[unit].settle();
    }
    results.locate(tiles, corner);
    Products<kTile, T> sums;
    sums.clear();
    Results::meet();

    if (kTile.constant_weights != 0) turn.wait();
#pragma unroll
    for (int unit = 0; unit < kUnits; ++unit) loads[unit].start(input, patch(unit));
    commit_copies();
    results.fetch(output);
#pragma unroll
    for (int unit = 0; unit < kUnits; ++unit) loads[unit].finish(input, patch(unit));
    wait_for_copies<0>();
    __syncthreads();

#pragma unroll 1
    for (int unit = 0; unit < kUnits; ++unit) {
      Weights::wait(unit, 0);
      sums.add(shared_address(patch(unit)), Weights::slot_address(unit), [] {});
    }
    results.store(output, sums);
  }

  /// For throughput: the units of all of the block's tiles pass through a ring, so that the next
  /// tile is on its way while this one is multiplied and stored. Partial sums need one tile a
  /// block.
  template <class Results>
  __forceinline__ void run_as_stream(Results& results) const {
    constexpr int kSlots = kTile.patch_slots;
    constexpr int kAhead = kSlots - 1;
    const int units = tiles.sizes.units;
    const int own_tiles = divide_up(tiles.count() - blockIdx.y, gridDim.y);
    const Weights weights =
        start_weights(kTile.keeps_weights != 0 ? units : ::min(kAhead, own_tiles * units));
    Results::begin();
    Products<kTile, T> sums;
    Results::meet();
    if (kTile.constant_weights != 0) turn.wait();

    // The unit to load next.
    int next_tile = blockIdx.y;
    int next_unit = 0;
    int next_slot = 0;
    Patch load;
    const auto start = [&] {
      load.locate(input, tiles, tiles.corner(next_tile), first_unit() + next_unit);
      load.start(input, patch(next_slot));
    };
    const auto finish = [&] {
      load.finish(input, patch(next_slot));
      next_slot = next_slot + 1 == kSlots ? 0 : next_slot + 1;
      if (++next_unit == units) {
        next_unit = 0;
        next_tile += gridDim.y;
      }
    };
#pragma unroll 1
    for (int i = 0; i < kAhead; ++i) {
      if (next_tile < tiles.count()) {
        start();
        finish();
      }
      commit_copies();
    }

    int slot = 0;
    int round = 0;
#pragma unroll 1
    for (int tile = blockIdx.y; tile < tiles.count(); tile += gridDim.y) {
      results.locate(tiles, tiles.corner(tile));
      results.fetch(output);
      sums.clear();
#pragma unroll 1
      for (int unit = 0; unit < units; ++unit) {
        // After the barrier this unit is whole, and nobody still reads the slot of the one before.
        wait_for_copies<kAhead - 1>();
        __syncthreads();
        const bool more = next_tile < tiles.count();
        if (kTile.keeps_weights == 0 && more) weights.start(next_unit, next_slot);
        const int weight_slot = kTile.keeps_weights != 0 ? unit : slot;
        Weights::wait(weight_slot, kTile.keeps_weights != 0 ? 0 : round);
        sums.add(shared_address(patch(slot)), Weights::slot_address(weight_slot), [&] {
          if (more) start();
          commit_copies();
        });
        if (more) finish();
        if (++slot == kSlots) {
          slot = 0;
          ++round;
        }
      }
      results.store(output, sums);
    }
  }
};

}  // namespace tenon::cuda
