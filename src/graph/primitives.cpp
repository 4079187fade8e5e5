#include "graph/primitives.h"

#include <algorithm>
#include <array>

#include "graph/graph.h"
#include "graph/symbols.h"

namespace tenon {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({
    "map",       "conv",    "matmul",    "pool",   "reduce",    "softmax",  "normalize",
    "attention", "reshape", "transpose", "slice",  "broadcast", "annotate", "concat",
    "pad",       "gather",  "scatter",   "resize", "topk",      "nms",      "nonzero",
    "sizes",     "iota",    "bind",      "if",     "custom",
});
static_assert(kNames.size() == std::variant_size_v<Primitive>);

/// Calls `visit` on each `Dim` among the attributes. `AnyPrimitive` is `Primitive`, const or not.
template <class AnyPrimitive, class Visit>
void for_each_dim(AnyPrimitive& primitive, const Visit& visit) {
  const auto visit_all = [&](auto& dims) { std::ranges::for_each(dims, visit); };
  const auto visit_pads = [&](auto& windows) {
    for (auto& window : windows) {
      visit(window.pad_before);
      visit(window.pad_after);
    }
  };
  if (auto* conv = std::get_if<prim::Conv>(&primitive)) {
    visit_pads(conv->windows);
  } else if (auto* pool = std::get_if<prim::Pool>(&primitive)) {
    visit_pads(pool->windows);
    visit_all(pool->overhang);
  } else if (auto* reshape = std::get_if<prim::Reshape>(&primitive)) {
    visit_all(reshape->shape);
  } else if (auto* slice = std::get_if<prim::Slice>(&primitive)) {
    for (auto& range : slice->ranges) {
      visit(range.start);
      visit(range.count);
    }
  } else if (auto* broadcast = std::get_if<prim::Broadcast>(&primitive)) {
    visit_all(broadcast->shape);
  } else if (auto* pad = std::get_if<prim::Pad>(&primitive)) {
    visit_all(pad->before);
    visit_all(pad->after);
  } else if (auto* resize = std::get_if<prim::Resize>(&primitive)) {
    for (auto& axis : resize->axes) {
      if (axis) visit(axis->size);
    }
  } else if (auto* top_k = std::get_if<prim::TopK>(&primitive)) {
    visit(top_k->count);
  } else if (auto* sizes = std::get_if<prim::Sizes>(&primitive)) {
    visit_all(sizes->values);
  } else if (auto* iota = std::get_if<prim::Iota>(&primitive)) {
    visit(iota->count);
  } else if (auto* branches = std::get_if<prim::If>(&primitive)) {
    for (auto& result : branches->results) visit_all(result.shape);
  } else if (auto* custom = std::get_if<prim::Custom>(&primitive)) {
    for (auto& result : custom->results) visit_all(result.shape);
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
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    }
  }
  for (const Node& node : branch.nodes) remove_symbols(ids, symbols_bound(node.primitive));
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
  return result;
}

std::vector<int64_t> symbols_used(const Primitive& primitive) {
  std::vector<int64_t> ids;
  for_each_dim(primitive, [&](const Dim& dim) { dim.collect_symbols(ids); });
  if (const auto* branches = std::get_if<prim::If>(&primitive)) {
    collect_free_symbols(*branches->then_branch, ids);
    collect_free_symbols(*branches->else_branch, ids);
  }
  remove_symbols(ids, symbols_bound(primitive));
  return ids;
}

std::vector<Symbol> symbols_bound(const Primitive& primitive) {
  if (const auto* nms = std::get_if<prim::Nms>(&primitive)) return {nms->count};
  if (const auto* non_zero = std::get_if<prim::NonZero>(&primitive)) return {non_zero->count};
  if (const auto* bind = std::get_if<prim::Bind>(&primitive)) return bind->symbols;
  if (const auto* branches = std::get_if<prim::If>(&primitive)) return branches->symbols;
  if (const auto* custom = std::get_if<prim::Custom>(&primitive)) return custom->symbols;
  return {};
}

}  // namespace tenon
