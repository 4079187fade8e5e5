#include "cuda/run/gpu_plan.h"

#include <algorithm>

#include "cuda/run/timing.h"

namespace tenon::cuda {
namespace {

constexpr int64_t kRunsBeforePromotion = 100;

bool is_aligned(const void* data) {
  constexpr api::Address kAlignment = 16;
  return address_of(data) % kAlignment == 0;
}

}  // namespace

bool are_aligned(std::span<const void* const> inputs, std::span<void* const> outputs) {
  return std::ranges::all_of(inputs, is_aligned) && std::ranges::all_of(outputs, is_aligned);
}

GpuPlan::GpuPlan(Factory& factory, std::shared_ptr<const Executable> executable, Promote promote,
                 int64_t earlier_runs)
    : factory_(factory), promote_(std::move(promote)), runs_(earlier_runs) {
  for (const Buffer& buffer : executable->buffers) {
    if (buffer.kind == Buffer::Kind::input) input_bytes_.push_back(buffer.bytes);
    if (buffer.kind == Buffer::Kind::output) output_bytes_.push_back(buffer.bytes);
  }
  slot_ = std::make_shared<Slot>(std::move(executable));
}

void GpuPlan::run(Workspace& workspace, std::span<const void* const> inputs,
                  std::span<void* const> outputs, std::vector<StepRecord>* records) const {
  auto& own = dynamic_cast<GpuWorkspace&>(workspace);
  const Gpu::Scope scope(own.gpu());
  if (are_aligned(inputs, outputs)) return run_aligned(own, inputs, outputs, records);

  std::vector<std::shared_ptr<std::byte>> copies;
  const auto stand_in = [&](int64_t bytes) { return copies.emplace_back(own.borrow(bytes)).get(); };
  std::vector<const void*> sources(inputs.begin(), inputs.end());
  std::vector<void*> destinations(outputs.begin(), outputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_aligned(inputs[i])) continue;
    std::byte* copy = stand_in(input_bytes_[i]);
    enqueue_copy(inputs[i], copy, input_bytes_[i], own.stream());
    sources[i] = copy;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_aligned(outputs[i])) destinations[i] = stand_in(output_bytes_[i]);
  }
  run_aligned(own, sources, destinations, records);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_aligned(outputs[i])) continue;
    enqueue_copy(destinations[i], outputs[i], output_bytes_[i], own.stream());
  }
}

void GpuPlan::run_aligned(GpuWorkspace& workspace, std::span<const void* const> inputs,
                          std::span<void* const> outputs, std::vector<StepRecord>* records) const {
  const std::shared_ptr<const Executable> executable = slot_->get();
  const Addresses addresses = workspace.place(*executable, inputs, outputs);
  const int64_t earlier = promote_ ? runs_++ : 0;
  if (records != nullptr || (promote_ && earlier < kRunsBeforeGraph)) {
    workspace.launch(*executable, addresses);
  } else {
    workspace.replay(executable, addresses);
  }
  if (earlier == kRunsBeforePromotion) promote_(slot_);
  workspace.check_failure(*executable);
  if (records == nullptr) return;

  const std::vector<double> seconds = time_steps(*executable, addresses, factory_, workspace);
  for (size_t i = 0; i < seconds.size(); ++i) {
    records->push_back(record_of(executable->steps[i], factory_, seconds[i]));
  }
}

}  // namespace tenon::cuda
