#pragma once

#include <array>

#include "cpu/kernels/winograd.h"
#include "cpu/plan/epilogue.h"
#include "cpu/plan/machine.h"
#include "cpu/plan/stages/stage.h"
#include "layout/pack_cache.h"

namespace tenon::cpu {

/// An image with so few channels is read from the planes in which callers usually have it.
inline constexpr int64_t kMostPlanes = 4;

/// What the stages of all windowed layers are made from.
struct Layer {
  Extent input;
  Extent output;
  Sliding vertical;
  Sliding horizontal;
  Epilogue epilogue;
  /// Whether many inputs are likely to be 0.
  bool is_sparse = false;
};

/// The constants of a convolution or a matrix product.
struct Filter {
  Tensor weights;
  /// Of the output channel, the input channel within its group, and the tap's row and column.
  std::array<int64_t, 4> strides{};
  int64_t groups = 1;
  std::optional<Tensor> bias;
  /// Of a uint8 input.
  int32_t zero_point = 0;
  /// The offset of the first weight that is used.
  int64_t first = 0;

  /// Sets the strides for weights in the order of `prim::Conv`.
  void use_conv_order() {
    const Shape& shape = weights.shape();
    strides = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
  }
};

/// Any convolution, as a matrix product over its taps. Float, or uint8 by int8.
StagePointer direct_stage(Layer layer, Filter filter, const Machine& machine, PackCache& packs);

/// The Winograd form that beats `direct_stage`, if there is one.
std::optional<WinogradForm> winograd_form(const Layer& layer, const Filter& filter,
                                          const Machine& machine, int64_t batch);
StagePointer winograd_stage(Layer layer, const Filter& filter, WinogradForm form, int64_t batch,
                            const Machine& machine, PackCache& packs);

/// A float convolution with one input and one output channel in each group.
StagePointer depthwise_stage(Layer layer, const Filter& filter, const Machine& machine,
                             PackCache& packs);
StagePointer pool_stage(Layer layer, const prim::Pool& pool, const Machine& machine);

/// A float transposed convolution: an ordinary one that gives every phase of the stride its own
/// channels, and a stage that spreads those over the pixels.
std::array<StagePointer, 2> transposed_stages(Layer layer, const Filter& filter,
                                              const Machine& machine, PackCache& packs);

/// An epilogue alone, whose block is the input.
StagePointer map_stage(const Extent& extent, Epilogue epilogue, const Machine& machine);

/// Starts a chain by joining the channels of `parts`, which it reads in place of an input. They are
/// views from `repeated`, with contiguous channels.
StagePointer upsample_stage(const Extent& extent, std::vector<View> parts, const Machine& machine);

}  // namespace tenon::cpu
