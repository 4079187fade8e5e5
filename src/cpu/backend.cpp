#include "cpu/backend.h"

#include <hwy/targets.h>

#include <algorithm>
#include <chrono>

#include "base/arena.h"
#include "base/cores.h"
#include "base/fail.h"
#include "base/float_mode.h"
#include "base/thread_pool.h"
#include "cpu/kernels/dot.h"
#include "cpu/plan/planner.h"
#include "cpu/roofline.h"

namespace tenon::cpu {
namespace {

struct CpuWorkspace final : Workspace {
  explicit CpuWorkspace(int threads) : team(threads) {}

  Team team;
  Arena arena;
  std::vector<std::byte*> addresses;
};

StepRecord record_of(const Step& step, int threads, double seconds) {
  auto bytes = static_cast<double>(step.weight_bytes);
  for (const auto* views : {&step.reads, &step.writes}) {
    for (const View& view : *views) {
      auto distinct = static_cast<double>(size_of(view.dtype));
      for (int axis = 0; axis < view.rank(); ++axis) {
        if (view.strides[axis] != 0) distinct *= static_cast<double>(view.shape[axis]);
      }
      bytes += distinct;
    }
  }
  const Roofline& core = Roofline::measured();
  const double floor =
      std::max(step.flops / core.flops_per_second, bytes / core.bytes_per_second) / threads;
  const Shape input = step.reads.empty() ? Shape() : step.reads[0].shape;
  const std::string detail =
      fmt::format("{} -> {}", fmt::join(input, "x"), fmt::join(step.writes[0].shape, "x"));
  return {step.kernel, step.origins, detail, step.flops, bytes, floor, seconds};
}

class CpuPlan final : public Plan {
 public:
  CpuPlan(Planner::Result planned, int threads)
      : buffers_(std::move(planned.buffers)), steps_(std::move(planned.steps)), threads_(threads) {
    // Whole pages, so that one thread's prefetcher does not pull lines from under another.
    constexpr int64_t kPage = 4096;
    arena_bytes_ = round_up(lay_out_arena(buffers_, steps_), kPage);
    for (const Step& step : steps_)
      scratch_bytes_ = std::max(scratch_bytes_, round_up(step.scratch_bytes, kPage));
  }

  void run(Workspace& workspace, std::span<const void* const> inputs,
           std::span<void* const> outputs, std::vector<StepRecord>* records) const override {
    auto& own = dynamic_cast<CpuWorkspace&>(workspace);
    const auto release = [](Team* team) { team->release(); };
    const std::unique_ptr<Team, decltype(release)> team(&own.team);
    std::byte* arena = own.arena.reserve(arena_bytes_ + threads_ * scratch_bytes_, own.team);
    own.addresses.clear();
    for (const Buffer& buffer : buffers_) {
      const void* address = nullptr;
      switch (buffer.kind) {
        case Buffer::Kind::temporary: address = arena + buffer.position; break;
        case Buffer::Kind::input: address = inputs[buffer.position]; break;
        case Buffer::Kind::output: address = outputs[buffer.position]; break;
        case Buffer::Kind::constant: address = buffer.constant.data(); break;
      }
      own.addresses.push_back(static_cast<std::byte*>(const_cast<void*>(address)));
    }

    const auto run_step = [&](const Step& step) {
      const auto task = [&step, addresses = own.addresses.data(), scratch = arena + arena_bytes_,
                         stride = scratch_bytes_](int64_t index, int member) {
        const KernelFloatMode mode;
        step.run(index, {addresses, scratch + member * stride});
      };
      with_context([&] { return describe(step.origins); },
                   [&] { team->for_each(step.tasks, task); });
    };
    if (!records) {
      std::ranges::for_each(steps_, run_step);
      return;
    }

    std::vector<std::chrono::steady_clock::time_point> times;
    times.reserve(steps_.size() + 1);
    times.push_back(std::chrono::steady_clock::now());
    for (const Step& step : steps_) {
      run_step(step);
      times.push_back(std::chrono::steady_clock::now());
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      const std::chrono::duration<double> seconds = times[i + 1] - times[i];
      records->push_back(record_of(steps_[i], threads_, seconds.count()));
    }
  }

 private:
  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  int threads_;
  int64_t arena_bytes_ = 0;
  int64_t scratch_bytes_ = 0;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, bool half) : machine_(Machine::detect(threads)) {
    machine_.allows_half = half;
  }

  std::shared_ptr<const Plan> plan(const Graph& graph, Occasion /*occasion*/) override {
    return std::make_shared<CpuPlan>(Planner::plan(graph, machine_, packs_), machine_.threads);
  }
  std::unique_ptr<Workspace> workspace() const override {
    return std::make_unique<CpuWorkspace>(machine_.threads);
  }
  int threads() const override { return machine_.threads; }
  std::string target() const override { return hwy::TargetName(dot_kernels().target); }
  std::vector<PackedWeights> packs() override { return packs_.all(); }
  void offer(PackedWeights pack, std::function<bool()> is_intact) override {
    packs_.offer(std::move(pack), std::move(is_intact));
  }

 private:
  Machine machine_;
  PackCache packs_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, bool half) {
  return std::make_unique<CpuBackend>(threads > 0 ? threads : usable_cores(), half);
}

}  // namespace tenon::cpu
