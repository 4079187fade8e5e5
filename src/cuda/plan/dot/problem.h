#pragma once

#include <string>
#include <vector>

#include "cuda/kernels/dot/sizes.h"
#include "cuda/target.h"
#include "tenon/dtype.h"

namespace tenon::cuda {

/// The most blocks along y or z.
inline constexpr int64_t kMostGridRows = 65535;

/// All that decides which tile suits a convolution or a matrix product. A product is one row of
/// pixels, with one tap.
struct DotProblem {
  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int taps = 1;
    int stride = 1;
    int dilation = 1;
    int spread = 1;
    int64_t pad = 0;
  };

  /// Of the operands on the tensor cores. With either byte, the weights are int8.
  DType dtype = DType::f16;
  bool compensated = false;
  /// Groups, or products, that are independent.
  int64_t batch = 1;
  int64_t images = 1;
  Axis y;
  Axis x;
  int64_t channels = 1;
  int64_t columns = 1;
  /// Whether the caller says that there is one row of pixels and no window, whatever the sizes.
  bool flat = false;

  bool copies_cells = false;
  bool constant_weights = true;
  bool has_bias = false;
  /// As in `DotTile`.
  int input_zero = 0;
  bool has_weight_zeros = false;
  bool rescales = false;
  /// For each element: the bytes that the source fetches, and that the sink fetches and stores.
  int source_bytes = 2;
  int operand_bytes = 0;
  int result_bytes = 2;
  /// About how many instructions the sink's expression takes.
  int result_work = 0;

  bool is_integer() const { return !is_float(dtype); }
  int cell_elements() const { return DotTile::kCellBytes / static_cast<int>(size_of(dtype)); }
  /// Pixels that are narrower than half of a cell go in pairs, where every window starts on one.
  int cell_pixels() const {
    const bool narrow = dtype != DType::f32 && channels <= cell_elements() / 2 && constant_weights;
    return narrow && x.stride % 2 == 0 && x.taps > 1 && x.taps <= 32 && x.stride <= 32 &&
                   x.dilation == 1 && x.spread == 1
               ? 2
               : 1;
  }
  /// The depth of a pixel.
  int64_t cells() const;
  double flops() const;
  std::string text() const;
};

/// How a tile covers a problem.
struct DotCover {
  DotCover(const DotProblem& problem, const DotTile& tile);

  int64_t tiles;
  int64_t column_blocks;
  /// For each block of a cluster.
  int64_t units;
};

/// Whether the tile fits a multiprocessor, in code of a modest size.
bool is_feasible(const DotProblem& problem, const DotTile& tile, const Target& target);

/// Tiles that can do the problem, of different kinds, the quickest by `estimate` first.
std::vector<DotTile> dot_candidates(const DotProblem& problem, const Target& target);

/// A tile that depends only on the problem's types, windows and constant weights.
DotTile generic_dot_tile(const DotProblem& problem, const Target& target);

/// Short text that tells a tile from the other candidates for its problem.
std::string name_of(const DotTile& tile);

/// How many blocks should share one multiprocessor; 0 if not even one fits.
int resident_blocks(const DotProblem& problem, const DotTile& tile, const Target& target);

/// The cycles from when the input is ready to when the output is.
double estimate(const DotProblem& problem, const DotTile& tile, const Target& target);

}  // namespace tenon::cuda
