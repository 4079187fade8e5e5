#pragma once

#include "cpu/harness.h"
#include "graph/builder.h"

namespace tenon::test {

/// Builds graphs of image layers with random weights.
class Layers {
 public:
  explicit Layers(uint64_t seed) : random(seed) {}

  ValueId input(const Shape& shape, DType dtype = DType::f32);
  /// An input that is a slice of the channels of a wider one.
  ValueId sliced_input(Shape shape);
  /// Weights that keep the size of the values.
  ValueId weights(const Shape& shape, int64_t depth);

  ValueId conv(ValueId x, int64_t channels, const prim::Conv& conv);
  /// A square window, padded to keep the size.
  ValueId conv(ValueId x, int64_t channels, int64_t size, int64_t stride = 1, int64_t groups = 1);
  /// Nothing, or one of the kinds of `Map` that follow layers.
  ValueId random_epilogue(ValueId x);
  ValueId hard_swish(ValueId x);
  ValueId add(ValueId a, ValueId b);

  prim::Window random_window(int64_t input_size);
  Shape shape(ValueId value) const { return to_shape(builder.shape(value)); }

  Graph finish(ValueId output);
  /// Checks the graph against the reference, and returns its kernels.
  std::vector<std::string> check(ValueId output, double tolerance = 2e-5);

  Random random;
  Builder builder;

 private:
  int inputs_ = 0;
};

}  // namespace tenon::test
