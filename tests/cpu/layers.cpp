#include "cpu/layers.h"

#include <cmath>

namespace tenon::test {

ValueId Layers::input(const Shape& shape, DType dtype) {
  return builder.input("x" + std::to_string(inputs_++), {dtype, to_dims(shape)});
}

ValueId Layers::sliced_input(Shape shape) {
  prim::Slice slice;
  for (const int64_t size : shape) slice.ranges.push_back({0, size});
  slice.ranges.back().start = 3;
  shape.back() += 5;
  return builder.add(slice, {input(shape)});
}

ValueId Layers::weights(const Shape& shape, int64_t depth) {
  const Tensor tensor = random.tensor(shape);
  for (float& weight : tensor.values<float>()) weight /= std::sqrt(static_cast<float>(depth));
  return builder.constant(tensor);
}

ValueId Layers::conv(ValueId x, int64_t channels, const prim::Conv& conv) {
  const int64_t depth = shape(x)[3] / conv.groups;
  const int64_t height = conv.windows[0].size;
  const int64_t width = conv.windows[1].size;
  std::vector inputs{x, weights({channels, depth, height, width}, depth * height * width)};
  if (random.chance(0.8)) inputs.push_back(weights({channels}, 1));
  return builder.add(conv, inputs);
}

ValueId Layers::conv(ValueId x, int64_t channels, int64_t size, int64_t stride, int64_t groups) {
  const prim::Window window{size, stride, 1, size / 2, size / 2};
  return conv(x, channels, {{window, window}, groups});
}

ValueId Layers::hard_swish(ValueId x) {
  return builder.map({x}, [](auto in) { return in[0] * clamp(in[0] * (1 / 6.0) + 0.5, 0, 1); });
}

ValueId Layers::add(ValueId a, ValueId b) {
  return builder.map({a, b}, [](auto in) { return in[0] + in[1]; });
}

ValueId Layers::random_epilogue(ValueId x) {
  Shape other = shape(x);
  switch (random.integer(0, 5)) {
    case 0: return x;
    case 1: return builder.map({x}, [](auto in) { return clamp(in[0], -0.5, 1); });
    case 2: return hard_swish(x);
    case 3: return builder.map({input(other), x}, [](auto in) { return max(in[0] + in[1], 0); });
    default:
      for (int64_t& size : other) size = random.chance() ? size : 1;
      return builder.map({x, input(other)}, [](auto in) { return in[0] * sigmoid(in[0]) + in[1]; });
  }
}

prim::Window Layers::random_window(int64_t input_size) {
  prim::Window window{random.pick<int64_t>({1, 2, 3, 3, 5, 7}), random.pick<int64_t>({1, 1, 2, 3}),
                      random.pick<int64_t>({1, 1, 1, 2, 4})};
  const int64_t before = random.integer(0, window.extent() - 1);
  window.pad_before = before;
  window.pad_after =
      std::max(random.integer(0, window.extent() - 1), window.extent() - input_size - before);
  return window;
}

Graph Layers::finish(ValueId output) {
  builder.output("y", output);
  return std::move(builder).finish();
}

std::vector<std::string> Layers::check(ValueId output, double tolerance) {
  const Graph graph = finish(output);
  SCOPED_TRACE(to_string(graph));
  return expect_matches_reference(graph, random_inputs(graph, random), tolerance);
}

}  // namespace tenon::test
