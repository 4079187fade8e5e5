#include "ops/standard/computed_axes.h"

namespace tenon::ops {

Dims as_sizes(Array list) {
  constexpr int64_t kMostSizes = 64;
  if (list.known_elements() || list.dtype() != DType::i64 || list.rank() != 1 ||
      !list.size().is_constant() || list.size().value() > kMostSizes) {
    return list.elements();
  }
  // Those that are known keep their formulas.
  Dims sizes;
  prim::Bind bind;
  Arrays unknown;
  for (int64_t i = 0; i < list.size().value(); ++i) {
    const Array element = slice(list, 0, {i, 1});
    const std::optional<Dims> known = element.known_elements();
    sizes.push_back(known ? known->front() : Dim(bind.symbols.emplace_back(Symbol::fresh("size"))));
    if (!known) unknown.push_back(element);
  }
  emit_all(std::move(bind), {std::ssize(unknown) == list.size() ? list : concat(unknown, 0)});
  return sizes;
}

Array placed(Array base, Array axes, Array values) {
  return emit(prim::Scatter{{prim::Gather::Kind::elements, 0}}, {base, axes, values});
}

Array axis_flags(Array axes, int rank) {
  Builder& builder = axes.builder();
  return placed(filled(builder, DType::i64, 0, {rank}), axes,
                filled(builder, DType::i64, 1, axes.shape()));
}

Array other_axes(Array axes, int rank) {
  const int64_t count = rank - axes.size().value();
  if (count < 0) invalid("{} axes are too many for a tensor of rank {}", axes.size(), rank);
  return emit_all(prim::TopK{0, count, false}, {axis_flags(axes, rank)})[1];
}

AroundAxis around_axis(Array x, Array axis, int rank) {
  Builder& builder = x.builder();
  axis = cast(as_scalar(axis, "axis"), DType::i64);
  const Dims shape = x.shape();
  if (const std::optional<Tensor> known = axis.constant()) {
    const int index = resolve_axis(known->values<const int64_t>().front(), rank);
    const auto at = shape.begin() + index;
    return {reshape(x, {product({shape.begin(), at}), *at, product({at + 1, shape.end()})}),
            [=](const Dim& size) {
              Dims result = shape;
              result[index] = size;
              return result;
            }};
  }

  const Array index = take(iota(builder, rank), axis);
  const Array positions = iota(builder, x.rank());
  const auto factor = [](auto part, auto position, auto chosen, auto size) {
    return where(clamp(position - chosen, -1, 1) + 1 == part, size, 1);
  };
  const Array factors =
      map(factor, along_axis(iota(builder, 3), 0, 2), positions, index, sizes(builder, shape));
  const Array parts = reshape(reduce(prim::Reduce::Kind::product, factors, {1}), {3});
  return {
      reshape(x, as_sizes(parts)), [=, &builder](const Dim& size) {
        return as_sizes(placed(sizes(builder, shape), reshape(index, {1}), sizes(builder, {size})));
      }};
}

}  // namespace tenon::ops
