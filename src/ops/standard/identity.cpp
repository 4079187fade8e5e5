#include "ops/element_types.h"
#include "ops/registry.h"
#include "tenon/op/pointwise.h"

namespace tenon::ops {
namespace {

TENON_POINTWISE(kOnnx, "Cast", [](auto x, const op::Attributes& given) {
  return cast(x, dtype_from_code(given.integer("to")));
});
TENON_OPERATOR(kOnnx, "CastLike", 15,
               [](const Context& node) { return cast(node.input(0), node.input(1).dtype()); });
TENON_OPERATOR(kOnnx, "Identity", 1, [](const Context& node) { return node.object(0); });
TENON_OPERATOR(kOnnx, "BitCast", 26, [](const Context& node) {
  const Array x = node.input(0);
  const DType to = node.dtype("to");
  // Between integers of one width, a cast keeps the bits, and it fuses.
  const bool casts = !is_float(to) && !is_float(x.dtype()) && size_of(to) == size_of(x.dtype());
  return casts ? cast(x, to) : emit(prim::BitCast{to}, {x});
});

Arrays dropout(const Context& node) {
  const auto is_zero = [](Array x) { return constant_reals(x) == std::vector{0.0}; };
  const std::optional<Array> ratio = node.optional_input(1);
  const std::optional<Array> training = node.optional_input(2);
  Array x = node.input(0);
  if (training && !is_zero(*training) && !(ratio && is_zero(*ratio))) {
    const auto keeps_all = [](auto trains, auto share) {
      return cast(!(trains & (share != 0)), DType::i64);
    };
    const Array share = ratio.value_or(scalar(node.builder(), DType::f32, 0.5));
    x = assume(x, as_scalar(map(keeps_all, *training, share), "training_mode").elements().front(),
               "Tenon does not run training mode. Export the model in evaluation mode.");
  }
  if (node.output_count() < 2) return {x};
  const DType mask_type = node.opset() < 10 ? x.dtype() : DType::boolean;
  return {x, broadcast(scalar(node.builder(), mask_type, 1), x.shape())};
}

TENON_OPERATOR(kOnnx, "Dropout", 7, dropout);

}  // namespace
}  // namespace tenon::ops
