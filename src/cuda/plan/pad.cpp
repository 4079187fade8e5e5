#include "base/fail.h"
#include "cuda/kernels/addressing_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {

void plan_node(Planner& planner, const Node& node, const prim::Pad& pad) {
  Pointwise input = planner.source(node.inputs[0]);
  const View fill = planner.input(node.inputs[1]);
  const Shape inputs = planner.shape(node.inputs[0]);
  const Shape outputs = planner.shape(node.outputs[0]);
  Sink sink = planner.sink();

  const int rank = static_cast<int>(inputs.size());
  // Pads may follow from free sizes, so a generic kernel expects them anywhere.
  const bool keeps_columns = planner.exact() && rank > 0 && inputs.back() == outputs.back();
  if (!keeps_columns) {
    input = input.arranged(with_one_column);
    sink = sink.arranged(with_one_column);
  }

  constexpr std::array kModes{"constant", "edge", "reflect", "wrap"};
  const int count = keeps_columns ? columns_at_once(planner, views_of(sink)) : 1;
  Call call = planner.call("pad.cuh", fmt::format("pad<{}, Padding::{}>", count,
                                                  kModes.at(static_cast<size_t>(pad.mode))));
  cover(planner, call.source(input).reads(fill).sink(sink), sink.output, count);
  for (int axis = rank - (keeps_columns ? 2 : 1); axis >= 0; --axis) {
    call.sizes(
        PadAxis{narrow(inputs[axis]), narrow(outputs[axis]), narrow(pad.before[axis].value())});
  }
  planner.emit({"pad", std::move(call)});
}

}  // namespace tenon::cuda
