#include "core/node.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "core/gpu.h"
#include "core/kernel.h"
#include "core/pointwise.h"
#include "graph/reference/arrays.h"

namespace tenon::hosts {
namespace {

int32_t found_size(int64_t found, const Outputs& outputs, std::span<const Shape> shapes) {
  for (size_t output = 0; output < outputs.tensors.size(); ++output) {
    const std::vector<Formula>& shape = outputs.tensors[output].shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].kind != Formula::Kind::found || shape[axis].value != found) continue;
      const int64_t size = shapes[output][axis];
      if (!std::in_range<int32_t>(size)) unsupported("it found {} items, beyond int32", size);
      return static_cast<int32_t>(size);
    }
  }
  invalid("no output has size {} of those that a run finds", found);
}

}  // namespace

bool loosen(NodeDescription& description, std::span<const Shape> shapes) {
  const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
  bool changed = false;
  for (size_t index = 0; index < shapes.size(); ++index) {
    Input& input = description.inputs.at(index);
    if (std::ranges::equal(input.shape, shapes[index], fits)) continue;
    if (input.constant) {
      invalid("input {} has the shape {}, but is a weight of {}", index, shapes[index],
              input.shape);
    }
    input.shape.assign(shapes[index].size(), NodeDescription::kUnknown);
    description.state.reset();
    changed = true;
  }
  return changed;
}

Outputs infer(const Site& site) {
  Outputs outputs = infer_shapes(site);
  if (is_pointwise(site)) outputs.tensors[0].dtype = to_expr(site).dtype();
  return outputs;
}

Outputs infer_shapes(const Site& site) {
  const Operands operands(site.description.inputs);
  if (is_pointwise(site)) return operands.express({.results = {{{}, broadcast_shape(operands)}}});
  const plugin::AttributeTable table(site.description.attributes);
  return operands.express(
      plugin::NodeView(table, operands.list(), gpu::device_for(site)).validate(*with_lookup(site)));
}

std::unique_ptr<const Node> make_node(const Site& site) {
  return is_pointwise(site) ? make_pointwise_node(site) : make_kernel_node(site);
}

std::vector<int32_t> found_sizes(const Outputs& outputs, std::span<const Shape> shapes) {
  std::vector<int32_t> sizes(outputs.most.size());
  for (int64_t found = 0; found < std::ssize(sizes); ++found) {
    sizes[found] = found_size(found, outputs, shapes);
  }
  return sizes;
}

std::vector<Tensor> run_with_sizes(const Task& task, const Outputs& outputs,
                                   std::span<const Tensor> inputs) {
  std::vector<Tensor> results(outputs.tensors.size());
  const auto allocate = [&](int output, DType dtype, const Shape& shape) {
    results.at(output) = Tensor(dtype, shape);
    return results[output].data();
  };
  task.run(inputs, allocate, {});
  std::vector<Shape> shapes(results.size());
  std::ranges::transform(results, shapes.begin(), &Tensor::shape);
  for (const int32_t size : found_sizes(outputs, shapes)) {
    results.push_back(Tensor::from<int32_t>({}, {size}));
  }
  return results;
}

Tensor converted(const Tensor& tensor, DType dtype) {
  Tensor result = reference::cast(tensor, dtype);
  if (dtype != tensor.dtype() && !is_float(tensor.dtype()) && tensor.size() > 0) {
    const Tensor back = reference::cast(result, tensor.dtype());
    if (std::memcmp(back.data(), tensor.data(), tensor.bytes()) != 0) {
      unsupported("a value of {} does not fit the host's {}", name_of(tensor.dtype()),
                  name_of(dtype));
    }
  }
  return result;
}

}  // namespace tenon::hosts
