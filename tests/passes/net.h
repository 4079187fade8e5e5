#pragma once

#include <gtest/gtest.h>

#include <string>

#include "graph/builder.h"
#include "passes/order.h"
#include "support/tensors.h"

namespace tenon::test {

struct ConvOptions {
  int64_t size = 1;
  int64_t pad = 0;
  int64_t stride = 1;
  int64_t groups = 1;
  bool transposed = false;
};

/// Builds a graph as the importer would, with images in NCHW, and checks what the passes make of
/// it.
class Net {
 public:
  Net(bool symbolic, uint64_t seed) : random(seed), symbolic_(symbolic) {}

  /// `size`, or in a symbolic net a new symbol that will be bound to it.
  Dim free(int64_t size);
  /// The size that a dimension will have when the net runs.
  int64_t bound(const Dim& dim) const { return dim.substitute(bindings_).value(); }
  /// An input that will be given noise, or `data`.
  ValueId input(const Dims& shape);
  ValueId input(const Tensor& data);
  ValueId image(int64_t channels) { return input({free(2), channels, free(6), free(4)}); }
  ValueId constant(const Shape& shape) { return builder.constant(random.tensor(shape)); }

  ValueId conv(ValueId x, int64_t channels, const ConvOptions& options = {});
  ValueId conv_with(ValueId x, const std::vector<ValueId>& weights,
                    const ConvOptions& options = {});
  ValueId max_pool(ValueId x);
  ValueId batch_norm(ValueId x);
  ValueId upsample(ValueId x, prim::Resize::Mode mode = prim::Resize::Mode::nearest);
  ValueId pad(ValueId x, const Dims& before, const Dims& after, float fill = 0);
  ValueId matmul(ValueId a, ValueId b) { return builder.add(prim::MatMul{}, {a, b}); }
  ValueId softmax(ValueId x, int axis) { return builder.add(prim::Softmax{axis}, {x}); }
  ValueId mean(ValueId x, const std::vector<int>& axes);
  ValueId transpose(ValueId x, const passes::Order& order);
  ValueId reshape(ValueId x, const Dims& shape) { return builder.add(prim::Reshape{shape}, {x}); }
  ValueId slice(ValueId x, int axis, const Dim& start, const Dim& count, int64_t step = 1);
  ValueId concat(const std::vector<ValueId>& parts, int axis = 1);

  using Unary = std::function<expr::Traced(const expr::Traced&)>;
  ValueId map(ValueId x, const Unary& function);
  ValueId map(expr::Op op, ValueId a, ValueId b);
  ValueId map(expr::Op op, ValueId a, double b);
  ValueId relu(ValueId x) { return map(expr::Op::max, x, 0.0); }
  ValueId sigmoid(ValueId x);
  ValueId silu(ValueId x) { return map(expr::Op::multiply, x, sigmoid(x)); }

  /// Optimises the net, and expects a valid graph that gives the same outputs.
  Graph optimized(const std::vector<ValueId>& outputs, double tolerance = 2e-5);

  Builder builder;
  Random random;

 private:
  bool symbolic_;
  Bindings bindings_;
  std::vector<Tensor> data_;
};

/// Runs each test on static and on symbolic shapes, which must give the same structure.
class NetTest : public testing::TestWithParam<bool>, public Net {
 protected:
  NetTest() : Net(GetParam(), 1) {}
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define TENON_NET_SUITE(Name)                                                \
  using Name = NetTest;                                                      \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::Bool(), [](const auto& shapes) { \
    return shapes.param ? "symbolic" : "static";                             \
  })
// NOLINTEND(bugprone-macro-parentheses)

/// The primitives' names in order, but for reshapes, which cost nothing.
std::string steps(const Graph& graph);

/// The graph's nodes that are a `P`.
template <class P>
std::vector<Node> nodes_of(const Graph& graph) {
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    if (node.as<P>() != nullptr) nodes.push_back(node);
  }
  return nodes;
}

/// The names of the operations of a `Map`, sorted.
std::string operations(const Node& map);

}  // namespace tenon::test
