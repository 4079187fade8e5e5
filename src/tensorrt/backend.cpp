#include "tensorrt/backend.h"

#include <algorithm>

#include "base/fail.h"
#include "tensorrt/plan.h"
#include "tensorrt/workspace.h"

namespace tenon::tensorrt {
namespace {

constexpr std::string_view kPlanBlob = "plan ";

/// A plan of Tenon's own kernels, in a `ContextWorkspace`.
class CudaPlan final : public Plan {
 public:
  explicit CudaPlan(std::shared_ptr<const Plan> inner) : inner_(std::move(inner)) {}

  void run(Workspace& workspace, std::span<const void* const> inputs,
           std::span<void* const> outputs, std::vector<StepRecord>* records) const override {
    inner_->run(dynamic_cast<ContextWorkspace&>(workspace).inner(), inputs, outputs, records);
  }

 private:
  std::shared_ptr<const Plan> inner_;
};

class TensorRtBackend final : public Backend {
 public:
  TensorRtBackend(const cuda::BackendOptions& options, GraphFormats formats)
      : version_(component().version()),
        precision_(options.precision),
        formats_(formats),
        gpu_(cuda::Gpu::open(options.index)),
        cuda_(cuda::make_backend(options)) {}

  std::shared_ptr<const Plan> plan(const Graph& graph, Occasion occasion) override {
    if (!suits_tensorrt(graph)) return std::make_shared<CudaPlan>(cuda_->plan(graph, occasion));
    const Network network(graph);
    const std::string name = std::string(kPlanBlob) + formats_.digest(network.graph);

    // One at a time, since the builder chooses its kernels by timing them.
    const std::scoped_lock lock(mutex_);
    std::erase_if(plans_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<const NetworkPlan> plan = plans_[name].lock();
    if (!plan) plan = saved_.contains(name) ? restored(network, name) : built(network);
    plans_[name] = plan;
    return plan;
  }

  std::unique_ptr<Workspace> workspace() const override {
    const cuda::Gpu::Scope scope(gpu_);
    return std::make_unique<ContextWorkspace>(gpu_, threads());
  }

  int threads() const override { return cuda_->threads(); }
  std::string target() const override { return cuda_->target(); }
  std::string cache_name() const override {
    return fmt::format("{} {}", cuda_->cache_name(), version_);
  }
  Device device() const override { return cuda_->device(); }

  std::optional<Graph> bounded(const Node& node, std::span<const Type> inputs) const override {
    return cuda_->bounded(node, inputs);
  }

  std::vector<PackedWeights> packs() override { return cuda_->packs(); }
  void offer(PackedWeights pack, std::function<bool()> is_intact) override {
    cuda_->offer(std::move(pack), std::move(is_intact));
  }

  std::vector<Blob> blobs() override {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, Tensor> all = saved_;
    for (const auto& [name, weak] : plans_) {
      if (const auto plan = weak.lock()) all.try_emplace(name, plan->serialized());
    }
    std::vector<Blob> blobs = cuda_->blobs();
    for (const auto& [name, contents] : all) blobs.push_back({name, contents});
    std::ranges::sort(blobs, {}, &Blob::name);
    return blobs;
  }

  void restore(std::span<const Blob> blobs) override {
    std::vector<Blob> others;
    for (const Blob& blob : blobs) {
      if (blob.name.starts_with(kPlanBlob)) {
        saved_.try_emplace(blob.name, blob.contents);
      } else {
        others.push_back(blob);
      }
    }
    cuda_->restore(others);
  }

 private:
  std::shared_ptr<const NetworkPlan> built(const Network& network) const {
    const std::vector<std::byte> model =
        formats_.to_onnx(network.graph, precision_ == cuda::Precision::half);
    const cuda::Gpu::Scope scope(gpu_);
    const auto bytes = std::make_shared<std::vector<std::byte>>(
        component().build(model, network.interface, precision_ != cuda::Precision::fp32));
    return std::make_shared<NetworkPlan>(
        gpu_, network, Tensor(DType::u8, {std::ssize(*bytes)}, bytes->data(), bytes));
  }

  /// TensorRT may refuse a plan that was built on another GPU of the same architecture.
  std::shared_ptr<const NetworkPlan> restored(const Network& network, const std::string& name) {
    auto plan = std::make_shared<const NetworkPlan>(gpu_, network, saved_.at(name));
    try {
      plan->load();
    } catch (const Error& refusal) {
      plan =
          with_context([&] { return fmt::format("{}\nNor can it be built again", refusal.what()); },
                       [&] { return built(network); });
      saved_.erase(name);
    }
    return plan;
  }

  std::string version_;
  cuda::Precision precision_;
  GraphFormats formats_;
  const cuda::Gpu& gpu_;
  std::unique_ptr<Backend> cuda_;

  std::mutex mutex_;
  // By the names of their blobs. Each holds weights, so a new one lasts only while it is used.
  std::map<std::string, Tensor> saved_;
  std::map<std::string, std::weak_ptr<const NetworkPlan>> plans_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const cuda::BackendOptions& options, GraphFormats formats) {
  if (options.architecture) {
    invalid("an architecture needs device 'cuda': TensorRT builds for the GPU that is present");
  }
  if (!options.choices.empty()) invalid("a file of tuned choices needs device 'cuda'");
  return std::make_unique<TensorRtBackend>(options, formats);
}

}  // namespace tenon::tensorrt
