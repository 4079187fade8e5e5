#pragma once

#include "cuda/plan/dot/problem.h"
#include "cuda/plan/planner.h"

namespace tenon::cuda {

/// A layer's weights or bias, with their axes arranged for a kernel.
struct Filter {
  Filter(Planner& planner, ValueId value);

  /// Null if a run computes them. Otherwise `view` is into this rather than a buffer.
  const Tensor* constant;
  View view;
};

/// `weights` are [batch..., column, tap y, tap x, channel]. It may emit a step.
View pack_weights(Planner& planner, const Filter& weights, const DotProblem& problem,
                  const DotTile& tile);

/// `bias` is [batch..., column]. It becomes float32, with `columns` for each of the batch.
View pack_bias(Planner& planner, const Filter& bias, int64_t columns);

/// The constant bias of a `Conv` with constant weights, as `pack_bias` gives it.
View bias_or_zeros(Planner& planner, const Node& layer, int64_t columns);

/// The tensor itself if it has this type, and else a copy that has.
Tensor converted(const Tensor& tensor, DType dtype);

}  // namespace tenon::cuda
