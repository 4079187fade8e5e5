#include "libraries/tensorrt/load.h"

#include <algorithm>
#include <mutex>

#include "libraries/tensorrt/creators.h"
#include "libraries/tensorrt/libraries.h"
#include "libraries/tensorrt/logger.h"

namespace tenon::tensorrt {
namespace {

#if NV_TENSORRT_MAJOR == 10 && NV_TENSORRT_MINOR == 0
int64_t scratch_bytes_of(const nvinfer1::ICudaEngine& engine) {
  return static_cast<int64_t>(engine.getDeviceMemorySize());
}

void set_scratch(nvinfer1::IExecutionContext& context, void* scratch) {
  context.setDeviceMemory(scratch);
}
#else
int64_t scratch_bytes_of(const nvinfer1::ICudaEngine& engine) {
  return engine.getDeviceMemorySizeV2();
}

void set_scratch(nvinfer1::IExecutionContext& context, void* scratch) {
  context.setDeviceMemoryV2(scratch, scratch_bytes_of(context.getEngine()));
}
#endif

/// One of the engine's ports, and its place among the interface's inputs or outputs.
struct Slot {
  const char* name;
  bool is_input;
  size_t index;
};

class ExecutionContext final : public LoadedPlan::Context {
 public:
  ExecutionContext(nvinfer1::ICudaEngine& engine, std::span<const Slot> slots) : slots_(slots) {
    const Transcript transcript;
    context_.reset(
        engine.createExecutionContext(nvinfer1::ExecutionContextAllocationStrategy::kUSER_MANAGED));
    if (!context_) throw Error(transcript.failure("make a context"));
  }

  void enqueue(std::span<void* const> inputs, std::span<void* const> outputs, void* scratch,
               void* stream) override {
    const Transcript transcript;
    if (scratch != nullptr) set_scratch(*context_, scratch);
    const bool is_bound = std::ranges::all_of(slots_, [&](const Slot& slot) {
      return context_->setTensorAddress(slot.name, (slot.is_input ? inputs : outputs)[slot.index]);
    });
    if (!is_bound || !context_->enqueueV3(static_cast<cudaStream_t>(stream))) {
      throw Error(transcript.failure("run the plan"));
    }
  }

 private:
  std::span<const Slot> slots_;
  std::unique_ptr<nvinfer1::IExecutionContext> context_;
};

class CudaEngine final : public LoadedPlan {
 public:
  CudaEngine(std::span<const std::byte> plan, const Interface& interface)
      : creators_(interface.plugins), runtime_(make_runtime()) {
    const Transcript transcript;
    creators_.add_to(runtime_->getPluginRegistry());
    engine_.reset(runtime_->deserializeCudaEngine(plan.data(), plan.size()));
    if (!engine_) throw Error(transcript.failure("load the plan"));
    scratch_bytes_ = scratch_bytes_of(*engine_);

    // By name, since TensorRT promises no order.
    for (int index = 0; index < engine_->getNbIOTensors(); ++index) {
      const char* name = engine_->getIOTensorName(index);
      const bool is_input = engine_->getTensorIOMode(name) == nvinfer1::TensorIOMode::kINPUT;
      const std::vector<Binding>& bindings = is_input ? interface.inputs : interface.outputs;
      const auto found = std::ranges::find(bindings, name, &Binding::name);
      if (found == bindings.end()) invalid("TensorRT's plan has the unknown port '{}'", name);
      slots_.push_back({name, is_input, static_cast<size_t>(found - bindings.begin())});
    }
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }

  std::unique_ptr<Context> context() const override {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<ExecutionContext>(*engine_, slots_);
  }

 private:
  // Each must outlive the next.
  Creators creators_;
  std::unique_ptr<nvinfer1::IRuntime> runtime_;
  std::unique_ptr<nvinfer1::ICudaEngine> engine_;
  std::vector<Slot> slots_;
  int64_t scratch_bytes_ = 0;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<const LoadedPlan> load_plan(std::span<const std::byte> plan,
                                            const Interface& interface) {
  return std::make_unique<CudaEngine>(plan, interface);
}

}  // namespace tenon::tensorrt
