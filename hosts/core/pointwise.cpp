#include "core/pointwise.h"

#include <algorithm>

#include "core/lookup.h"
#include "core/windows.h"
#include "expr/evaluate.h"
#include "graph/reference/arrays.h"
#include "graph/rules/rules.h"
#include "plugin/trace.h"

namespace tenon::hosts {
namespace {

using reference::bytes_of;

class PointwiseTask final : public Task {
 public:
  PointwiseTask(expr::Expr expr, Shape shape) : expr_(std::move(expr)), shape_(std::move(shape)) {}

  void run(std::span<const Tensor> inputs, const Allocate& allocate,
           const Parallel& parallel) const override {
    const Tensor output(expr_.dtype(), shape_, allocate(0, expr_.dtype(), shape_));
    if (output.size() == 0) return;
    std::vector<Tensor> whole(inputs.begin(), inputs.end());
    for (Tensor& input : whole) {
      if (input.size() == output.size()) continue;
      input = reference::copy_view(input, shape_, strides_as(input.shape(), shape_));
    }
    for_windows(output.size(), output.size(), parallel,
                [&](int64_t begin, int64_t end) { evaluate(whole, output, begin, end); });
  }

 private:
  void evaluate(std::span<const Tensor> inputs, const Tensor& output, int64_t begin,
                int64_t end) const {
    const int64_t block = std::min(end - begin, expr::Evaluator::kBlock);
    expr::Evaluator evaluator(expr_, block);
    std::vector<const void*> blocks(inputs.size());
    for (int64_t first = begin; first < end; first += block) {
      const auto start = [&](const Tensor& tensor) {
        return bytes_of(tensor) + first * size_of(tensor.dtype());
      };
      std::ranges::transform(inputs, blocks.begin(), start);
      evaluator.run(blocks, start(output), std::min(block, end - first));
    }
  }

  expr::Expr expr_;
  Shape shape_;
};

class PointwiseNode final : public Node {
 public:
  explicit PointwiseNode(const Site& site)
      : operands_(site.description.inputs), expr_(to_expr(site)) {}

  std::shared_ptr<const Task> prepare(std::span<const Shape> shapes) const override {
    const Dims shape = broadcast_shape(operands_.with_shapes(shapes));
    return std::make_shared<const PointwiseTask>(expr_, to_shape(shape));
  }
  State save() const override { return {}; }

 private:
  Operands operands_;
  expr::Expr expr_;
};

}  // namespace

expr::Expr to_expr(const Site& site) {
  std::vector<DType> dtypes(site.description.inputs.size());
  std::ranges::transform(site.description.inputs, dtypes.begin(), &Input::dtype);
  return plugin::to_expr(*with_lookup(site), dtypes, site.description.attributes);
}

Dims broadcast_shape(const Operands& operands) {
  if (operands.list().empty()) invalid("it needs an input");
  Dims result;
  for (const plugin::Operand& operand : operands.list()) {
    Dims shape = operand.type->shape;
    const size_t rank = std::max(shape.size(), result.size());
    shape.insert(shape.begin(), rank - shape.size(), 1);
    result.insert(result.begin(), rank - result.size(), 1);
    if (const Dims before = result; !rules::broadcast_into(result, shape)) {
      invalid("the shapes {} and {} do not broadcast", before, shape);
    }
  }
  return result;
}

Shape strides_as(const Shape& from, const Shape& to) {
  Shape strides = reference::broadcast_strides(from);
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

std::unique_ptr<const Node> make_pointwise_node(const Site& site) {
  return std::make_unique<const PointwiseNode>(site);
}

}  // namespace tenon::hosts
