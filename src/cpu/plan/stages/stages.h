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
  /// For `direct_stage`: a contiguous bias that is computed at run time.
  std::optional<View> bias;
};

/// The constants of a convolution or a matrix product.
struct Filter {
  Tensor weights;
  /// Of the output channel, the input channel within its group, and the tap's row and column.
  std::array<int64_t, 4> strides{};
  int64_t groups = 1;
  std::optional<Tensor> bias;
  /// The offset of the first weight that is used.
  int64_t first = 0;

  // For integers.
  Encoding input;
  /// Of the weights: one, or one for each output channel.
  std::vector<int32_t> zero_points{0};
  /// The type in which the kernel takes the weights, less their zero points. With int16 the inputs
  /// are int16 too, less theirs, and with int8 they are uint8.
  DType packed = DType::f32;

  int32_t zero_point_of(int64_t output) const {
    return zero_points[zero_points.size() > 1 ? output : 0];
  }
  /// Calls `work` with a pointer to the integer weights.
  template <class Work>
  void with_integers(const Work& work) const {
    if (weights.dtype() == DType::i8) return work(static_cast<const int8_t*>(weights.data()));
    work(static_cast<const uint8_t*>(weights.data()));
  }
  /// The parameters of a pack, with all else that it depends on.
  Shape keyed(Shape parameters) const {
    parameters.push_back(static_cast<int64_t>(size_of(packed)));
    parameters.append_range(zero_points);
    return parameters;
  }

  /// Sets the strides for weights in the order of `prim::Conv`.
  void use_conv_order() {
    const Shape& shape = weights.shape();
    strides = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
  }
};

/// Any convolution, as a matrix product over its taps. Float or integer.
StagePointer direct_stage(Layer layer, Filter filter, const Machine& machine, PackCache& packs);

/// An integer convolution: direct, or by an exact Winograd form where that is faster.
StagePointer integer_stage(Layer layer, Filter filter, int64_t batch, const Machine& machine,
                           PackCache& packs);

/// The Winograd form that beats `direct_stage`, if there is one.
std::optional<WinogradForm> winograd_form(const Layer& layer, const Filter& filter,
                                          const Machine& machine, int64_t batch);
StagePointer winograd_stage(Layer layer, const Filter& filter, WinogradForm form, int64_t batch,
                            const Machine& machine, PackCache& packs);

/// True for a convolution with one input and one output channel in each group, and for the usual
/// ones whose groups are no wider than a vector.
bool suits_stencil(const Layer& layer, const Filter& filter, const Machine& machine);
/// Such a convolution. It computes in floats, so integer inputs have to be those, less their zero
/// point.
StagePointer depthwise_stage(Layer layer, const Filter& filter, const Machine& machine,
                             PackCache& packs);
StagePointer pool_stage(Layer layer, const prim::Pool& pool, const Machine& machine);
/// A maximum over windows of 8-bit integers, without an epilogue.
StagePointer byte_pool_stage(const Layer& layer, const Machine& machine);

/// A float transposed convolution: an ordinary one that gives every phase of the stride its own
/// channels, and a stage that spreads those over the pixels.
std::array<StagePointer, 2> transposed_stages(Layer layer, const Filter& filter,
                                              const Machine& machine, PackCache& packs);

/// An epilogue alone, whose block is the input, of this extent.
StagePointer map_stage(const Extent& extent, Epilogue epilogue, const Machine& machine);

/// Starts a chain by joining the channels of `parts`, which it reads in place of an input. They are
/// views from `repeated`, with contiguous channels.
StagePointer upsample_stage(const Extent& extent, std::vector<View> parts, const Machine& machine);

}  // namespace tenon::cpu
