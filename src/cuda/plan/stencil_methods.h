#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cuda/kernels/region_sizes.h"
#include "cuda/kernels/stencil_sizes.h"
#include "cuda/target.h"

// The ways to run a depthwise layer or a pool, and what they cost.

namespace tenon::cuda {

struct StencilProblem {
  /// With one output and one channel.
  StencilTile tile;
  StencilSizes sizes;
  int input_bytes = 2;
  int result_work = 0;
  /// The most channels that a thread can load at once.
  int width = 1;

  std::string text() const;
};

struct StencilMethod {
  StencilTile tile;
  /// Absent if threads read the input where it lies.
  std::optional<Region> region;

  int threads() const;
  std::array<int64_t, 3> grid(const StencilSizes& sizes) const;
  int shared_bytes(int input_bytes) const;
  int resident_blocks(int input_bytes) const;
  std::string name() const;
};

/// The quickest by the cost model is first.
std::vector<StencilMethod> stencil_candidates(const StencilProblem& problem, const Target& target);

/// One that does not depend on the image's size.
StencilMethod generic_stencil_method(const StencilProblem& problem);

/// What one thread does for its outputs.
struct StencilWork {
  /// `result_work` is the instructions for each result, and `input_bytes` its size.
  StencilWork(const StencilTile& tile, int input_bytes, int result_work);

  int registers;
  int loads;
  double instructions;
};

/// `tile`, with each number of outputs and of channels, up to `width`, that a thread has room for.
std::vector<StencilTile> stencil_tiles(StencilTile tile, int width);

std::string name_of(const StencilTile& tile);

}  // namespace tenon::cuda
