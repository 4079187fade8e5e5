#include "cuda/plan/stencil_methods.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/dot/problem.h"

namespace tenon::cuda {
namespace {

constexpr size_t kMostOfAKind = 6;
constexpr int kDirectThreads = 128;

int words_per_load(const StencilTile& tile, int input_bytes) {
  return std::max(tile.channels * input_bytes / 4, 1);
}

/// In cycles.
double estimate(const StencilProblem& problem, const StencilMethod& method, const Target& target) {
  const auto& [tile, region] = method;
  const StencilWork work(tile, problem.input_bytes, problem.result_work);
  const auto [x, y, z] = method.grid(problem.sizes);
  const auto turns = static_cast<double>(divide_up(x * y, target.multiprocessors));
  const double warps = std::ceil(method.threads() / 32.0);
  const int outputs = tile.y.outputs * tile.x.outputs;
  const int words = words_per_load(tile, problem.input_bytes);
  const int weights = tile.kind == StencilTile::kWeighted ? tile.y.taps * tile.x.taps + 1 : 0;
  const int by_memory = target.shared_bytes / (method.shared_bytes(problem.input_bytes) + 1024);
  const double waves =
      std::ceil(turns / std::min(method.resident_blocks(problem.input_bytes), by_memory));
  if (!region) {
    // A warp's access to global memory takes several cycles however little it moves.
    const double accesses = warps * (weights + work.loads + outputs) * (5 + words);
    return turns * std::max(1.2 * (40 + weights + work.instructions), accesses) + 700 * waves +
           2 * work.instructions;
  }
  const int64_t windows = int64_t{tile.y.threads(region->y.tile)} * tile.x.threads(region->x.tile) *
                          region->channels / tile.channels;
  const auto rounds = static_cast<double>(divide_up(windows, region->threads));
  const double bytes = method.shared_bytes(problem.input_bytes);
  const double instructions =
      60 + weights + bytes / region->threads + rounds * (work.instructions - 2 * work.loads);
  const double accesses = warps * (5 * weights + rounds * (5 * outputs + 1.5 * words * work.loads));
  return turns * (std::max(warps / 3.4 * instructions, accesses) + bytes / 100) +
         waves * (900 + instructions / 2) + 2 * work.instructions;
}

/// Regions of at most `bytes` whose tiles are whole numbers of threads' windows, with as little
/// margin as can be.
std::optional<Region> region_for(const StencilProblem& problem, const StencilTile& tile,
                                 int channels, int bytes) {
  const StencilSizes& sizes = problem.sizes;
  Region region{
      {sizes.y.output, sizes.y.pad}, {sizes.x.output, sizes.x.pad}, channels, channels, 0, 1};
  const auto fetched = [](const Region& r) {
    return int64_t{r.y.tiles()} * r.x.tiles() * (r.y.held * r.x.held + 16);
  };
  const int down = tile.y.outputs * tile.y.gap();
  const int across = tile.x.outputs * tile.x.gap();
  std::optional<Region> best;
  for (region.x.tile = across; region.x.tile < std::min(sizes.x.output, 64) + across;
       region.x.tile += across) {
    region.x.held = tile.x.span(region.x.tile);
    for (region.y.tile = down; region.y.tile < sizes.y.output + down; region.y.tile += down) {
      region.y.held = tile.y.span(region.y.tile);
      if (int64_t{region.y.held} * region.x.held * channels * problem.input_bytes > bytes) break;
      if (!best || fetched(region) < fetched(*best)) best = region;
    }
  }
  if (!best || int64_t{sizes.images} * best->y.tiles() * best->x.tiles() > kMostGridRows)
    return std::nullopt;
  const int groups = channels / tile.channels;
  const int windows = tile.y.threads(best->y.tile) * tile.x.threads(best->x.tile);
  best->threads = groups * static_cast<int>(divide_up(windows, divide_up(windows, 256 / groups)));
  return best;
}

std::vector<StencilMethod> through_regions(const StencilProblem& problem) {
  const int cell = 16 / problem.input_bytes;
  if (problem.tile.kind != StencilTile::kWeighted || problem.width < cell) return {};
  const int64_t cells = problem.sizes.channels / cell;
  std::vector<StencilMethod> methods;
  for (const StencilTile& tile : stencil_tiles(problem.tile, 4)) {
    if (tile.channels == 1 || tile.x.outputs < 2) continue;
    for (const auto& [most_cells, bytes] : {std::pair(5, 24 << 10), {9, 24 << 10}, {9, 48 << 10}}) {
      const auto channels = static_cast<int>(divide_up(cells, divide_up(cells, most_cells))) * cell;
      if (const auto region = region_for(problem, tile, channels, bytes))
        methods.push_back({tile, region});
    }
  }
  return methods;
}

}  // namespace

std::string StencilProblem::text() const {
  const auto axis = [](const StencilAxis& a, const StencilSpan& span) {
    return fmt::format("{},{},{},{}", span.output, a.taps, a.stride, a.dilation);
  };
  return fmt::format("stencil {} images {} y {} x {} channels {} by {} bytes {} work {}", tile.kind,
                     sizes.images, axis(tile.y, sizes.y), axis(tile.x, sizes.x), sizes.channels,
                     width, input_bytes, result_work);
}

int StencilMethod::threads() const {
  return region ? region->threads : kDirectThreads;
}

std::array<int64_t, 3> StencilMethod::grid(const StencilSizes& sizes) const {
  if (region) {
    return {divide_up(sizes.channels, region->channels),
            int64_t{sizes.images} * region->y.tiles() * region->x.tiles(), 1};
  }
  const int64_t all = int64_t{sizes.images} * (sizes.channels / tile.channels) *
                      tile.y.threads(sizes.y.output) * tile.x.threads(sizes.x.output);
  return {divide_up(all, kDirectThreads), 1, 1};
}

int StencilMethod::shared_bytes(int input_bytes) const {
  return region ? region->y.held * region->x.held * region->pitch * input_bytes : 0;
}

int StencilMethod::resident_blocks(int input_bytes) const {
  const StencilWork work(tile, input_bytes, 0);
  const int in_flight = region ? 8 : std::min(work.loads * words_per_load(tile, input_bytes), 40);
  const auto registers = round_up(work.registers + in_flight, 8) * round_up(threads(), 128);
  return std::clamp(static_cast<int>((1 << 16) / registers), 1, 8);
}

std::string StencilMethod::name() const {
  if (!region) return name_of(tile);
  return fmt::format("{} in {}x{}/{}", name_of(tile), region->y.tile, region->x.tile,
                     region->channels);
}

std::vector<StencilMethod> stencil_candidates(const StencilProblem& problem, const Target& target) {
  std::vector<StencilMethod> methods = through_regions(problem);
  for (const StencilTile& tile : stencil_tiles(problem.tile, problem.width))
    methods.push_back({tile});
  std::multimap<double, StencilMethod> ranked;
  for (const StencilMethod& method : methods)
    ranked.emplace(estimate(problem, method, target), method);

  methods.clear();
  std::array<size_t, 2> counts{};
  for (const auto& [cycles, method] : ranked) {
    const bool is_new = methods.empty() || methods.back().name() != method.name();
    if (is_new && counts[method.region ? 1 : 0]++ < kMostOfAKind) methods.push_back(method);
  }
  return methods;
}

StencilMethod generic_stencil_method(const StencilProblem& problem) {
  StencilTile tile = problem.tile;
  const int taps = tile.y.taps * tile.x.taps;
  tile.channels = std::min(problem.width, taps <= 9 ? 4 : taps <= 49 ? 2 : 1);
  // A thread's weights and edges take most of its loads, unless large windows share them.
  const bool shares = taps > 9 && taps <= 25 && tile.y.stride * tile.x.stride == 1;
  tile.y.outputs = shares && tile.y.taps > 1 ? 2 : 1;
  tile.x.outputs = shares ? 4 : 2;
  return {tile};
}

StencilWork::StencilWork(const StencilTile& tile, int input_bytes, int result_work)
    : loads(tile.y.inputs() * tile.x.inputs()) {
  const int taps = tile.y.taps * tile.x.taps;
  const int weights = tile.kind == StencilTile::kWeighted ? taps + 1 : 0;
  const int outputs = tile.y.outputs * tile.x.outputs;
  registers = tile.channels * (weights + outputs + tile.x.inputs()) + 24;
  instructions = 20 + loads * (2 + std::max(tile.channels * input_bytes / 4, 1) + tile.channels) +
                 outputs * (8 + tile.channels * (taps + 1 + result_work));
}

std::vector<StencilTile> stencil_tiles(StencilTile tile, int width) {
  std::vector<StencilTile> tiles{tile};
  for (tile.channels = 1; tile.channels <= width; tile.channels *= 2) {
    for (const auto& [rows, columns] :
         {std::pair(1, 1), {1, 2}, {2, 2}, {1, 4}, {2, 4}, {4, 2}, {4, 4}, {1, 7}, {2, 7}}) {
      tile.y.outputs = rows;
      tile.x.outputs = columns;
      const StencilWork work(tile, 2, 0);
      const bool is_new = rows * columns * tile.channels > 1;
      if (is_new && work.registers <= 200 && work.instructions <= 1500) tiles.push_back(tile);
    }
  }
  return tiles;
}

std::string name_of(const StencilTile& tile) {
  return fmt::format("{}x{}x{}", tile.y.outputs, tile.x.outputs, tile.channels);
}

}  // namespace tenon::cuda
