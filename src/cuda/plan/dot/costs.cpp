// What a tile of the dot kernel needs and takes. Rates are per multiprocessor and cycle. The
// numbers are a least-squares fit to the times that tuning measured on a Hopper GPU.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "cuda/plan/dot/problem.h"

namespace tenon::cuda {
namespace {

constexpr int kRegisterFile = 1 << 16;
constexpr int kMostRegisters = 255;
constexpr int kReservedSharedBytes = 1024;

int cells_per_thread(const DotTile& tile) {
  return static_cast<int>(divide_up(tile.patch_cells(), tile.threads()));
}

int registers(const DotProblem& problem, const DotTile& tile) {
  const int sums = 4 * tile.row_tiles * tile.column_tiles;
  const int operands =
      tile.warpgroups != 0 ? 32 : (8 * tile.row_tiles + 8) * (1 + tile.compensated);
  const int held = tile.copies_cells != 0 ? 0 : problem.cell_elements() * problem.source_bytes / 4;
  const int loads =
      cells_per_thread(tile) * (3 + held) * (tile.streams != 0 ? 1 : tile.patch_slots);
  const int fetched = std::min(sums * problem.operand_bytes / 4, 32);
  const int working = sums * (1 + tile.compensated) + operands;
  return 24 + fetched + (tile.streams != 0 ? working + loads : std::max(working, loads));
}

}  // namespace

int resident_blocks(const DotProblem& problem, const DotTile& tile, const Target& target) {
  const int needed = registers(problem, tile);
  if (needed > kMostRegisters) return 0;
  const auto by_registers = kRegisterFile / (round_up(needed, 8) * tile.threads());
  const int by_memory =
      (target.shared_bytes + kReservedSharedBytes) / (tile.shared_bytes() + kReservedSharedBytes);
  return std::min({static_cast<int>(by_registers), by_memory, 1024 / tile.threads()});
}

double estimate(const DotProblem& problem, const DotTile& tile, const Target& target) {
  const DotCover cover(problem, tile);
  const int64_t blocks = cover.tiles * cover.column_blocks * tile.depth_blocks * problem.batch;
  // Clusters do not fill the groups of multiprocessors that they must lie in.
  const int usable =
      target.multiprocessors - (tile.depth_blocks > 2 ? target.multiprocessors / 11 : 0);
  const auto turns = static_cast<double>(divide_up(blocks, usable));
  const double together = std::min<double>(resident_blocks(problem, tile, target), turns);
  const bool persists = tile.streams != 0 && tile.splits() == 1;

  // The work of one block on one tile.
  const auto units = static_cast<double>(cover.units);
  const double warps = tile.threads() / 32.0;
  const double steps = units * tile.steps();
  const double tiles = tile.row_tiles * tile.column_tiles;
  const bool by_groups = tile.warpgroups != 0;
  const double step_cycles = by_groups ? tile.row_tiles * std::max(3.0 * tile.column_tiles, 18.0)
                                       : tiles * (tile.compensated != 0 ? 20 : 4);
  const double patch_bytes =
      units * tile.patch_cells() * problem.cell_elements() * problem.source_bytes;
  const double weight_bytes = units * tile.unit_bytes();
  const double results = static_cast<double>(tile.pixels()) * tile.columns() / tile.depth_blocks;
  const bool fetches_weights = tile.streams != 0 ? tile.keeps_weights == 0 : turns > together;

  const double tensor = std::ceil(warps / 4) * steps * step_cycles;
  const double shared =
      warps * steps * (4 * tile.row_tiles + (by_groups ? tiles / 2 : 2 * tile.column_tiles)) +
      (patch_bytes + (fetches_weights ? weight_bytes : 0)) / 128 +
      tile.inbox_bytes() / (tile.depth_blocks > 1 ? 11.6 : 48.0);
  const double loading = units * cells_per_thread(tile) * (tile.copies_cells != 0 ? 58 : 70);
  const double storing = 4 * tiles * (1.8 + 0.56 * problem.result_work) / tile.splits() + 30;
  const double issue = warps / 4 * (loading + 20 * units + storing + 55);
  const double memory = patch_bytes / 47 + (fetches_weights ? weight_bytes / 120 : 0) +
                        results * (problem.operand_bytes + problem.result_bytes) / 34;
  const double busiest = std::max({tensor, shared, issue, memory});
  const double busy =
      busiest + (tensor + shared + issue + memory - busiest) * 0.84 / (1 + together);

  // What a block waits for, which only other blocks can hide.
  const double splitting = (tile.depth_blocks > 1 ? 320 : 0) + (tile.depth_warps > 1 ? 100 : 0);
  const double chain = steps * std::max(0.0, 20 - step_cycles) + storing + splitting;
  const double ahead = tile.copies_cells != 0 ? tile.patch_slots - 1 : 0.5;
  const double stalls =
      tile.streams != 0 ? units * std::max(330.0, 1300 / ahead - busy / units * together) : 0;
  const double waiting = chain + stalls + (persists ? 50 : 530);

  // Code is fetched once, and weights start on their way a kernel early.
  const double code =
      2.4 * (tile.steps() * (by_groups ? 3 * tile.row_tiles : 1.5 * tiles + 1) + storing);
  const double late_weights =
      fetches_weights ? 0 : std::max(0.0, weight_bytes * together / 55 - 2500);
  const double crowding = std::max(0.0, together * tile.shared_bytes() / target.shared_bytes - 0.5);
  return turns * busy + std::ceil(turns / together) * waiting + (persists ? 340 : 0) + code +
         late_weights + 300 * crowding;
}

}  // namespace tenon::cuda
