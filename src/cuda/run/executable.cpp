#include "cuda/run/executable.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "cuda/plan/storage.h"

namespace tenon::cuda {
namespace {

void check_grid(const Step& step, const Call& call) {
  constexpr std::array<int64_t, 3> kMostBlocks{(int64_t{1} << 31) - 1, 65535, 65535};
  if (!std::ranges::equal(call.grid, kMostBlocks, std::less_equal())) {
    unsupported("{}: its tensors are too large for the GPU, which cannot start {} blocks",
                describe(step), fmt::join(call.grid, " x "));
  }
}

std::vector<BufferId> constants_of(const Executable& executable) {
  std::vector<BufferId> ids;
  for (const Step& step : executable.steps) {
    for (const Call::Pointer& pointer : step.pointers()) {
      const BufferId id = pointer.view.buffer;
      if (executable.buffers[id].kind == Buffer::Kind::constant) ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace

bool Executable::is_compiled() const {
  return std::ranges::all_of(kernels,
                             [](const auto& kernel) { return !kernel || kernel->is_compiled(); });
}

Factory::Factory(const Gpu* gpu, Target target, Precision precision)
    : gpu(gpu), precision(precision), target(target), cache_(DiskCache::default_folder()) {}

Executable Factory::draft(const Graph& graph, bool exact, const Choices& choices,
                          std::span<const DType> port_types) {
  const Gpu::Scope scope(std::ranges::any_of(graph.nodes, is_any_of<prim::Custom>) ? gpu : nullptr);
  Executable draft{Planner::plan(graph, {target, precision, exact, &choices, port_types}, packs)};
  draft.order = order_steps(draft.steps, draft.buffers);
  for (const Step& step : draft.steps) {
    const auto* call = std::get_if<Call>(&step.work);
    if (call != nullptr) check_grid(step, *call);
    draft.kernels.push_back(call != nullptr ? kernel_for(*call, exact) : nullptr);
    draft.can_fail |= !step.failure.empty();
  }
  return draft;
}

std::shared_ptr<Kernel> Factory::kernel_for(const Call& call, bool exact) {
  if (exact) return kernels.find(call.text(), false);
  // The kernels for all shapes stay, so that a new shape neither prints nor compiles any.
  const std::string key = call.key();
  if (const std::shared_lock lock(mutex_); generic_.contains(key)) return generic_.at(key);
  std::shared_ptr<Kernel> kernel = kernels.find(call.text(), true);
  const std::scoped_lock lock(mutex_);
  generic_.emplace(key, kernel);
  return kernel;
}

void Factory::compile(std::span<const Executable* const> drafts, int threads,
                      const Progress& progress, bool in_bulk) {
  constexpr int kThreadsPerCompiler = 3;
  std::set<const Kernel*> seen;
  std::vector<std::pair<Kernel*, const Step*>> jobs;
  for (const Executable* draft : drafts) {
    for (size_t i = 0; i < draft->steps.size(); ++i) {
      Kernel* kernel = draft->kernels[i].get();
      if (kernel == nullptr || kernel->is_compiled() || !seen.insert(kernel).second) continue;
      jobs.emplace_back(kernel, &draft->steps[i]);
    }
  }
  if (jobs.empty()) return;
  nvrtc();  // If it is missing, that is no one node's error.
  has_compiled_ = true;

  std::atomic<int64_t> done = 0;
  std::atomic<bool> stopped = false;
  Team(threads).for_each(std::ssize(jobs), [&](int64_t job, int member) {
    if (stopped) return;
    const int copy = in_bulk ? member / kThreadsPerCompiler : 0;
    try {
      with_context([&] { return describe(*jobs[job].second); },
                   [&] { jobs[job].first->compile(target.architecture, cache_, copy); });
      ++done;
      if (progress && member == 0) progress(done, std::ssize(jobs));
    } catch (...) {
      stopped = true;
      throw;
    }
  });
}

std::shared_ptr<const Executable> Factory::load(Executable draft, int threads) {
  compile(std::array{&std::as_const(draft)}, threads);
  if (gpu != nullptr) {
    draft.constants = constants_.upload(*gpu, draft.buffers, constants_of(draft));
    draft.functions.resize(draft.steps.size());
    for (size_t i = 0; i < draft.steps.size(); ++i) {
      const auto* call = std::get_if<Call>(&draft.steps[i].work);
      if (call == nullptr) continue;
      draft.functions[i] = with_context(
          [&] { return describe(draft.steps[i]); },
          [&] { return draft.kernels[i]->load(*gpu, call->shared_bytes, call->cluster); });
    }
  }
  return std::make_shared<const Executable>(std::move(draft));
}

std::string describe(const Step& step) {
  return fmt::format("{}, kernel '{}'", tenon::describe(step.origins), step.kernel);
}

}  // namespace tenon::cuda
