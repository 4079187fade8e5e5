#include "cpu/plan/copy.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "cpu/kernels/copy.h"
#include "cpu/plan/primitives.h"

namespace tenon::cpu {
namespace {

/// A tile and its copy fit in any L1 cache together.
constexpr int64_t kTileBytes = int64_t{12} << 10;
/// The shorter side of a transposed tile: long enough to use whole cache lines on both sides.
constexpr int64_t kTileSide = 32;
/// The kernel's loops are not worth starting for fewer turns.
constexpr int64_t kShortAxis = 8;

/// A copy cut into boxes that the kernel takes, numbered in the order of the destination's memory.
class TiledCopy {
 public:
  explicit TiledCopy(const Copy& copy) {
    const std::vector<int> order = memory_order(copy.to);
    std::array views{transposed(copy.from, order), transposed(copy.to, order)};
    coalesce(views);
    for (View& view : views) {
      const size_t missing = 3 - std::min(3, view.rank());
      view.shape.insert(view.shape.begin(), missing, 1);
      view.strides.insert(view.strides.begin(), missing, 0);
    }
    from_ = std::move(views[0]);
    to_ = std::move(views[1]);
    choose_axes();
    choose_tile();
  }

  int64_t tiles() const { return element_count(grid_); }

  double cycles() const {
    const bool vectorised = from_.strides.back() == 1 || transposes();
    return static_cast<double>(vectorised ? from_.bytes() / 12 : from_.size());
  }

  void run(const CopyKernels& kernels, Interval tiles, const Frame& frame) const {
    const auto element_bytes = static_cast<int64_t>(size_of(from_.dtype));
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const auto* from = frame.at<const std::byte>(from_);
      auto* to = frame.at<std::byte>(to_);
      CopyCall call{.element_bytes = element_bytes};
      int64_t rest = tile;
      for (int axis = from_.rank() - 1; axis >= 0; --axis) {
        const int64_t start = rest % grid_[axis] * tile_[axis];
        rest /= grid_[axis];
        from += start * from_.strides[axis] * element_bytes;
        to += start * to_.strides[axis] * element_bytes;
        const CopyCall::Axis part{std::min(tile_[axis], from_.shape[axis] - start),
                                  from_.strides[axis], to_.strides[axis]};
        if (axis == planes_) call.planes = part;
        if (axis == rows_) call.rows = part;
        if (axis == columns_) call.columns = part;
      }
      call.from = from;
      call.to = to;
      kernels.copy(call);
    }
  }

 private:
  bool transposes() const { return from_.strides[rows_] == 1 && from_.strides[columns_] != 1; }

  void choose_axes() {
    columns_ = from_.rank() - 1;
    rows_ = columns_ - 1;
    for (int axis = 0; axis < columns_ && from_.strides[columns_] != 1; ++axis) {
      if (from_.strides[axis] == 1) rows_ = axis;
    }
    // The innermost axis that is left, unless it is short and another is longer.
    for (int axis = columns_ - 1; axis >= 0; --axis) {
      if (axis == rows_) continue;
      if (planes_ < 0 || from_.shape[planes_] < std::min(kShortAxis, from_.shape[axis])) {
        planes_ = axis;
      }
    }
  }

  void choose_tile() {
    tile_.assign(from_.shape.size(), 1);
    grid_ = from_.shape;
    const int64_t elements = kTileBytes / static_cast<int64_t>(size_of(from_.dtype));
    const auto cut = [&](int axis, int64_t most, int64_t grain) {
      const int64_t size = from_.shape[axis];
      const int64_t even = divide_up(size, divide_up(size, std::max<int64_t>(most, 1)));
      tile_[axis] = std::min(size, round_up(even, grain));
      grid_[axis] = divide_up(size, tile_[axis]);
      return tile_[axis];
    };
    const int64_t least_rows = transposes() ? std::min(kTileSide, from_.shape[rows_]) : 1;
    const int64_t columns = cut(columns_, elements / least_rows, 16);
    const int64_t rows = cut(rows_, elements / columns, transposes() ? 16 : 1);
    cut(planes_, elements / columns / rows, 1);
  }

  View from_;
  View to_;
  /// The axes that the kernel loops over.
  int planes_ = -1;
  int rows_ = -1;
  int columns_ = -1;
  /// Along each axis, the size of a tile and the number of tiles.
  Shape tile_;
  Shape grid_;
};

}  // namespace

std::vector<int> memory_order(const View& view) {
  std::vector<int> order(view.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) {
    return view.shape[axis] == 1 ? std::numeric_limits<int64_t>::max()
                                 : std::abs(view.strides[axis]);
  });
  return order;
}

Step copy_step(const Machine& machine, std::span<const Copy> copies) {
  Step step{.kernel = "copy"};
  std::vector<TiledCopy> tiled;
  int64_t most_tiles = 1;
  double cycles = 0;
  for (const Copy& copy : copies) {
    step.reads.push_back(copy.from);
    step.writes.push_back(copy.to);
    if (copy.to.size() == 0) continue;
    tiled.emplace_back(copy);
    most_tiles = std::max(most_tiles, tiled.back().tiles());
    cycles += tiled.back().cycles();
  }
  step.tasks = machine.tasks_for(most_tiles, cycles);
  step.run = [tiled = std::move(tiled), tasks = step.tasks, kernels = copy_kernels()](
                 int64_t task, const Frame& frame) {
    for (const TiledCopy& copy : tiled)
      copy.run(kernels, part_of(copy.tiles(), tasks, task), frame);
  };
  return step;
}

Step copy_step(const Machine& machine, View from, View to) {
  return copy_step(machine, std::array{Copy{std::move(from), std::move(to)}});
}

}  // namespace tenon::cpu
