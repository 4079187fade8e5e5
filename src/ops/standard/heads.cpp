#include "ops/standard/heads.h"

#include <cmath>

namespace tenon::ops {

Array split_heads(Array x, int64_t heads) {
  return move_axis(reshape(x, {x.dim(0), x.dim(1), heads, floor_divide(x.dim(2), heads)}), 2, 1);
}

Array merge_heads(Array x) {
  return reshape(move_axis(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Array repeat_heads(Array x, const Dim& heads) {
  const Dims shape = x.shape();
  if (shape[1] == heads || shape[1] == 1) return x;
  const Dims grouped{shape[0], shape[1], floor_divide(heads, shape[1]), shape[2], shape[3]};
  return reshape(broadcast(unsqueeze(x, {2}), grouped), {shape[0], heads, shape[2], shape[3]});
}

float scale_of(const Context& node, const Dim& head_size) {
  // To ONNX Runtime's operators, and to its kernel of the standard one, 0 means absent.
  if (node.real("scale", 0) != 0) return node.real("scale");
  if (!head_size.is_constant()) unsupported("without 'scale', the size of a head must be constant");
  return 1 / std::sqrt(static_cast<float>(head_size.value()));
}

}  // namespace tenon::ops
