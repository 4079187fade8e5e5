// Primitives that do no arithmetic and no addressing.

#include <random>

#include "graph/reference/primitives.h"

namespace tenon::reference {

Tensor run(const prim::BitCast& cast, const Call& call) {
  const Tensor& input = call.inputs[0];
  return {cast.dtype, input.shape(), input.data(), std::make_shared<Tensor>(input)};
}

Tensor run(const prim::Assume& /*assume*/, const Call& call) {
  return call.inputs[0];
}

Tensor run(const prim::Seed& /*seed*/, const Call& /*call*/) {
  // Not a generator with a state, which the children of a fork would share.
  std::random_device device;
  return Tensor::from<int64_t>({}, {std::uniform_int_distribution<int64_t>()(device)});
}

}  // namespace tenon::reference
