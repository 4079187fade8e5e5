#include "cuda/plan/dot/problem.h"

#include "base/arithmetic.h"
#include "base/fail.h"

namespace tenon::cuda {

int64_t DotProblem::cells() const {
  return divide_up(channels * cell_pixels(), cell_elements());
}

double DotProblem::flops() const {
  const auto taps = static_cast<double>(y.taps) * x.taps / (y.spread * x.spread);
  return 2 * taps * static_cast<double>(batch * images * y.output * x.output) *
         static_cast<double>(channels * columns);
}

std::string DotProblem::text() const {
  const auto axis = [](const Axis& a) {
    return fmt::format("{},{},{},{},{}", a.output, a.taps, a.stride, a.dilation, a.spread);
  };
  return fmt::format(
      "dot {}{} batch {} images {} y {} x {} channels {} {} {}{}{} bytes {} {} {} work {}",
      name_of(dtype),
      compensated        ? "x3"
      : has_weight_zeros ? "-zeros"
                         : "",
      batch, images, axis(y), axis(x), channels, columns, copies_cells ? "copied" : "computed",
      constant_weights ? "" : "-variable", has_bias ? "-bias" : "", source_bytes, operand_bytes,
      result_bytes, result_work);
}

DotCover::DotCover(const DotProblem& problem, const DotTile& tile)
    : tiles(divide_up(problem.images, tile.images) * divide_up(problem.y.output, tile.y.tile) *
            divide_up(problem.x.output, tile.x.tile)),
      column_blocks(divide_up(problem.columns, tile.columns())),
      units(divide_up(
          divide_up(problem.cells(), tile.cells) * tile.y.outer_taps() * tile.x.outer_taps(),
          tile.depth_blocks)) {}

std::string name_of(const DotTile& tile) {
  return fmt::format("{}x{}x{}{}{}/{} {}{}x{}x{} b{} c{} {}{}", tile.images, tile.y.tile,
                     tile.x.tile, tile.y.apart != 0 ? "y" : "", tile.x.apart != 0 ? "x" : "",
                     tile.columns(), tile.warpgroups != 0 ? "g" : "w", tile.row_warps,
                     tile.column_warps, tile.depth_warps, tile.depth_blocks, tile.cells,
                     tile.streams == 0         ? "once"
                     : tile.keeps_weights != 0 ? "kept"
                                               : "ring",
                     tile.patch_slots);
}

}  // namespace tenon::cuda
