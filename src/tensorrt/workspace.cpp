#include "tensorrt/workspace.h"

namespace tenon::tensorrt {

ContextWorkspace::ContextWorkspace(const cuda::Gpu& gpu, int threads)
    : inner_(gpu, threads), launched_(cuda::make_event(gpu)) {}

ContextWorkspace::~ContextWorkspace() {
  const cuda::Gpu::Scope scope(inner_.gpu());
  wait_for_contexts();
  contexts_.clear();
}

void ContextWorkspace::launch(const std::shared_ptr<const void>& owner,
                              const std::shared_ptr<const LoadedPlan>& plan,
                              std::span<void* const> inputs, std::span<void* const> outputs) {
  auto found = contexts_.find(owner);
  if (found == contexts_.end()) {
    wait_for_contexts();
    std::erase_if(contexts_, [](const auto& entry) { return entry.first.expired(); });
    found = contexts_.try_emplace(owner, Entry{plan, plan->context()}).first;
  }
  // From the pool, so that the contexts of many shapes share their scratch memory.
  const std::shared_ptr<std::byte> scratch = inner_.borrow(plan->scratch_bytes());
  found->second.context->enqueue(inputs, outputs, scratch.get(), inner_.stream());
  cuda::record(launched_.get(), inner_.stream());
}

void ContextWorkspace::wait_for_contexts() const {
  // A failure of that work is for the run to report.
  if (!contexts_.empty()) cuda::driver().cuEventSynchronize(launched_.get());
}

}  // namespace tenon::tensorrt
