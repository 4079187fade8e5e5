#include "ops/registry.h"

namespace tenon::ops {
namespace {

using Kind = prim::Gather::Kind;

prim::Gather addressing(const Context& node, Kind kind) {
  const int rank = node.input(0).rank();
  if (kind != Kind::points) return {kind, node.axis(rank, 0)};
  const int64_t batch_axes = node.integer("batch_dims", 0);
  if (batch_axes < 0 || batch_axes >= rank) {
    invalid("'batch_dims' is {}, but the input has {} dimensions", batch_axes, rank);
  }
  return {kind, static_cast<int>(batch_axes)};
}

auto gather(Kind kind) {
  return [kind](const Context& node) {
    return emit(addressing(node, kind), {node.input(0), node.input(1)});
  };
}

auto scatter(Kind kind) {
  return [kind](const Context& node) {
    using Combine = prim::Scatter::Combine;
    const auto combine = node.choice<Combine>("reduction", {{"none", Combine::replace},
                                                            {"add", Combine::add},
                                                            {"mul", Combine::multiply},
                                                            {"max", Combine::max},
                                                            {"min", Combine::min}});
    return emit(prim::Scatter{addressing(node, kind), combine},
                {node.input(0), node.input(1), node.input(2)});
  };
}

TENON_OPERATOR(kOnnx, "Gather", 1, gather(Kind::slices));
TENON_OPERATOR(kOnnx, "GatherElements", 11, gather(Kind::elements));
TENON_OPERATOR(kOnnx, "GatherND", 11, gather(Kind::points));
TENON_OPERATOR(kOnnx, "Scatter", 9, scatter(Kind::elements));
TENON_OPERATOR(kOnnx, "ScatterElements", 11, scatter(Kind::elements));
TENON_OPERATOR(kOnnx, "ScatterND", 11, scatter(Kind::points));

}  // namespace
}  // namespace tenon::ops
