#pragma once

#include "cuda/kernels/line_sizes.h"
#include "cuda/plan/planner.h"

// The primitives that work along axes: Reduce, Softmax and Normalize.

namespace tenon::cuda {

/// An input and a sink, arranged as kernels/line_sizes.h describes.
struct Lines {
  /// The sink has the input's shape, or a size of 1 along `axes`.
  static Lines over(const Planner& planner, const Pointwise& input, const Sink& sink,
                    std::vector<int> axes);

  int64_t items_in_row(int count) const;
  /// Of each team.
  int64_t items(int count) const;
  int64_t teams(int count) const;
  int64_t blocks(const LineTeam& team) const;
  int64_t length() const;

  Pointwise input;
  Sink sink;
  bool along = true;
  LineSizes sizes{};
};

/// `dtype` is that of the input in the graph.
void emit_reduce(Planner& planner, const prim::Reduce& reduce, DType dtype, const Pointwise& input,
                 const Sink& sink);
/// `has_fixed_length` says that lines run along rows, and are as long in all plans.
void emit_softmax(Planner& planner, const prim::Softmax& softmax, const Pointwise& input,
                  const Sink& sink, bool has_fixed_length = false);

}  // namespace tenon::cuda
