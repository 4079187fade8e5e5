#pragma once

#include "cuda/kernels/stencil_sizes.h"
#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// Whether the node is a depthwise convolution that the stencil kernel takes.
bool is_depthwise_stencil(const Planner& planner, const Node& node);

/// For such a node.
void plan_depthwise(Planner& planner, const Node& node);

/// Such a node's weights, as float32 [tap, channel].
View pack_taps(Planner& planner, const Node& node);

StencilAxis stencil_axis(const prim::Window& window);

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
