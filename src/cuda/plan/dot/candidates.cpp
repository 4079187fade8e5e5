// The tiles that are worth an estimate.

#include <algorithm>
#include <array>
#include <map>

#include "base/arithmetic.h"
#include "cuda/plan/dot/problem.h"

namespace tenon::cuda {
namespace {

constexpr size_t kMostCandidates = 16;
constexpr int kMostAlike = 5;
// Steps and loads are unrolled, and a block should not wait long for its instructions.
constexpr int kMostSteps = 56;
constexpr int kMostCellsPerThread = 24;

/// All but the sizes of the tile and of its parts.
DotTile blank_tile(const DotProblem& problem) {
  const int pixels = problem.cell_pixels();
  const auto axis = [](const DotProblem::Axis& a, int in_cell) {
    return DotAxis{.taps = static_cast<int>(divide_up(a.taps, in_cell)),
                   .stride = a.stride / in_cell,
                   .dilation = a.dilation,
                   .spread = a.spread};
  };
  return {.y = axis(problem.y, 1),
          .x = axis(problem.x, pixels),
          .cell_pixels = pixels,
          .ends_in_half_cell = problem.x.taps % pixels,
          .compensated = problem.compensated,
          .copies_cells = problem.copies_cells && pixels == 1,
          .constant_weights = problem.constant_weights,
          .has_bias = problem.has_bias,
          .longest_run = problem.is_integer() && problem.result_bytes == 1 ? 16 : 8,
          .input_zero = problem.input_zero,
          .has_weight_zeros = problem.has_weight_zeros,
          .rescales = problem.rescales};
}

/// Takes taps apart where a patch would be mostly gaps, or would have too many to unroll.
void set_pixels(DotTile& tile, int64_t images, int64_t height, int64_t width) {
  tile.images = static_cast<int>(images);
  tile.y.tile = static_cast<int>(height);
  tile.x.tile = static_cast<int>(width);
  for (DotAxis* axis : {&tile.y, &tile.x}) {
    const int64_t span =
        int64_t{axis->tile - 1} * axis->stride + int64_t{axis->taps - 1} * axis->dilation + 1;
    axis->apart = span > int64_t{axis->tile} * axis->taps || axis->taps > 32;
  }
  if (tile.cell_pixels > 1) tile.x.apart = 0;
  if (tile.y.inner_taps() * tile.x.inner_taps() > 50) tile.y.apart = 1;
}

/// The box of at most `rows` output pixels that covers the problem with the least work.
DotTile with_pixels(const DotProblem& problem, DotTile tile, int64_t rows) {
  const auto even = [](int64_t size, int64_t most) {
    return divide_up(size, divide_up(size, most));
  };
  DotTile best = tile;
  double least = 0;
  for (int64_t most_width = rows; most_width >= (problem.flat ? rows : 4); --most_width) {
    const int64_t width = problem.flat ? std::min(rows, problem.x.output) : most_width;
    if (!problem.flat && width != even(problem.x.output, most_width)) continue;
    for (int64_t height = rows / width; height > 0; height = height / 2) {
      const int64_t even_height = even(problem.y.output, height);
      set_pixels(tile, even(problem.images, rows / width / even_height), even_height, width);
      const double taps = tile.y.outer_taps() * tile.x.outer_taps();
      const double loads = taps * tile.images * tile.y.patch() * (tile.x.patch() + 1);
      const double work =
          static_cast<double>(DotCover(problem, tile).tiles) *
          (static_cast<double>(rows) * (2 + tile.y.taps * tile.x.taps / 3.0) + loads);
      if (least == 0 || work < least) std::tie(least, best) = std::pair(work, tile);
    }
  }
  if (least == 0) {
    const int64_t width = problem.x.output;
    const int64_t height = even(problem.y.output, rows / width);
    set_pixels(best, even(problem.images, rows / width / height), height, width);
  }
  return best;
}

/// Calls `visit` with each way to arrange four or eight warps on a tile of this many rows.
template <class Visit>
void for_each_layout(const DotProblem& problem, const Target& target, DotTile tile, int rows,
                     const Visit& visit) {
  const bool has_groups = target.has_warpgroup_products() && !problem.has_weight_zeros &&
                          (problem.dtype == DType::f16 || problem.is_integer());
  for (const int row_tiles : {1, 2, 4}) {
    tile.row_tiles = row_tiles;
    tile.row_warps = rows / 16 / row_tiles;
    for (const int column_tiles : {1, 2, 4, 6, 8, 10, 12, 16, 32}) {
      tile.column_tiles = column_tiles;
      for (tile.column_warps = 1; tile.column_warps <= 4; tile.column_warps *= 2) {
        const int64_t padded = round_up(problem.columns, tile.columns());
        if (padded > round_up(problem.columns + problem.columns / 4, 16)) continue;
        for (tile.depth_warps = 1; tile.depth_warps <= 8; tile.depth_warps *= 2) {
          if (tile.threads() != 128 && tile.threads() != 256) continue;
          tile.warpgroups = 0;
          if (row_tiles * column_tiles <= (has_groups ? 16 : 32) && column_tiles <= 10) visit(tile);
          tile.warpgroups = 1;
          if (has_groups && tile.row_warps % 4 == 0 && column_tiles > 1) visit(tile);
        }
      }
    }
  }
}

/// Calls `visit` with each way to take the depth of the problem.
template <class Visit>
void for_each_depth(const DotProblem& problem, const Target& target, DotTile tile,
                    const Visit& visit) {
  const int64_t cells = problem.cells();
  const int outer_taps = tile.y.outer_taps() * tile.x.outer_taps();
  const auto set_cells = [&](int64_t parts) {
    const int64_t even = std::min<int64_t>(divide_up(cells, parts), 1 << 12);
    tile.cells = static_cast<int>(round_up(even, tile.depth_warps));
    return DotCover(problem, tile);
  };
  for (const int blocks : {1, 2, 3, 4, 6, 8}) {
    tile.depth_blocks = blocks;
    const DotCover whole = set_cells(divide_up(blocks, outer_taps));
    const int64_t unsplit = whole.tiles * whole.column_blocks * problem.batch;
    const bool fills = unsplit * blocks <= int64_t{3} * target.multiprocessors;
    if (blocks > 1 && (!target.has_clusters() || !fills || cells * outer_taps < 2 * blocks)) break;
    if (tile.depth_warps > 1 && (!fills || cells < tile.depth_warps)) break;

    if (whole.units <= 9 && whole.tiles <= kMostGridRows) {
      tile.streams = 0;
      tile.keeps_weights = 1;
      tile.patch_slots = tile.weight_slots = static_cast<int>(whole.units);
      visit(tile);
    }
    if (tile.depth_warps > 1) continue;
    tile.streams = 1;
    for (int most = 16; most > 0; most /= 2) {
      if (most > 1 && cells <= most / 2) continue;
      if (most < std::min<int64_t>(cells, 4) && tile.y.inner_taps() * tile.x.inner_taps() == 1)
        break;
      const int64_t units = set_cells(divide_up(cells, most)).units;
      const bool has_many_tiles = blocks == 1 && unsplit > target.multiprocessors;
      if (!has_many_tiles && units < 3) continue;
      for (tile.patch_slots = 2; tile.patch_slots <= (tile.copies_cells ? 4 : 2);
           ++tile.patch_slots) {
        tile.keeps_weights = 1;
        tile.weight_slots = static_cast<int>(units);
        if (units <= 16) visit(tile);
        tile.keeps_weights = 0;
        tile.weight_slots = tile.patch_slots;
        if (units > tile.patch_slots) visit(tile);
      }
    }
  }
}

}  // namespace

bool is_feasible(const DotProblem& problem, const DotTile& tile, const Target& target) {
  const int units_at_once = tile.streams != 0 ? 1 : tile.patch_slots;
  return tile.steps() <= kMostSteps &&
         int64_t{tile.patch_cells()} * units_at_once <=
             int64_t{kMostCellsPerThread} * tile.threads() &&
         resident_blocks(problem, tile, target) > 0;
}

std::vector<DotTile> dot_candidates(const DotProblem& problem, const Target& target) {
  // Tiles of one kind differ in ways that the estimate ranks well enough.
  using Kind = std::array<int, 5>;
  std::map<Kind, std::pair<double, DotTile>> best;
  const int64_t pixels = problem.images * problem.y.output * problem.x.output;
  for (int rows = 16; rows <= 256 && (rows == 16 || rows / 2 < pixels); rows *= 2) {
    const DotTile box = with_pixels(problem, blank_tile(problem), rows);
    for_each_layout(problem, target, box, rows, [&](const DotTile& layout) {
      for_each_depth(problem, target, layout, [&](const DotTile& tile) {
        if (!is_feasible(problem, tile, target)) return;
        const double cycles = estimate(problem, tile, target);
        const Kind kind{rows, tile.columns(), tile.depth_blocks, tile.warpgroups, tile.streams};
        const auto [entry, is_new] = best.try_emplace(kind, cycles, tile);
        if (cycles < entry->second.first) entry->second = {cycles, tile};
      });
    });
  }

  std::multimap<double, DotTile> ranked;
  for (const auto& [kind, entry] : best) ranked.insert(entry);
  std::vector<DotTile> tiles;
  for (const auto& [cycles, tile] : ranked) {
    const auto alike = [&](const DotTile& other) {
      return other.rows() == tile.rows() && other.depth_blocks == tile.depth_blocks;
    };
    if (tiles.size() < kMostCandidates && std::ranges::count_if(tiles, alike) < kMostAlike)
      tiles.push_back(tile);
  }
  if (tiles.empty()) tiles.push_back(generic_dot_tile(problem, target));
  return tiles;
}

DotTile generic_dot_tile(const DotProblem& problem, const Target& target) {
  const int64_t columns = problem.constant_weights ? problem.columns : 64;
  const int64_t cells = problem.constant_weights ? problem.cells() : 8;
  DotTile tile = blank_tile(problem);
  tile.column_tiles = columns <= 8 ? 1 : columns <= 16 ? 2 : 4;
  tile.column_warps = columns <= 32 ? 1 : 2;
  tile.row_warps = 4 / tile.column_warps;
  tile.streams = 1;
  tile.keeps_weights = 0;
  tile.patch_slots = tile.weight_slots = tile.copies_cells != 0 ? 3 : 2;
  set_pixels(tile, 1, problem.flat ? 1 : tile.rows() / 8, problem.flat ? tile.rows() : 8);

  const auto fits = [&] {
    return is_feasible(problem, tile, target) && tile.shared_bytes() <= target.shared_bytes / 2;
  };
  for (int most = 16; most > 0; most /= 2) {
    tile.cells = static_cast<int>(divide_up(cells, divide_up(cells, most)));
    if (fits()) return tile;
  }
  tile.y.apart = 1;
  tile.x.apart = tile.cell_pixels == 1;
  tile.cells = static_cast<int>(std::min<int64_t>(cells, 4));
  return tile;
}

}  // namespace tenon::cuda
