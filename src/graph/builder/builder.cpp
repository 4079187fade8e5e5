#include "graph/builder.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "graph/builder/allowance.h"
#include "graph/builder/elements.h"
#include "graph/builder/simplify.h"
#include "graph/custom_kernel.h"
#include "graph/reference.h"
#include "graph/reference/arrays.h"
#include "graph/reference/primitives.h"
#include "graph/rules/rules.h"

namespace tenon {
namespace {

using building::Elements;
using expr::Traced;

/// A longer tensor is no list of sizes, and binding it would make as many symbols.
constexpr int64_t kMostBound = 4096;
/// Nor is a constant of this length, which would take 32 bytes an element as one.
constexpr int64_t kMostKnown = 1'000'000;

std::vector<const Type*> types_of(const Graph& graph, std::span<const ValueId> values) {
  std::vector<const Type*> types(values.size());
  std::ranges::transform(values, types.begin(), [&](ValueId value) { return &graph.type(value); });
  return types;
}

bool can_fold(const Graph& graph, const Primitive& primitive, std::span<const ValueId> inputs) {
  return std::ranges::all_of(inputs, [&](ValueId input) { return graph.constant(input); }) &&
         !std::holds_alternative<prim::Bind>(primitive) &&
         !std::holds_alternative<prim::Seed>(primitive) && subgraphs_of(primitive).empty() &&
         symbols_used(primitive).empty() && runs_on_host(primitive);
}

/// Whether a few numbers would become so large a constant that only a run should pay for it.
bool explodes(const Graph& graph, std::span<const ValueId> inputs, std::span<const Type> types) {
  constexpr int64_t kHuge = int64_t{1} << 27;
  constexpr int64_t kMostGrowth = 16;
  int64_t given = 0;
  for (const ValueId input : inputs) given += graph.constant(input)->size();
  return std::ranges::any_of(types, [&](const Type& type) {
    return is_constant(type.shape) &&
           product(type.shape).value() > std::max(kHuge, given * kMostGrowth);
  });
}

/// The value of an expression that reads no input, in every place of a shape of this rank.
Tensor single_value(const prim::Map& map, int rank) {
  return reference::run(map, {.dtype = map.expr.dtype(), .shape = Shape(rank, 1)});
}

}  // namespace

ValueId Builder::input(std::string name, Type type) {
  const ValueId value = add_value({std::move(type)});
  rules::check_type(graph_.type(value));
  graph_.inputs.push_back({std::move(name), value});
  return value;
}

ValueId Builder::constant(Tensor tensor, std::optional<Quantization> quantization) {
  Type type{tensor.dtype(), to_dims(tensor.shape()), std::move(quantization)};
  if (type.quantization) rules::check_type(type);
  return add_value({std::move(type), std::move(tensor)});
}

void Builder::output(std::string name, ValueId value) {
  graph_.outputs.push_back({std::move(name), value});
}

void Builder::reserve_like(const Graph& graph) {
  graph_.nodes.reserve(graph.nodes.size());
  graph_.values.reserve(graph.values.size());
}

void Builder::add_origins(const std::vector<Origin>& origins) {
  for (const Origin& origin : origins) {
    if (!std::ranges::contains(origins_, origin)) origins_.push_back(origin);
  }
}

std::vector<ValueId> Builder::add_node(Primitive primitive, std::vector<ValueId> inputs) {
  building::Allowance::charge_primitive();
  std::vector<Type> types = infer(primitive, types_of(graph_, inputs));
  if (types.size() == 1) {
    building::simplify_inputs(graph_, primitive, inputs, types[0]);
    if (building::changes_nothing(graph_, primitive, inputs, types[0])) return {inputs[0]};
  }

  auto* map = std::get_if<prim::Map>(&primitive);
  if (map != nullptr && building::simplify_map(graph_, *map, inputs)) {
    const ValueId result = inputs.empty() ? constant(single_value(*map, types[0].rank()))
                                          : add(std::move(primitive), std::move(inputs));
    return {add(prim::Broadcast{types[0].shape}, {result})};
  }
  if (map != nullptr && map->expr.code.size() == 1) return {add(prim::Annotate{}, inputs)};

  if (can_fold(graph_, primitive, inputs) && !explodes(graph_, inputs, types)) {
    std::vector<ValueId> outputs = fold(primitive, inputs, types);
    // Nodes that a rewrite copies later may still name the symbol. If none does, this one is dead.
    if (!symbols_bound(primitive).empty()) {
      append(std::move(primitive), std::move(inputs), std::move(types));
    }
    return outputs;
  }
  if (types.size() == 1 && building::is_followed(types[0])) {
    if (const auto value = follow_elements(primitive, inputs, types[0])) return {*value};
  }
  return append(std::move(primitive), std::move(inputs), std::move(types));
}

ValueId Builder::add(Primitive primitive, std::vector<ValueId> inputs) {
  const std::vector<ValueId> outputs = add_node(std::move(primitive), std::move(inputs));
  if (outputs.size() != 1) invalid("the primitive has {} outputs, not one", outputs.size());
  return outputs[0];
}

ValueId Builder::map(std::vector<ValueId> inputs, const Pointwise& function) {
  int result_rank = 0;
  for (const ValueId input : inputs) result_rank = std::max(result_rank, rank(input));
  std::vector<Traced> arguments;
  for (ValueId& input : inputs) {
    arguments.push_back(Traced::input(static_cast<int>(arguments.size()), dtype(input)));
    if (rank(input) == result_rank) continue;
    Dims padded = shape(input);
    padded.insert(padded.begin(), result_rank - padded.size(), 1);
    input = add(prim::Reshape{std::move(padded)}, {input});
  }
  return add(prim::Map{expr::finish(function(arguments))}, std::move(inputs));
}

std::optional<Dims> Builder::known_elements(ValueId value) const {
  const Type& type = graph_.type(value);
  if (is_float(type.dtype)) return std::nullopt;
  const Tensor* tensor = graph_.constant(value);
  if (tensor != nullptr ? tensor->size() > kMostKnown : !building::is_followed(type))
    return std::nullopt;
  return building::all_of(partial_elements(value));
}

Dims Builder::elements(ValueId value) {
  const Type type = graph_.type(value);
  if (is_float(type.dtype)) invalid("sizes and axes must be integers, not {}", to_string(type));
  if (std::optional<Dims> known = known_elements(value)) return std::move(*known);
  if (const auto found = bound_.find(value); found != bound_.end()) return found->second;
  if (!is_constant(type.shape) || product(type.shape).value() > kMostBound) {
    unsupported("a list of sizes must be short and of a fixed length, not {}", to_string(type));
  }

  // Symbols are never negative, so an unknown element x is max(x, 0) - max(-x, 0).
  Dims dims;
  Shape unknown;
  std::vector<Symbol> symbols;
  for (const std::optional<Dim>& element : partial_elements(value)) {
    if (element) {
      dims.push_back(*element);
      continue;
    }
    const std::string name = fmt::format("v{}_{}", value, dims.size());
    const Symbol above = Symbol::fresh(name);
    const Symbol below = Symbol::fresh(name + "_below");
    unknown.insert(unknown.end(), 2, std::ssize(dims));
    symbols.insert(symbols.end(), {above, below});
    dims.push_back(Dim(above) - Dim(below));
  }
  Shape signs(unknown.size(), 1);
  for (size_t i = 1; i < signs.size(); i += 2) signs[i] = -1;

  const auto list = [&](const Shape& numbers) {
    return constant(Tensor::from({std::ssize(numbers)}, numbers));
  };
  const ValueId flat = add(prim::Reshape{{std::ssize(dims)}}, {value});
  const ValueId twice = add(prim::Gather{}, {flat, list(unknown)});
  const ValueId parts = map({twice, list(signs)}, [](std::span<const Traced> x) {
    // The lowest int64 has no negation; as a slice's end, its neighbour means the same.
    return max(max(cast(x[0], DType::i64), -std::numeric_limits<int64_t>::max()) * x[1], 0);
  });
  add_node(prim::Bind{std::move(symbols)}, {parts});
  return bound_[value] = std::move(dims);
}

Graph Builder::finish() && {
  return building::without_dead_nodes(std::move(graph_));
}

ValueId Builder::add_value(Value value) {
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size()) - 1;
}

std::vector<ValueId> Builder::append(Primitive primitive, std::vector<ValueId> inputs,
                                     std::vector<Type> types) {
  const auto position = static_cast<int>(graph_.nodes.size());
  std::vector<ValueId> outputs;
  outputs.reserve(types.size());
  for (Type& type : types) outputs.push_back(add_value({std::move(type), std::nullopt, position}));
  graph_.nodes.push_back({std::move(primitive), std::move(inputs), outputs, origins_});
  return outputs;
}

std::vector<ValueId> Builder::fold(const Primitive& primitive, std::span<const ValueId> inputs,
                                   std::span<const Type> types) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const ValueId input : inputs) tensors.push_back(*graph_.constant(input));
  building::Allowance::charge_folding(primitive, tensors, types);
  std::vector<ValueId> outputs;
  for (Tensor& result : evaluate(primitive, types_of(graph_, inputs), tensors)) {
    outputs.push_back(constant(std::move(result), types[outputs.size()].quantization));
  }
  return outputs;
}

/// Empty, having added nothing, if no element of the output is known.
std::optional<ValueId> Builder::follow_elements(const Primitive& primitive,
                                                const std::vector<ValueId>& inputs,
                                                const Type& type) {
  Elements elements;
  if (const auto* sizes = std::get_if<prim::Sizes>(&primitive)) {
    elements.assign(sizes->values.begin(), sizes->values.end());
  } else {
    std::vector<Elements> known;
    for (const ValueId input : inputs) {
      if (!building::is_followed(graph_.type(input))) return std::nullopt;
      known.push_back(partial_elements(input));
    }
    elements = building::follow(graph_, primitive, inputs, known, type);
  }
  if (std::ranges::none_of(elements, &std::optional<Dim>::has_value)) return std::nullopt;

  const std::optional<Dims> dims = building::all_of(elements);
  const Shape shape = to_shape(type.shape);
  if (dims && is_constant(*dims)) {
    return constant(reference::cast(Tensor::from(shape, to_shape(*dims)), type.dtype));
  }
  const ValueId value = dims && type.dtype == DType::i64
                            ? append(prim::Sizes{*dims, shape}, {}, {type})[0]
                            : append(primitive, inputs, {type})[0];
  followed_[value] = std::move(elements);
  return value;
}

/// For an integer tensor of a constant shape.
Elements Builder::partial_elements(ValueId value) const {
  if (const Tensor* tensor = graph_.constant(value)) return building::elements_of(*tensor);
  const auto found = followed_.find(value);
  return found != followed_.end() ? found->second
                                  : Elements(product(graph_.type(value).shape).value());
}

}  // namespace tenon
