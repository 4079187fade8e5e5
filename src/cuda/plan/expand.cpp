#include "cuda/plan/expand.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/region_sizes.h"
#include "cuda/plan/dot/dot.h"
#include "cuda/plan/stencil.h"

namespace tenon::cuda {
namespace {

constexpr size_t kMostCandidates = 10;
/// What an activation is taken to cost.
constexpr int kResultWork = 4;

struct Fusion {
  DotTile dot;
  StencilTile stencil;
  Region region;

  int64_t tiles() const { return int64_t{region.y.tiles()} * region.x.tiles(); }
  int shared_bytes(int element_bytes) const {
    return static_cast<int>(round_up(dot.shared_bytes(), 16)) +
           dot.pixels() * region.pitch * element_bytes;
  }
  std::string name() const {
    return fmt::format("{}x{}/{} w{} {}", region.y.tile, region.x.tile, dot.columns(),
                       dot.threads() / 32, name_of(stencil));
  }
};

struct Expansion {
  DotProblem problem;
  /// With all that does not depend on the tiles.
  Fusion blank;
  Target target;

  int element_bytes() const { return static_cast<int>(size_of(problem.dtype)); }

  int resident(const Fusion& fusion) const {
    const int stencil = StencilWork(fusion.stencil, element_bytes(), kResultWork).registers;
    const int sums = 4 * fusion.dot.row_tiles * fusion.dot.column_tiles * (1 + problem.compensated);
    const int by_registers = (1 << 16) / ((stencil + sums + 8) * fusion.dot.threads());
    return std::min({by_registers,
                     target.shared_bytes / (fusion.shared_bytes(element_bytes()) + 1024),
                     resident_blocks(problem, fusion.dot, target)});
  }

  /// In cycles.
  double estimate(const Fusion& fusion) const {
    const DotTile& dot = fusion.dot;
    const int64_t blocks =
        problem.images * fusion.tiles() * divide_up(problem.columns, dot.columns());
    const auto turns = static_cast<double>(divide_up(blocks, target.multiprocessors));
    const double tiles = dot.row_tiles * dot.column_tiles;
    const int64_t windows = int64_t{fusion.stencil.y.threads(fusion.region.y.tile)} *
                            fusion.stencil.x.threads(fusion.region.x.tile) * dot.columns() /
                            fusion.stencil.channels;
    const double filtering = StencilWork(fusion.stencil, element_bytes(), kResultWork).instructions;
    const double instructions = 200 + 16.0 * dot.patch_cells() / dot.threads() +
                                dot.steps() * tiles * (problem.compensated ? 24 : 6) +
                                4 * tiles * (2.5 + kResultWork) +
                                static_cast<double>(divide_up(windows, dot.threads())) * filtering;
    const double bytes = dot.patch_cells() * 16.0 + dot.unit_bytes();
    return turns * (instructions * dot.threads() / 128 + bytes / 64) +
           std::ceil(turns / resident(fusion)) * (1200 + instructions) + 2 * filtering;
  }

  /// The two layers as steps of their own, by their traffic and their launches.
  double estimate_apart() const {
    const double taps = blank.stencil.y.taps * blank.stencil.x.taps;
    const auto planes =
        static_cast<double>(problem.images * problem.columns) / target.multiprocessors;
    const double expanded = planes * static_cast<double>(problem.y.input * problem.x.input);
    const double results = planes * blank.region.y.output * blank.region.x.output;
    return 3900 + expanded * element_bytes() / 11 +
           std::max((expanded + results) * element_bytes() / 12, results * (taps + 14) / 90);
  }

  /// The outputs for a block whose windows fit `rows` pixels, with as few blocks as can be.
  std::optional<Fusion> with_pixels(int rows) const {
    const auto held = [](const StencilAxis& axis, int outputs, int64_t size) {
      return static_cast<int>(std::min<int64_t>(axis.span(outputs), size));
    };
    const auto rank = [](const Fusion& f) { return std::pair(f.tiles(), f.dot.pixels()); };
    std::optional<Fusion> best;
    Fusion fusion = blank;
    for (int& width = fusion.region.x.tile = 1; width <= std::min(fusion.region.x.output, 64);
         ++width) {
      fusion.dot.x.tile = fusion.region.x.held = held(fusion.stencil.x, width, problem.x.input);
      for (int& height = fusion.region.y.tile = 1; height <= fusion.region.y.output; ++height) {
        fusion.dot.y.tile = fusion.region.y.held = held(fusion.stencil.y, height, problem.y.input);
        if (fusion.dot.pixels() > rows) break;
        if (!best || rank(fusion) < rank(*best)) best = fusion;
      }
    }
    return best;
  }

  /// Absent stands for two steps.
  std::vector<std::optional<Fusion>> candidates() const {
    std::multimap<double, std::optional<Fusion>> ranked{{estimate_apart(), std::nullopt}};
    const int width = problem.columns % 4 == 0 ? 4 : problem.columns % 2 == 0 ? 2 : 1;
    for (const int rows : {64, 128, 256, 512}) {
      std::optional<Fusion> fusion = with_pixels(rows);
      if (!fusion || (rows > 64 && fusion->dot.pixels() <= rows / 2)) continue;
      if (problem.images * fusion->tiles() > kMostGridRows) continue;
      DotTile& dot = fusion->dot;
      for (const int columns : {16, 32, 64}) {
        for (const int warps : {4, 8}) {
          dot.row_warps = std::min(warps, rows / 16);
          dot.row_tiles = rows / 16 / dot.row_warps;
          dot.column_warps = warps / dot.row_warps;
          dot.column_tiles = columns / 8 / dot.column_warps;
          if (dot.row_tiles * dot.column_tiles > 16 || !is_feasible(problem, dot, target)) continue;
          fusion->region.channels = columns;
          // One cell more puts neighbouring pixels in different banks.
          fusion->region.pitch = columns + problem.cell_elements();
          fusion->region.threads = dot.threads();
          std::map<double, Fusion> stencils;
          for (const StencilTile& stencil : stencil_tiles(blank.stencil, width)) {
            fusion->stencil = stencil;
            if (resident(*fusion) > 0) stencils.emplace(estimate(*fusion), *fusion);
          }
          if (!stencils.empty()) ranked.insert(*stencils.begin());
        }
      }
    }
    std::vector<std::optional<Fusion>> fusions;
    for (const auto& [cycles, fusion] : ranked) {
      if (!fusion || fusions.size() < kMostCandidates) fusions.push_back(fusion);
    }
    return fusions;
  }
};

Expansion describe(const Planner& planner, const Node& node, const Node& depthwise) {
  const Shape from = planner.shape(node.inputs[0]);
  const Shape to = planner.shape(depthwise.outputs[0]);
  const std::vector<prim::Window>& windows = depthwise.as<prim::Conv>()->windows;
  Expansion expansion{.problem = {.dtype = dot_type(planner, node).value(),
                                  .images = from[0],
                                  .y = {from[1], from[1]},
                                  .x = {from[2], from[2]},
                                  .channels = from[3],
                                  .columns = to[3],
                                  .copies_cells = true,
                                  .has_bias = true},
                      .target = planner.target()};
  DotProblem& problem = expansion.problem;
  problem.compensated = is_compensated(planner, problem.dtype);
  expansion.blank = {{.cells = narrow(problem.cells()),
                      .compensated = problem.compensated,
                      .copies_cells = 1,
                      .has_bias = 1},
                     {.y = stencil_axis(windows[0]), .x = stencil_axis(windows[1])},
                     {{narrow(to[1]), narrow(windows[0].pad_before.value())},
                      {narrow(to[2]), narrow(windows[1].pad_before.value())}}};
  return expansion;
}

}  // namespace

bool plan_expansion(Planner& planner, const Node& node) {
  if (!planner.exact() || !is_pointwise_layer(planner, node)) return false;
  const Node* depthwise = planner.next_layer(node);
  if (depthwise == nullptr || !is_depthwise_stencil(planner, *depthwise)) return false;
  if (dot_type(planner, *depthwise) != dot_type(planner, node)) return false;
  if (element_count(planner.shape(depthwise->outputs[0])) == 0) return false;
  const Expansion expansion = describe(planner, node, *depthwise);
  const DotProblem& problem = expansion.problem;
  const Pointwise input = planner.source(node.inputs[0]);
  if (!has_cells(input, problem)) return false;

  const std::vector<std::optional<Fusion>> fusions = expansion.candidates();
  std::vector<std::string> names;
  names.reserve(fusions.size());
  for (const auto& fusion : fusions) names.push_back(fusion ? fusion->name() : "apart");
  const StencilAxis& y = expansion.blank.stencil.y;
  const StencilAxis& x = expansion.blank.stencil.x;
  const size_t taken = planner.choose(
      fmt::format("fuse expand {}{} {} {} y {},{},{} x {},{},{}", name_of(problem.dtype),
                  problem.compensated ? "x3" : "", fmt::join(planner.shape(node.inputs[0]), "x"),
                  problem.columns, y.taps, y.stride, y.dilation, x.taps, x.stride, x.dilation),
      names);
  const std::optional<Fusion>& chosen = fusions[taken];
  if (!chosen) return false;

  auto [dot, stencil, region] = *chosen;
  const DotCover cover(problem, dot);
  Filter weights(planner, node.inputs[1]);
  weights.view = transposed(weights.view, std::array{0, 2, 3, 1});
  const View packed = pack_weights(planner, weights, problem, dot);
  const Sink activation = planner.sink();
  planner.absorb_follower();
  const Sink output = planner.sink();
  stencil.backwards = planner.goes_backwards(input.views()[0], output.output);
  Call call = planner.call("expand.cuh", fmt::format("expand<{}, {}, {}>", literal(dot),
                                                     literal(stencil), literal(region)));
  call.sizes(dot_sizes(problem, dot)).source(input).reads(packed);
  call.reads(bias_or_zeros(planner, node, cover.column_blocks * dot.columns())).sink(activation);
  call.reads(pack_taps(planner, *depthwise))
      .reads(bias_or_zeros(planner, *depthwise, problem.columns))
      .sink(output);
  call.grid = {cover.column_blocks, problem.images * chosen->tiles(), 1};
  call.threads = dot.threads();
  call.resident_blocks = std::min(expansion.resident(*chosen), 512 / dot.threads());
  call.shared_bytes = chosen->shared_bytes(expansion.element_bytes());
  const double filtering = 2 * static_cast<double>(output.output.size()) * y.taps * x.taps;
  planner.emit({"expand " + names[taken], std::move(call), problem.flops() + filtering});
  return true;
}

}  // namespace tenon::cuda
