#pragma once

#include "base/node_patterns.h"
#include "graph/graph.h"

namespace tenon::passes {

// Each rewrite keeps the graph's ports and, up to float rounding, its results. None looks inside an
// `If`. `optimize` says in which order they run, and why.

/// Layer normalisation, spelled out in means and arithmetic, becomes `Normalize`.
Graph recognize_layer_norms(Graph graph);

/// Finds a softmax or its logarithm that is spelled out, as JAX and ONNX's own functions have it.
Graph recognize_softmaxes(Graph graph);

/// MatMul, scale, mask, Softmax and MatMul become `Attention`.
Graph recognize_attention(Graph graph);

/// A `Gather` at evenly spaced constant indices becomes a `Slice`, which needs no copy.
Graph slice_gathers(Graph graph);

/// In a graph with integer dots, quantised values stay bytes through reshapes, slices, maximum
/// pooling, nearest resizes and concatenations, and each `Map` dequantises its own operands.
Graph keep_bytes(Graph graph);

/// Lets values stay in the order of axes that their producers chose, so that the transposes around
/// convolutions cancel and images are channels last throughout.
Graph assign_layouts(Graph graph);

/// Flattens nested `Concat`s, and joins operands that are neighbouring slices of one value.
Graph simplify_concats(Graph graph);

/// Moves a `Map` of one operand in front of reshapes, transposes and concatenations, if it can fuse
/// with all that it meets there.
Graph hoist_maps(Graph graph);

/// Zeros that are padded onto the input of a `Conv` become its own padding.
Graph fold_pads(Graph graph);

/// Scales and shifts of the result of a `Conv` or `MatMul` move into its weights and bias.
Graph fold_output_scales(Graph graph);

/// So do the scale and shift with which the `Map` in front of one ends.
Graph fold_input_scales(Graph graph);

/// Two 1x1 convolutions in a row become one, where that has fewer multiplications. So do two around
/// a mean over pixels, as in a squeeze-and-excite block, where the mean then has fewer channels.
Graph merge_pointwise_layers(Graph graph);

/// A 1x1 convolution of an upsampled image, or of a `Concat` with one, runs on the small image.
Graph convolve_before_upsampling(Graph graph);

/// Connected `Map`s become one, where that repeats no work.
Graph merge_maps(Graph graph);

/// Shortens float expressions by algebra.
Graph simplify_maps(Graph graph);

/// Reorders nodes so that each stands right before its only reader.
Graph schedule(Graph graph);

/// Pinned nodes compute in `wide` where the model has narrower floats. Outputs keep their types,
/// unless `widen_outputs`. This runs before `optimize`, if there are pins.
Graph widen_pinned(const Graph& graph, const NodePatterns& pinned, DType wide, bool widen_outputs);

// For other runtimes. `optimize` runs none of these.

/// Undoes `assign_layouts`: images have their channels first, but for a `Transpose` right before
/// and after each node that is defined on channels last. A format whose own operators take channels
/// first drops those pairs.
Graph put_channels_first(Graph graph);

/// Layers that a model has on dequantised floats, and that were lowered to integer dots, are on
/// floats again. Few runtimes have ConvInteger, and none has it fast.
Graph dequantize_dots(const Graph& graph);

/// Convolutions and products work on float16, and so does what lies between them, where that cannot
/// overflow for ordinary values. The ports keep their types.
Graph to_half_precision(const Graph& graph);

}  // namespace tenon::passes
