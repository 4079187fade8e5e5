#include "tensorrt/plan.h"

#include <algorithm>
#include <chrono>

#include "tensorrt/workspace.h"

namespace tenon::tensorrt {

NetworkPlan::NetworkPlan(const cuda::Gpu& gpu, const Network& network, Tensor serialized)
    : gpu_(gpu), interface_(network.interface), serialized_(std::move(serialized)) {
  for (const Node& node : network.graph.nodes) {
    origins_.insert(origins_.end(), node.origins.begin(), node.origins.end());
  }
}

const std::shared_ptr<const LoadedPlan>& NetworkPlan::load() const {
  const std::scoped_lock lock(mutex_);
  if (loaded_) return loaded_;
  const cuda::Gpu::Scope scope(gpu_);
  const auto release = [&gpu = gpu_](const LoadedPlan* plan) {
    const cuda::Gpu::Scope current(gpu);
    delete plan;
  };
  const std::span bytes = std::as_bytes(serialized_.values<const uint8_t>());
  loaded_ = {component().load(bytes, interface_).release(), release};
  return loaded_;
}

void NetworkPlan::run(Workspace& workspace, std::span<const void* const> inputs,
                      std::span<void* const> outputs, std::vector<StepRecord>* records) const {
  auto& own = dynamic_cast<ContextWorkspace&>(workspace);
  const cuda::Gpu::Scope scope(gpu_);
  const cuda::api::Stream stream = own.inner().stream();
  const std::shared_ptr<const LoadedPlan>& plan = load();

  // A caller's tensor may start anywhere, and TensorRT's may not.
  std::vector<std::shared_ptr<std::byte>> stand_ins;
  const auto aligned = [&](const void* data, const Binding& binding) -> void* {
    if (cuda::address_of(data) % LoadedPlan::kAlignment == 0) return const_cast<void*>(data);
    return stand_ins.emplace_back(own.inner().borrow(binding.bytes)).get();
  };
  const auto copy = [&](const void* from, void* to, const Binding& binding) {
    if (from != to) cuda::enqueue_copy(from, to, binding.bytes, stream);
  };
  std::vector<void*> sources(inputs.size());
  std::vector<void*> destinations(outputs.size());
  std::ranges::transform(inputs, interface_.inputs, sources.begin(), aligned);
  std::ranges::transform(outputs, interface_.outputs, destinations.begin(), aligned);

  const auto launch = [&] { own.launch(shared_from_this(), plan, sources, destinations); };
  for (size_t i = 0; i < inputs.size(); ++i) copy(inputs[i], sources[i], interface_.inputs[i]);
  launch();
  if (records != nullptr) {
    // The second launch is timed, since the first may have set the context up.
    cuda::synchronize(stream);
    const auto start = std::chrono::steady_clock::now();
    launch();
    cuda::synchronize(stream);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    records->push_back({.kernel = "TensorRT", .origins = origins_, .seconds = taken.count()});
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    copy(destinations[i], outputs[i], interface_.outputs[i]);
  }
}

}  // namespace tenon::tensorrt
