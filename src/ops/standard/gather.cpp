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

/// The addresses, and the indices for them. PyTorch picks whole slices by expanding a list of
/// indices to their shape, and moving those slices is far quicker than moving each element.
std::pair<prim::Gather, Array> addresses_of(const Context& node, Kind kind) {
  const prim::Gather given = addressing(node, kind);
  const Array x = node.input(0);
  const Array indices = node.input(1);
  const Node* producer = node.builder().graph().producer(indices.id());
  if (kind != Kind::elements || indices.rank() != x.rank() || producer == nullptr ||
      producer->as<prim::Broadcast>() == nullptr) {
    return {given, indices};
  }
  const Array list(node.builder(), producer->inputs[0]);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != given.axis && (list.dim(axis) != 1 || indices.dim(axis) != x.dim(axis)))
      return {given, indices};
  }
  return {{Kind::slices, given.axis},
          broadcast(reshape(list, {list.dim(given.axis)}), {indices.dim(given.axis)})};
}

auto gather(Kind kind) {
  return [kind](const Context& node) {
    const auto [addresses, indices] = addresses_of(node, kind);
    return emit(addresses, {node.input(0), indices});
  };
}

/// The mean of each element and its updates. Integers round down.
Array scatter_mean(const Context& node, const prim::Gather& addresses) {
  const DType dtype = node.input(0).dtype();
  const DType wide = is_float(dtype) ? DType::f64 : dtype == DType::u64 ? dtype : DType::i64;
  const auto add = [&](Array x, Array updates) {
    return emit(prim::Scatter{addresses, prim::Scatter::Combine::add}, {x, node.input(1), updates});
  };
  const Array x = cast(node.input(0), wide);
  const Array updates = cast(node.input(2), wide);
  const Array counts = add(filled(node.builder(), wide, 1, x.shape()),
                           filled(node.builder(), wide, 1, updates.shape()));
  if (is_float(dtype)) {
    return map([&](auto total, auto count) { return cast(total / count, dtype); }, add(x, updates),
               counts);
  }

  // Quotients and remainders are summed apart, as a sum of 64-bit values may overflow.
  const Array shares = emit(addresses, {counts, node.input(1)});
  const auto total_of = [&](const auto& part) {
    return add(map(part, x, counts), map(part, updates, shares));
  };
  const auto mean = [&](auto whole, auto rest, auto count) {
    return cast(whole + rest / count - cast(remainder(rest, count) < 0, wide), dtype);
  };
  return map(mean, total_of([](auto a, auto b) { return a / b; }), total_of(expr::remainder),
             counts);
}

auto scatter(Kind kind) {
  return [kind](const Context& node) {
    if (node.text("reduction", "") == "mean") return scatter_mean(node, addressing(node, kind));
    using Combine = prim::Scatter::Combine;
    const auto combine = node.choice<Combine>("reduction", {{"none", Combine::replace},
                                                            {"add", Combine::add},
                                                            {"mul", Combine::multiply},
                                                            {"max", Combine::max},
                                                            {"min", Combine::min}});
    const auto [addresses, indices] = addresses_of(node, kind);
    return emit(prim::Scatter{addresses, combine}, {node.input(0), indices, node.input(2)});
  };
}

Array tensor_scatter(const Context& node) {
  Builder& builder = node.builder();
  const Array cache = node.input(0);
  const Array update = node.input(1);
  const int rank = cache.rank();
  const int axis = node.axis(rank, -2);
  if (axis == 0 || update.rank() != rank) {
    invalid("the update {} does not fit the cache {} along axis {}", update.shape(), cache.shape(),
            axis);
  }
  const bool circular = node.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  const auto place = [=](auto start, auto step, auto length) {
    return circular ? remainder(start + step, length) : start + step;
  };
  const Array places = map(
      place, along_axis(node.optional_input(2).value_or(scalar(builder, 0)), 0, rank),
      along_axis(iota(builder, update.dim(axis)), axis, rank), scalar(builder, cache.dim(axis)));
  return emit(prim::Scatter{{Kind::elements, axis}},
              {cache, broadcast(places, update.shape()), update});
}

Array reverse_sequence(const Context& node) {
  const Array x = node.input(0);
  require_rank(x, 2, "the input");
  const int time = resolve_axis(node.integer("time_axis", 0), 2);
  const int batch = resolve_axis(node.integer("batch_axis", 1), 2);
  const auto source = [](auto step, auto length) {
    return where(step < length, length - 1 - step, step);
  };
  const Array sources = map(source, along_axis(iota(node.builder(), x.dim(time)), time, x.rank()),
                            along_axis(node.input(1), batch, x.rank()));
  return take_along(x, broadcast(sources, x.shape()), time);
}

TENON_OPERATOR(kOnnx, "TensorScatter", 24, tensor_scatter);
TENON_OPERATOR(kOnnx, "ReverseSequence", 10, reverse_sequence);
TENON_OPERATOR(kOnnx, "Gather", 1, gather(Kind::slices));
TENON_OPERATOR(kOnnx, "GatherElements", 11, gather(Kind::elements));
TENON_OPERATOR(kOnnx, "GatherND", 11, gather(Kind::points));
TENON_OPERATOR(kOnnx, "Scatter", 9, scatter(Kind::elements));
TENON_OPERATOR(kOnnx, "ScatterElements", 11, scatter(Kind::elements));
TENON_OPERATOR(kOnnx, "ScatterND", 11, scatter(Kind::points));

}  // namespace
}  // namespace tenon::ops
