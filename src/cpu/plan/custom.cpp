#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "cpu/plan/primitives.h"
#include "graph/custom_kernel.h"

namespace tenon::cpu {

bool plan_node(Planner& planner, const Node& node, const prim::Custom& custom) {
  const auto is_empty = [](const Type& type) { return product(type.shape) == 0; };
  if (std::ranges::any_of(custom.results, is_empty)) return false;

  Step step{.kernel = "plugin " + custom.name};
  std::vector<const Type*> types;
  double elements = 0;
  for (const ValueId value : node.inputs) {
    types.push_back(&planner.graph().type(value));
    elements +=
        static_cast<double>(step.reads.emplace_back(planner.input(value, Layout::dense)).size());
  }
  for (const ValueId value : node.outputs) {
    elements +=
        static_cast<double>(step.writes.emplace_back(planner.output(value, Layout::dense)).size());
  }
  const auto kernel = custom.kernel->configure(custom, types);
  for (const int input : kernel->overwritable) step.overwritable.push_back(step.reads[input]);

  // A task lists its operands' addresses at the start of its scratch memory.
  std::vector<View> views = step.reads;
  views.insert(views.end(), step.writes.begin(), step.writes.end());
  const int64_t list_bytes = round_up(views.size() * sizeof(void*), kCacheLine);
  step.scratch_bytes = list_bytes + kernel->scratch_bytes;
  // Nothing is known of the kernel's cost, so it is taken to be a cycle for each element it
  // touches.
  step.tasks = planner.machine().tasks_for(kernel->units, elements);
  step.run = [kernel, views, list_bytes, tasks = step.tasks, inputs = node.inputs.size()](
                 int64_t task, const Frame& frame) {
    const std::span addresses(reinterpret_cast<void**>(frame.scratch), views.size());
    std::ranges::transform(views, addresses.begin(),
                           [&](const View& view) { return frame.at<std::byte>(view); });
    const Interval window = part_of(kernel->units, tasks, task);
    kernel->run(addresses.first(inputs), addresses.subspan(inputs), window.begin, window.end,
                frame.scratch + list_bytes);
  };
  planner.emit(std::move(step));
  return true;
}

}  // namespace tenon::cpu
