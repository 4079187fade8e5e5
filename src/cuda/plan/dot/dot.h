#pragma once

#include "cuda/plan/dot/weights.h"

namespace tenon::cuda {

/// A layer for the dot kernel.
struct Dot {
  /// Its sizes and windows. The rest is worked out.
  DotProblem problem;
  /// The rows of both are [batch, image, y, x].
  Pointwise input;
  Sink output;
  /// As `pack_weights` and `pack_bias` take them.
  Filter weights;
  std::optional<Filter> bias;
  /// For bytes, in place of `bias`.
  std::optional<IntegerTerms> terms;
};

/// The current node's operands and sink, with the axes that the node has, which has a `dot_type`.
/// The first operand is stored first if the dot kernel would read it badly.
Dot take_dot(Planner& planner, const Node& node, bool has_window);

/// The type in which the tensor cores would take the node's first operand, if they can.
std::optional<DType> dot_type(const Planner& planner, const Node& node);

/// Whether operands of this type need two parts each, for the accuracy that was asked for.
bool is_compensated(const Planner& planner, DType dtype);

/// Whether the input's cells can be copied as they are.
bool has_cells(const Pointwise& input, const DotProblem& problem);

DotSizes dot_sizes(const DotProblem& problem, const DotTile& tile);

/// Whether all of the node's inputs but the first are constants.
bool has_constant_weights(const Planner& planner, const Node& node);

/// Whether the node is a convolution of a 2-D image, with a floating `dot_type` and constant
/// weights, that multiplies each pixel by one matrix.
bool is_pointwise_layer(const Planner& planner, const Node& node);

/// A dense copy of `source`, in the node's `dot_type`.
View stored(Planner& planner, const Node& node, const Pointwise& source);

void emit_dot(Planner& planner, Dot dot);

/// The view with one axis split into several.
View split_axis(const View& view, int axis, const Shape& sizes);

}  // namespace tenon::cuda
