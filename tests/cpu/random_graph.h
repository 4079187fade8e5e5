#pragma once

#include "cpu/harness.h"
#include "graph/builder.h"

namespace tenon::test {

/// Builds a graph around one primitive, whose operands and result lie in memory in random ways.
class RandomGraph {
 public:
  explicit RandomGraph(Random& random) : random_(random) {}

  /// An input that is dense.
  ValueId dense(const Tensor& tensor);
  /// An operand that is dense, or a transposition or a slice of an input, with random elements.
  ValueId operand(const Shape& shape, DType dtype = DType::f32);
  ValueId add(Primitive primitive, std::vector<ValueId> inputs);
  /// Half of the time, a scale by column and a residual follow `value`.
  ValueId maybe_epilogue(ValueId value);

  /// The graph's inputs so far.
  std::vector<Tensor>& inputs() { return inputs_; }

  /// Makes `value` the output: as it is, transposed or inside a concatenation.
  Graph finish(ValueId value);
  /// Finishes the graph, and expects it to match the reference and to run on `kernel`.
  void check(ValueId value, const std::string& kernel, double tolerance = 2e-5);

 private:
  std::vector<int> random_order(int rank);

  Random& random_;
  Builder builder_;
  std::vector<Tensor> inputs_;
};

/// A shape of 1 to `most_axes` axes, with about `most_elements` at most. Its sizes favour those
/// around the widths of vectors.
Shape random_shape(Random& random, int most_axes, int64_t most_elements);

}  // namespace tenon::test
