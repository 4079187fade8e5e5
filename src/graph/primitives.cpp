#include "graph/primitives.h"

#include <algorithm>
#include <array>

#include "graph/fields.h"
#include "graph/graph.h"
#include "graph/symbols.h"

namespace tenon {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({
    "map",     "conv",      "matmul", "pool",      "reduce",   "softmax", "normalize", "attention",
    "reshape", "transpose", "slice",  "broadcast", "annotate", "concat",  "pad",       "gather",
    "scatter", "resize",    "topk",   "nms",       "nonzero",  "sizes",   "iota",      "bind",
    "if",      "custom",    "loop",   "assume",    "seed",     "bitcast",
});
static_assert(kNames.size() == std::variant_size_v<Primitive>);

/// Calls `visit` on each `Dim` in a primitive or in one of its fields, which may be const.
template <class Part, class Visit>
void for_each_dim(Part& part, const Visit& visit) {
  using T = std::remove_const_t<Part>;
  const auto enter = [&](auto& inner) { for_each_dim(inner, visit); };
  if constexpr (kIsOneOf<T, Dim>) {
    visit(part);
  } else if constexpr (kIsOneOf<T, Primitive>) {
    std::visit(enter, part);
  } else if constexpr (std::is_scalar_v<T> ||
                       kIsOneOf<T, Symbol, Quantization, std::string, prim::Custom::Attributes>) {
    return;
  } else if constexpr (requires { part.has_value(); }) {
    if (part) enter(*part);
  } else if constexpr (std::ranges::range<T>) {
    for (auto& item : part) enter(item);
  } else {
    for_each_field(part, [&](std::string_view /*name*/, auto& field) { enter(field); });
  }
}

void remove_symbols(std::vector<int64_t>& ids, const std::vector<Symbol>& symbols) {
  for (const Symbol& symbol : symbols) std::erase(ids, symbol.id);
}

/// Adds the symbols that a branch takes from the graphs around it.
void collect_free_symbols(const Graph& branch, std::vector<int64_t>& ids) {
  for (const Value& value : branch.values) collect_symbols(value.type, ids);
  for (const Node& node : branch.nodes) {
    for (const int64_t id : symbols_used(node.primitive)) {
      if (!std::ranges::contains(ids, id)) ids.push_back(id);
    }
  }
  for (const Node& node : branch.nodes) remove_symbols(ids, symbols_bound(node.primitive));
}

void settle(prim::Resize::Axis& axis) {
  if (!axis.computed || axis.computed->size() != 3 || !is_constant(*axis.computed)) return;
  const Shape units = to_shape(*axis.computed);
  const auto real = [](int64_t count) {
    return static_cast<float>(static_cast<double>(count) / prim::Resize::kUnit);
  };
  axis = {axis.size, units[0] == 0 ? std::nullopt : std::optional(real(units[0])), real(units[1]),
          real(units[2])};
}

/// Calls `visit` on each pointer to a graph in a primitive, which may be const.
template <class AnyPrimitive, class Visit>
void for_each_subgraph(AnyPrimitive& primitive, const Visit& visit) {
  if (auto* choice = std::get_if<prim::If>(&primitive)) {
    visit(choice->then_branch);
    visit(choice->else_branch);
  } else if (auto* loop = std::get_if<prim::Loop>(&primitive)) {
    visit(loop->body);
  }
}

}  // namespace

std::string_view name_of(const Primitive& primitive) {
  return kNames.at(primitive.index());
}

Primitive substitute(const Primitive& primitive, const Bindings& bindings) {
  Primitive result = primitive;
  for_each_dim(result, [&](Dim& dim) {
    if (!dim.is_constant()) dim = dim.substitute(bindings);
  });
  if (auto* resize = std::get_if<prim::Resize>(&result)) {
    for (std::optional<prim::Resize::Axis>& axis : resize->axes) {
      if (axis) settle(*axis);
    }
  }
  return result;
}

std::vector<int64_t> symbols_used(const Primitive& primitive) {
  std::vector<int64_t> ids;
  for_each_dim(primitive, [&](const Dim& dim) { dim.collect_symbols(ids); });
  for_each_subgraph(primitive, [&](const auto& graph) { collect_free_symbols(*graph, ids); });
  remove_symbols(ids, symbols_bound(primitive));
  return ids;
}

std::vector<Symbol> symbols_bound(const Primitive& primitive) {
  if (const auto* nms = std::get_if<prim::Nms>(&primitive)) return {nms->count};
  if (const auto* non_zero = std::get_if<prim::NonZero>(&primitive)) return {non_zero->count};
  if (const auto* bind = std::get_if<prim::Bind>(&primitive)) return bind->symbols;
  if (const auto* branches = std::get_if<prim::If>(&primitive)) return branches->symbols;
  if (const auto* custom = std::get_if<prim::Custom>(&primitive)) return custom->symbols;
  if (const auto* loop = std::get_if<prim::Loop>(&primitive)) return loop->symbols;
  return {};
}

std::vector<const Graph*> subgraphs_of(const Primitive& primitive) {
  std::vector<const Graph*> graphs;
  for_each_subgraph(primitive, [&](const auto& graph) { graphs.push_back(graph.get()); });
  return graphs;
}

void rewrite_subgraphs(Primitive& primitive, const std::function<Graph(const Graph&)>& rewrite) {
  for_each_subgraph(primitive,
                    [&](auto& graph) { graph = std::make_shared<const Graph>(rewrite(*graph)); });
}

}  // namespace tenon
