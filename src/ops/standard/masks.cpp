#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// Each element's index along `axis`, ready to broadcast.
Array indices_along(Builder& builder, const Dim& size, int axis, int rank) {
  return along_axis(iota(builder, size), axis, rank);
}

Array trilu(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0);
  require_rank(x, 2, "the input");
  const int rank = x.rank();
  const std::optional<Array> given = node.optional_input(1);
  const bool upper = node.flag("upper", true);
  const auto keep = [&](auto value, auto row, auto column, auto diagonal) {
    return where(upper ? column - row >= diagonal : column - row <= diagonal, value, 0);
  };
  return map(keep, x, indices_along(builder, x.dim(rank - 2), rank - 2, rank),
             iota(builder, x.dim(rank - 1)), given ? as_scalar(*given, "k") : scalar(builder, 0));
}

Array one_hot(const Context& node) {
  const int rank = node.input(0).rank() + 1;
  const int axis = node.axis(rank, -1);
  const Array depth = cast(as_scalar(node.input(1), "depth"), DType::i64);
  const Array values = reshape(node.input(2), {2});
  const auto choose = [](auto given, auto position, auto count, auto off, auto on) {
    const Traced index = cast(given, DType::i64);
    return where(where(index < 0, index + count, index) == position, on, off);
  };
  return map(choose, unsqueeze(node.input(0), {axis}),
             indices_along(node.builder(), depth.elements().front(), axis, rank), depth,
             slice(values, 0, {0, 1}), slice(values, 0, {1, 1}));
}

Array eye_like(const Context& node) {
  const Array x = node.input(0);
  require_exact_rank(x, 2, "the input");
  const auto on_diagonal = [&](auto row, auto column) {
    return cast(column - row == node.integer("k", 0), node.dtype("dtype", x.dtype()));
  };
  return map(on_diagonal, indices_along(node.builder(), x.dim(0), 0, 2),
             iota(node.builder(), x.dim(1)));
}

TENON_OPERATOR(kOnnx, "EyeLike", 9, eye_like);
TENON_OPERATOR(kOnnx, "Trilu", 14, trilu);
TENON_OPERATOR(kOnnx, "OneHot", 9, one_hot);

}  // namespace
}  // namespace tenon::ops
