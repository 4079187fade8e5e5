#include <algorithm>

#include "base/fail.h"
#include "base/memory_limit.h"
#include "graph/custom_kernel.h"
#include "graph/reference.h"
#include "graph/reference/primitives.h"
#include "graph/turns.h"

namespace tenon {
namespace {

struct Dispatch {
  const reference::Call& call;

  std::vector<Tensor> operator()(const auto& primitive) const { return {run(primitive, call)}; }
  std::vector<Tensor> operator()(const prim::Bind& /*bind*/) const { fail(); }
  std::vector<Tensor> operator()(const prim::If& /*branches*/) const { fail(); }
  std::vector<Tensor> operator()(const prim::Loop& /*loop*/) const { fail(); }
  std::vector<Tensor> operator()(const prim::Custom& custom) const {
    return custom.kernel->evaluate(custom, call.types, call.inputs, {});
  }

  [[noreturn]] static void fail() { invalid("bind, if and loop can be evaluated only in a graph"); }
};

/// Evaluates on the tensors' own shapes. `declared` is empty, or gives their quantisation.
std::vector<Tensor> evaluate_tensors(const Primitive& primitive, std::span<const Tensor> inputs,
                                     std::span<const Type* const> declared) {
  std::vector<Type> types(inputs.size());
  std::vector<const Type*> pointers(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    types[i] = {inputs[i].dtype(), to_dims(inputs[i].shape())};
    if (!declared.empty()) types[i].quantization = declared[i]->quantization;
    pointers[i] = &types[i];
  }
  return evaluate(primitive, pointers, inputs);
}

/// Whether the tensor has this type, taking dimensions that are not constant to fit.
bool fits(const Tensor& tensor, const Type& type) {
  const auto may_be = [](const Dim& dim, int64_t size) {
    return !dim.is_constant() || dim == size;
  };
  return tensor.dtype() == type.dtype && std::ranges::equal(type.shape, tensor.shape(), may_be);
}

void check_fits(const Tensor& tensor, const Type& type) {
  if (!fits(tensor, type)) {
    invalid("a tensor is {}{} where {} is needed", name_of(tensor.dtype()), tensor.shape(),
            to_string(type));
  }
}

std::vector<Tensor> empty_tensors(std::span<const Type> types) {
  std::vector<Tensor> tensors;
  for (const Type& type : types) tensors.emplace_back(type.dtype, to_shape(type.shape));
  return tensors;
}

void bind_sizes(const std::vector<Symbol>& symbols, const Tensor& tensor, Bindings& bindings) {
  const std::span<const int64_t> sizes = tensor.values<const int64_t>();
  if (sizes.size() != symbols.size()) {
    invalid("{} sizes are needed, but {} were computed", symbols.size(), sizes.size());
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 0) invalid("a size was computed as {}, which is negative", sizes[i]);
    bindings[symbols[i].id] = sizes[i];
  }
}

class Interpreter {
 public:
  Interpreter(const Graph& graph, Bindings bindings)
      : graph_(graph), bindings_(std::move(bindings)), tensors_(graph.values.size()) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) {
    if (inputs.size() != graph_.inputs.size()) {
      invalid("the graph has {} inputs but was given {}", graph_.inputs.size(), inputs.size());
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      with_context([&] { return fmt::format("input '{}'", graph_.inputs[i].name); },
                   [&] { define(graph_.inputs[i].value, inputs[i]); });
    }
    for (const Node& node : graph_.nodes) {
      with_context([&] { return describe(node.origins); }, [&] { run(node); });
    }
    std::vector<Tensor> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const Port& output : graph_.outputs) outputs.push_back(tensor_of(output.value));
    return outputs;
  }

 private:
  const Tensor& tensor_of(ValueId value) const {
    const Tensor* constant = graph_.constant(value);
    return constant != nullptr ? *constant : tensors_[value];
  }

  /// Binds the symbols that first appear in the value's type, and checks the rest of it.
  void define(ValueId value, const Tensor& tensor) {
    Type type = graph_.type(value);
    check_fits(tensor, type);
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (const std::optional<Symbol> symbol = type.shape[axis].symbol()) {
        bindings_.emplace(symbol->id, tensor.shape()[axis]);
      }
    }
    for (Dim& dim : type.shape) dim = dim.substitute(bindings_);
    check_fits(tensor, type);
    tensors_[value] = tensor;
  }

  void run(const Node& node) {
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(tensor_of(input));
    std::vector<Tensor> outputs;
    if (const auto* branches = node.as<prim::If>()) {
      outputs = evaluate(is_true(inputs[0]) ? *branches->then_branch : *branches->else_branch,
                         std::span(inputs).subspan(1), bindings_);
    } else if (const auto* loop = node.as<prim::Loop>()) {
      Workspace host;
      Bindings inner = bindings_;
      outputs = take_turns(*loop, inputs, inner, host, [&](std::span<const Tensor> arguments) {
        return evaluate(*loop->body, arguments, inner);
      });
    } else {
      outputs = evaluate(graph_, node, inputs, bindings_);
    }
    for (size_t i = 0; i < outputs.size(); ++i) define(node.outputs[i], outputs[i]);
  }

  const Graph& graph_;
  Bindings bindings_;
  std::vector<Tensor> tensors_;
};

}  // namespace

Tensor reference::compute(const Primitive& primitive, const std::vector<Tensor>& inputs) {
  return evaluate_tensors(primitive, inputs, {}).front();
}

std::vector<Tensor> evaluate(const Primitive& primitive, std::span<const Type* const> types,
                             std::span<const Tensor> inputs) {
  if (inputs.size() != types.size()) {
    invalid("there are {} tensors for {} types", inputs.size(), types.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_constant(types[i]->shape)) invalid("{} has symbols", to_string(*types[i]));
    check_fits(inputs[i], *types[i]);
  }
  const std::vector<Type> outputs = infer(primitive, types);
  reference::Call call{types, inputs, DType::i64};
  if (symbols_bound(primitive).empty() && !outputs.empty()) {
    call.dtype = outputs[0].dtype;
    call.shape = to_shape(outputs[0].shape);
    const Tensor unmade(call.dtype, call.shape, nullptr);
    // The other axes of an empty result may be too long to walk, and tables would grow with those
    // of a result that cannot be stored.
    if (unmade.size() == 0 && !std::holds_alternative<prim::Custom>(primitive))
      return empty_tensors(outputs);
    check_storable(unmade.bytes());
  }
  return std::visit(Dispatch{call}, primitive);
}

std::vector<Tensor> evaluate(const Graph& graph, const Node& node, std::span<const Tensor> inputs,
                             Bindings& bindings) {
  if (const auto* bind = node.as<prim::Bind>()) {
    bind_sizes(bind->symbols, inputs[0], bindings);
    return {};
  }
  std::vector<const Type*> types;
  types.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) types.push_back(&graph.type(input));
  return evaluate_tensors(substitute(node.primitive, bindings), inputs, types);
}

bool is_true(const Tensor& condition) {
  if (condition.size() != 1) {
    invalid("the condition must have one element, but has shape {}", condition.shape());
  }
  return condition.values<const bool>()[0];
}

std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs,
                             Bindings bindings) {
  return Interpreter(graph, std::move(bindings)).run(inputs);
}

}  // namespace tenon
