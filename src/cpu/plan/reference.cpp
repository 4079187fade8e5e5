#include "graph/reference.h"

#include <cstring>

#include "cpu/plan/primitives.h"

namespace tenon::cpu {

void plan_reference(Planner& planner, const Node& node) {
  Step step{.kernel = "reference"};
  std::vector<Type> types;
  for (const ValueId value : node.inputs) {
    step.reads.push_back(planner.input(value, Layout::dense));
    types.push_back(planner.graph().type(value));
  }
  for (const ValueId value : node.outputs)
    step.writes.push_back(planner.output(value, Layout::dense));

  step.run = [primitive = node.primitive, types, reads = step.reads, writes = step.writes](
                 int64_t /*task*/, const Frame& frame) {
    std::vector<const Type*> input_types;
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < reads.size(); ++i) {
      input_types.push_back(&types[i]);
      inputs.emplace_back(reads[i].dtype, reads[i].shape, frame.at<std::byte>(reads[i]));
    }
    const std::vector<Tensor> results = evaluate(primitive, input_types, inputs);
    for (size_t i = 0; i < writes.size(); ++i) {
      if (results[i].size() > 0)
        std::memcpy(frame.at<std::byte>(writes[i]), results[i].data(), results[i].bytes());
    }
  };
  planner.emit(std::move(step));
}

}  // namespace tenon::cpu
