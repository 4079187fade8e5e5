#include "cpu/random_graph.h"

#include <algorithm>
#include <numeric>

namespace tenon::test {

ValueId RandomGraph::dense(const Tensor& tensor) {
  inputs_.push_back(tensor);
  return builder_.input("x" + std::to_string(inputs_.size()),
                        {tensor.dtype(), to_dims(tensor.shape())});
}

std::vector<int> RandomGraph::random_order(int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int axis = 1; axis < rank; ++axis) std::swap(order[axis], order[random_.integer(0, axis)]);
  return order;
}

ValueId RandomGraph::operand(const Shape& shape, DType dtype) {
  const int rank = static_cast<int>(shape.size());
  if (rank == 0 || random_.chance(0.3)) return dense(random_.tensor(shape, dtype));
  Shape whole = shape;
  if (random_.chance(0.4)) {
    const std::vector<int> order = random_order(rank);
    for (int axis = 0; axis < rank; ++axis) whole[order[axis]] = shape[axis];
    return add(prim::Transpose{order}, {dense(random_.tensor(whole, dtype))});
  }
  prim::Slice slice;
  for (const int64_t size : shape) slice.ranges.push_back({0, size});
  const int64_t axis = random_.chance(0.6) ? rank - 1 : random_.integer(0, rank - 1);
  const auto step = random_.pick<int64_t>({1, 1, 1, 1, 2, -1});
  const int64_t margin = random_.integer(0, 3);
  whole[axis] = margin + shape[axis] * std::abs(step) + 1;
  slice.ranges[axis] = {step > 0 ? margin : margin + shape[axis], shape[axis], step};
  return add(slice, {dense(random_.tensor(whole, dtype))});
}

ValueId RandomGraph::add(Primitive primitive, std::vector<ValueId> inputs) {
  return builder_.add(std::move(primitive), std::move(inputs));
}

ValueId RandomGraph::maybe_epilogue(ValueId value) {
  if (random_.chance()) return value;
  const Shape shape = to_shape(builder_.shape(value));
  const ValueId scale = builder_.constant(random_.tensor({shape.back()}));
  return builder_.map({value, scale, dense(random_.tensor(shape))},
                      [](std::span<const expr::Traced> x) { return x[0] * x[1] + x[2]; });
}

Graph RandomGraph::finish(ValueId value) {
  Shape shape = to_shape(builder_.shape(value));
  const int rank = builder_.rank(value);
  if (rank > 0 && random_.chance(0.3)) {
    value = add(prim::Transpose{random_order(rank)}, {value});
  } else if (rank > 0 && random_.chance()) {
    shape.back() = random_.integer(1, 3);
    const ValueId neighbour = dense(random_.tensor(shape, builder_.dtype(value)));
    value = add(prim::Concat{rank - 1}, {neighbour, value});
  }
  builder_.output("y", value);
  return std::move(builder_).finish();
}

void RandomGraph::check(ValueId value, const std::string& kernel, double tolerance) {
  const Graph graph = finish(value);
  EXPECT_TRUE(ran(expect_matches_reference(graph, inputs_, tolerance), kernel)) << to_string(graph);
}

Shape random_shape(Random& random, int most_axes, int64_t most_elements) {
  Shape shape(random.integer(1, most_axes));
  for (int64_t& size : shape) {
    size = random.chance() ? random.pick<int64_t>({1, 2, 3, 4, 8, 16, 17, 21, 24, 64, 65, 133})
                           : random.integer(1, 40);
  }
  while (std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()) > most_elements) {
    int64_t& size = shape[random.integer(0, std::ssize(shape) - 1)];
    size = (size + 1) / 2;
  }
  return shape;
}

}  // namespace tenon::test
