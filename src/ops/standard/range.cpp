#include <cmath>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// The value of a scalar, if it is a whole number that is constant or follows from shapes.
/// Detectors make their grids with a float Range up to a size that was cast, so this looks through
/// a cast.
std::optional<Dim> whole_number(Array x) {
  if (!is_float(x.dtype())) {
    const std::optional<Dims> elements = x.known_elements();
    return elements ? std::optional(elements->front()) : std::nullopt;
  }
  if (const auto values = constant_reals(x)) {
    constexpr double kExactInFloat = 1 << 24;
    const double value = values->front();
    if (value != std::floor(value) || std::abs(value) > kExactInFloat) return std::nullopt;
    return Dim(static_cast<int64_t>(value));
  }
  const Node* producer = x.builder().graph().producer(x.id());
  const auto* map = producer == nullptr ? nullptr : producer->as<prim::Map>();
  if (map == nullptr || size_of(x.dtype()) < sizeof(float)) return std::nullopt;
  const std::vector<expr::Instruction>& code = map->expr.code;
  if (code.size() != 2 || code[0].op != expr::Op::input || code[1].op != expr::Op::cast) {
    return std::nullopt;
  }
  return whole_number(Array(x.builder(), producer->inputs[code[0].integer]));
}

Dim length_of(Array start, Array limit, Array delta) {
  if (constant_reals(delta) == std::vector{0.0}) invalid("'delta' is 0");
  const std::optional<Dim> first = whole_number(start);
  const std::optional<Dim> end = whole_number(limit);
  const std::optional<Dim> step = whole_number(delta);
  if (first && end && step && step->is_constant()) {
    const Dim distance = step->value() > 0 ? *end - *first : *first - *end;
    return max(ceil_divide(distance, std::abs(step->value())), 0);
  }
  const auto steps = [](auto from, auto to, auto by) {
    const DType dtype = from.dtype() == DType::f32 ? DType::f32 : DType::f64;
    return cast(max(ceil(cast(to - from, dtype) / cast(by, dtype)), 0), DType::i64);
  };
  return map(steps, start, limit, delta).elements().front();
}

Array range(const Context& node) {
  const Array start = as_scalar(node.input(0), "start");
  const Array limit = as_scalar(node.input(1), "limit");
  const Array delta = as_scalar(node.input(2), "delta");
  const auto element = [](auto index, auto first, auto step) {
    const DType dtype = is_float(first.dtype()) ? working_type(first.dtype()) : first.dtype();
    return cast(cast(index, dtype) * cast(step, dtype) + cast(first, dtype), first.dtype());
  };
  return map(element, iota(node.builder(), length_of(start, limit, delta)), start, delta);
}

TENON_OPERATOR(kOnnx, "Range", 11, range);

}  // namespace
}  // namespace tenon::ops
