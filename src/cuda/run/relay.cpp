#include "cuda/run/relay.h"

#include <algorithm>

#include "base/fail.h"
#include "cuda/run/assembly_line.h"
#include "cuda/run/gpu_plan.h"

namespace tenon::cuda {
namespace {

// With this many, a part of a small model hardly waits for a thread.
constexpr int kMostThreads = 12;
// Kernels index no more, and a plan of the whole graph says so.
constexpr int64_t kMostElements = std::numeric_limits<int>::max();

/// Nothing if the tensor would be empty or impossible.
std::optional<int64_t> bytes_of(const Division::Handover& handover, const Bindings& bindings) {
  int64_t elements = 1;
  for (const Dim& dim : handover.shape) {
    int64_t size = 0;
    try {
      size = dim.substitute(bindings).value();
    } catch (const Error&) {
      return std::nullopt;  // Such as a division by zero, whose node the shape rules will name.
    }
    if (size <= 0 || size > kMostElements / elements) return std::nullopt;
    elements *= size;
  }
  return elements * static_cast<int64_t>(size_of(handover.dtype));
}

/// The symbolic shapes rest on what the shape rules had to assume.
void check_outputs(const Division& division, int part, const Graph& fixed,
                   const Bindings& bindings) {
  const auto ports = std::span(division.parts[part].ports).last(fixed.outputs.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    Dims expected = division.handovers[ports[i]].shape;
    for (Dim& dim : expected) dim = dim.substitute(bindings);
    if (const Dims& shape = fixed.type(fixed.outputs[i].value).shape; shape != expected) {
      invalid("these inputs give a tensor of shape {} where the model needs {}", shape, expected);
    }
  }
}

}  // namespace

Relay::Relay(Factory& factory, Division division, int threads)
    : factory_(factory),
      division_(std::move(division)),
      threads_(threads),
      first_(division_.parts.size()),
      has_first_(division_.parts.size()) {}

Executable Relay::draft(int part, const Bindings& bindings) const {
  const Graph fixed = with_sizes(division_.parts[part].graph, bindings);
  check_outputs(division_, part, fixed, bindings);
  return factory_.draft(fixed, false, {}, division_.parts[part].port_types);
}

std::shared_ptr<const Executable> Relay::load(int part, const Bindings& bindings) const {
  auto executable = factory_.load(draft(part, bindings), threads_);
  std::call_once(has_first_[part], [&] { first_[part] = executable; });
  return executable;
}

void Relay::compile(const Bindings& bindings) const {
  std::vector<Executable> drafts(division_.parts.size());
  std::vector<const Executable*> all;
  for (int part = 0; part < std::ssize(drafts); ++part) {
    drafts[part] = draft(part, bindings);
    all.push_back(&drafts[part]);
  }
  factory_.compile(all, threads_);
  for (int part = 0; part < std::ssize(drafts); ++part) load(part, bindings);
}

std::optional<Relay::Layout> Relay::lay_out(const Bindings& bindings) const {
  const std::vector<Division::Handover>& handovers = division_.handovers;
  Layout layout{bindings};
  layout.buffers.reserve(handovers.size());
  std::vector<BufferId> temporaries;
  for (BufferId id = 0; id < std::ssize(handovers); ++id) {
    const std::optional<int64_t> bytes = bytes_of(handovers[id], bindings);
    if (!bytes) return std::nullopt;
    layout.buffers.emplace_back(handovers[id].buffer).bytes = *bytes;
    if (handovers[id].buffer.kind == Buffer::Kind::temporary) temporaries.push_back(id);
  }
  layout.bytes = place_in_arena(layout.buffers, std::move(temporaries), kArenaAlignment,
                                [&](BufferId a, BufferId b) {
                                  return handovers[a].life.begin < handovers[b].life.end &&
                                         handovers[b].life.begin < handovers[a].life.end;
                                });
  return layout;
}

Relay::Copies Relay::run(GpuWorkspace& workspace, const Layout& layout,
                         std::span<const void* const> inputs,
                         std::span<void* const> outputs) const {
  // Not in the arena, which a later part may outgrow.
  const std::shared_ptr<std::byte> between = workspace.borrow(layout.bytes);
  const Addresses whole{between.get(), inputs, outputs};
  std::vector<void*> ports;
  Copies own_constants;
  bool follows_kernel = false;
  const auto launch = [&](int index, const Executable& executable) {
    const Division::Part& part = division_.parts[index];
    ports.clear();
    for (const BufferId id : part.ports) ports.push_back(whole.of(layout.buffers[id]));
    const Addresses addresses =
        workspace.place(executable, {ports.data(), part.graph.inputs.size()},
                        std::span(ports).last(part.graph.outputs.size()));
    workspace.launch(executable, addresses, follows_kernel);
    workspace.check_failure(executable);
    follows_kernel |= !executable.steps.empty();
    const Copies& usual = first_[index]->constants;
    for (size_t id = 0; id < executable.constants.size(); ++id) {
      const auto& copy = executable.constants[id];
      if (copy && (id >= usual.size() || copy != usual[id])) own_constants.push_back(copy);
    }
  };
  make_and_use(
      static_cast<int>(division_.parts.size()), std::min(threads_, kMostThreads),
      [&](int part) { return load(part, layout.bindings); }, launch,
      [&] { workspace.send_uploads(); });
  return own_constants;
}

void RelayPlan::run(Workspace& workspace, std::span<const void* const> inputs,
                    std::span<void* const> outputs, std::vector<StepRecord>* records) const {
  std::unique_lock lock(mutex_);
  if (!whole_ && runs_ < kRunsBeforeGraph && records == nullptr && are_aligned(inputs, outputs)) {
    ++runs_;
    lock.unlock();
    auto& own = dynamic_cast<GpuWorkspace&>(workspace);
    const Gpu::Scope scope(own.gpu());
    const Relay::Copies constants = relay_->run(own, layout_, inputs, outputs);
    lock.lock();
    constants_.insert(constants_.end(), constants.begin(), constants.end());
    return;
  }
  if (!whole_) whole_ = make_whole_(runs_);
  constants_.clear();
  lock.unlock();
  whole_->run(workspace, inputs, outputs, records);
}

}  // namespace tenon::cuda
