#pragma once

// What the dot kernel and its planner agree on.
//
// A *cell* is 16 bytes: neighbouring channels of one pixel. A block computes a *tile* of output
// pixels by output channels. It takes the depth of the product in *units*: for each it holds a
// *patch* of the input, some cells deep, and the weights that go with it. Every tap that lies
// inside the patch is only another offset into it, so each input is fetched once rather than once a
// tap.

namespace tenon::cuda {

/// One spatial axis. Where a cell holds two pixels, the width counts cells.
struct DotAxis {
  /// Output positions in a tile.
  int tile = 1;
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  /// The input is read as if its pixels were this far apart, with zeros between them.
  int spread = 1;
  /// If not 0, each tap is a unit with a patch of its own: for windows that hardly overlap.
  int apart = 0;

  constexpr int outer_taps() const { return apart != 0 ? taps : 1; }
  constexpr int inner_taps() const { return apart != 0 ? 1 : taps; }
  /// The distance in a patch between neighbouring outputs.
  constexpr int step() const { return apart != 0 ? 1 : stride; }
  constexpr int patch() const { return (tile - 1) * step() + (inner_taps() - 1) * dilation + 1; }
  /// Where a position of the patch is in the padded input, for the tile that starts at `first`.
  constexpr int position(int first, int in_patch, int outer_tap) const {
    return apart != 0 ? (first + in_patch) * stride + outer_tap * dilation
                      : first * stride + in_patch;
  }
};

/// The weights that one cell of a pack holds.
struct WeightCell {
  int column;
  int tap_y;
  /// Counted as `DotAxis::taps` is.
  int tap_x;
  /// Of the input channels, in cells; -1 for padding.
  int cell;
};

struct DotTile {
  static constexpr const char* kName = "DotTile";
  static constexpr int kCellBytes = 16;

  int images = 1;
  DotAxis y;
  DotAxis x;
  /// 2 if a cell holds neighbouring pixels, with half of its elements for each.
  int cell_pixels = 1;
  /// If not 0, the last such cell of a window's row has only its first pixel in the window.
  int ends_in_half_cell = 0;

  /// A warp has tiles of 16 rows by 8 columns. Warps and blocks that share a tile split its depth.
  int row_warps = 1;
  int row_tiles = 1;
  int column_warps = 1;
  int column_tiles = 1;
  int depth_warps = 1;
  int depth_blocks = 1;
  /// The depth of a patch, in cells: a multiple of `depth_warps`.
  int cells = 1;

  /// How many patches, and how many units of weights, shared memory holds.
  int patch_slots = 1;
  int weight_slots = 1;
  /// If 0, a block has one tile, and all of its units at once.
  int streams = 0;
  /// If not 0, each unit of a block's weights has a slot, and stays there.
  int keeps_weights = 1;

  /// Whether four warps multiply together.
  int warpgroups = 0;
  /// Whether float32 operands are taken in two parts each, for float32's accuracy.
  int compensated = 0;
  /// Whether cells can be copied from the input as they are.
  int copies_cells = 0;
  int constant_weights = 1;
  int has_bias = 0;
  /// 16 where results are bytes, so that a thread still stores 16 bytes at a time.
  int longest_run = 8;
  /// Whether the last tile is the first to be computed.
  int backwards = 0;

  // For products of bytes.
  /// The value of the padding around the input.
  int input_zero = 0;
  /// Whether the weights have zero points, which take a multiple of its row's sum from each result.
  int has_weight_zeros = 0;
  /// Whether the sink gets floats: each sum times a scale, plus a shift.
  int rescales = 0;

  constexpr int threads() const { return 32 * row_warps * column_warps * depth_warps; }
  constexpr int pixels() const { return images * y.tile * x.tile; }
  constexpr int rows() const { return 16 * row_warps * row_tiles; }
  constexpr int columns() const { return 8 * column_warps * column_tiles; }
  constexpr int splits() const { return depth_warps * depth_blocks; }

  /// Weights are packed in such an order that a thread's sums are runs of this many channels.
  constexpr int run() const {
    int length = longest_run;
    while (2 * column_tiles % length != 0) length /= 2;
    return length;
  }

  // A block's *terms* are rows of 4 bytes for each of its columns: the bias, the weights' zero
  // points, the scales and the shifts, as far as it has those.
  constexpr int zeros_row() const { return has_bias; }
  constexpr int scales_row() const { return zeros_row() + has_weight_zeros; }
  constexpr int term_rows() const { return scales_row() + 2 * rescales; }

  // A patch in shared memory, in cells. Eight neighbouring outputs read different banks: pixels are
  // an odd number of cells apart, a row is sorted by position within the stride, and the next row
  // carries on where the tile's width leaves off.
  constexpr int pixel_pitch() const { return cells | 1; }
  constexpr int phase_pixels() const { return (x.patch() + x.step() - 1) / x.step(); }
  constexpr int place_in_row(int position) const {
    return (position % x.step() * phase_pixels() + position / x.step()) * pixel_pitch();
  }
  constexpr int row_pitch() const {
    const int least = phase_pixels() * x.step() * pixel_pitch();
    for (int pitch = least; pitch < least + 8; ++pitch) {
      if ((pitch * y.step() - x.tile * pixel_pitch()) % 8 == 0) return pitch;
    }
    return least;
  }
  constexpr int patch_cells() const { return images * y.patch() * x.patch() * cells; }
  constexpr int patch_bytes() const { return images * y.patch() * row_pitch() * kCellBytes; }

  // A unit of weights: [depth warp][tap][cell][column], a cell each. A step takes two cells.
  constexpr int warp_cells() const { return cells / depth_warps; }
  constexpr int warp_pieces() const { return y.inner_taps() * x.inner_taps() * warp_cells(); }
  constexpr int steps() const { return (warp_pieces() + 1) / 2; }
  constexpr int unit_cells() const { return depth_warps * 2 * steps() * columns(); }
  constexpr int unit_bytes() const { return unit_cells() * kCellBytes; }

  /// Cell `index` of unit `unit` of the first block of columns.
  constexpr WeightCell weight_cell(int unit, int index) const {
    const int slot = index % columns();
    const int in_group = slot % (4 * run());
    const int column = slot - in_group + in_group % 8 / 2 * run() + in_group / 8 * 2 + slot % 2;
    const int warp = index / columns() / (2 * steps());
    const int piece = index / columns() % (2 * steps());
    if (piece >= warp_pieces()) return {column, 0, 0, -1};
    const int tap = piece / warp_cells();
    const int outer_taps = y.outer_taps() * x.outer_taps();
    const int outer = unit % outer_taps;
    return {column, outer / x.outer_taps() + tap / x.inner_taps(),
            outer % x.outer_taps() + tap % x.inner_taps(),
            unit / outer_taps * cells + warp * warp_cells() + piece % warp_cells()};
  }

  // Partial sums travel in *parcels*: a warp's runs of 8 rows, as its lanes hold them. The blocks
  // of a cluster own the parcels in turn, and get them as [split][parcel].
  constexpr int parcels_across() const { return columns() / (4 * run()); }
  constexpr int parcels() const { return (pixels() + 7) / 8 * parcels_across(); }
  constexpr int owned_parcels() const { return (parcels() + depth_blocks - 1) / depth_blocks; }
  constexpr int parcel_bytes() const { return 32 * run() * 4; }
  constexpr int inbox_bytes() const {
    return splits() > 1 ? splits() * owned_parcels() * parcel_bytes() : 0;
  }

  // Shared memory, in bytes. The weights come first.
  constexpr int patches_at() const { return weight_slots * unit_bytes(); }
  constexpr int inbox_at() const { return patches_at() + patch_slots * patch_bytes(); }
  constexpr int terms_at() const { return inbox_at() + inbox_bytes(); }
  constexpr int barriers_at() const { return terms_at() + term_rows() * columns() * 4; }
  constexpr int shared_bytes() const { return barriers_at() + (weight_slots + 1) * 8; }
};

/// The grid is [blocks of columns * `depth_blocks`, any number that share the tiles, batch].
struct DotSizes {
  static constexpr const char* kName = "DotSizes";

  int images;
  int input_height;
  int input_width;
  int channels;
  int output_height;
  int output_width;
  int pad_top;
  int pad_left;
  /// For each block of a cluster.
  int units;
  int column_blocks;
};

}  // namespace tenon::cuda
