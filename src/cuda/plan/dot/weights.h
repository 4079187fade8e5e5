#pragma once

#include "cuda/plan/dot/problem.h"
#include "cuda/plan/integers.h"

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

/// What `pack_weights` takes from each weight of this type, so that it fits int8.
inline int weight_offset(DType dtype) {
  return dtype == DType::u8 ? 128 : 0;
}

/// The rows of `DotTile::term_rows` for each block of columns. The bias takes in what the input's
/// zero point adds to each column.
View pack_terms(Planner& planner, const Filter& weights, const IntegerTerms& terms,
                const DotProblem& problem, const DotTile& tile);

/// The constant bias of a `Conv` with constant weights, as `pack_bias` gives it.
View bias_or_zeros(Planner& planner, const Node& layer, int64_t columns);

/// The tensor itself if it has this type, and else a copy that has.
Tensor converted(const Tensor& tensor, DType dtype);

}  // namespace tenon::cuda
