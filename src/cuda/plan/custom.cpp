#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/primitives.h"
#include "graph/custom_kernel.h"

namespace tenon::cuda {
namespace {

// What the plugin interface promises, which is more than buffers do.
constexpr int64_t kWorkspaceAlignment = 64;

void* aligned(void* workspace) {
  const auto address = static_cast<int64_t>(reinterpret_cast<intptr_t>(workspace));
  return static_cast<std::byte*>(workspace) + (round_up(address, kWorkspaceAlignment) - address);
}

/// The value, dense and in its declared type, whatever it is stored as.
View declared_input(Planner& planner, ValueId value) {
  const DType dtype = planner.graph().type(value).dtype;
  const View stored = planner.input(value);
  if (stored.dtype == dtype) return planner.input(value, Layout::dense);
  View converted = planner.temporary(dtype, stored.shape);
  planner.copy(stored, converted);
  return converted;
}

}  // namespace

void plan_node(Planner& planner, const Node& node, const prim::Custom& custom) {
  Foreign work;
  std::vector<const Type*> types;
  for (const ValueId value : node.inputs) {
    types.push_back(&planner.graph().type(value));
    work.pointers.push_back({declared_input(planner, value)});
  }
  std::vector<std::pair<View, View>> results;  // as the kernel writes them, and as they are stored
  for (const ValueId value : node.outputs) {
    const DType dtype = planner.graph().type(value).dtype;
    const View stored = planner.output(value, Layout::dense);
    results.emplace_back(stored.dtype == dtype ? stored : planner.temporary(dtype, stored.shape),
                         stored);
    work.pointers.push_back({results.back().first, true});
  }

  const auto kernel = custom.kernel->configure(custom, types);
  work.pointers.push_back(
      {planner.temporary(DType::u8, {kernel->workspace_bytes + kWorkspaceAlignment}), true});
  work.capturable = kernel->capturable;
  work.enqueue = [kernel, inputs = node.inputs.size(), outputs = node.outputs.size(),
                  origins = node.origins](std::span<void* const> addresses, void* stream) {
    with_context([&] { return describe(origins); },
                 [&] {
                   kernel->enqueue(addresses.first(inputs), addresses.subspan(inputs, outputs),
                                   aligned(addresses.back()), stream);
                 });
  };
  planner.emit({.kernel = "plugin " + custom.name, .work = std::move(work)});
  for (const auto& [written, stored] : results) planner.copy(written, stored);
}

}  // namespace tenon::cuda
