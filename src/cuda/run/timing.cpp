#include "cuda/run/timing.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"

namespace tenon::cuda {
namespace {

// Some GPUs' clocks tick only each microsecond, which is as long as a step. A mean sees through
// that.
constexpr double kMeasuringSeconds = 0.01;
constexpr int64_t kFewestReplays = 3;
constexpr int64_t kMostReplays = 32;

/// A copy in which a kernel stamps the start of each foreign step, and the end. `stamps` gets the
/// positions of the stamps that bound the steps.
Executable with_marks(const Executable& executable, Factory& factory, std::vector<int>& stamps) {
  Call call({}, "mark.cuh", "mark");
  call.threads = 1;
  const std::shared_ptr<Kernel> kernel = factory.kernels.find(call.text(), true);
  const Step mark{"mark", call};

  Executable marked{{executable.buffers}};
  for (size_t i = 0; i <= executable.steps.size(); ++i) {
    stamps.push_back(std::ssize(marked.steps));
    const bool is_end = i == executable.steps.size();
    if (is_end || executable.kernels[i] == nullptr) {
      marked.steps.push_back(mark);
      marked.kernels.push_back(kernel);
    }
    if (is_end) break;
    marked.steps.push_back(executable.steps[i]);
    marked.kernels.push_back(executable.kernels[i]);
  }
  return marked;
}

/// Without the slowest quarter, which is where other work on the GPU shows.
double trimmed_mean(std::vector<double> samples) {
  std::ranges::sort(samples);
  samples.resize(samples.size() - divide_up(samples.size() - 1, 4));
  return std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
}

double distinct_bytes(const View& view) {
  auto bytes = static_cast<double>(size_of(view.dtype));
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] != 0) bytes *= static_cast<double>(view.shape[axis]);
  }
  return bytes;
}

/// The tensor cores take twice as long over tf32, and the plain units about twelve times as long.
/// Over bytes they take half as long.
double flops_per_second(const Factory& factory, const View* input) {
  const double half = factory.target.flops_per_second;
  if (input != nullptr && size_of(input->dtype) == 1) return 2 * half;
  if (factory.precision == Precision::half) return half;
  return factory.precision == Precision::tf32 ? half / 2 : half / 12;
}

}  // namespace

std::vector<double> time_steps(const Executable& executable, const Addresses& addresses,
                               Factory& factory, GpuWorkspace& workspace) {
  std::vector<int> bounds;
  const auto marked = factory.load(with_marks(executable, factory, bounds), 1);
  const size_t count = marked->steps.size();
  const size_t bytes = count * sizeof(uint64_t);
  // The stamps of the run in progress, and then those of each that has ended.
  const std::shared_ptr<std::byte> memory = workspace.borrow((1 + kMostReplays) * bytes);
  Addresses stamped = addresses;
  stamped.stamps = reinterpret_cast<uint64_t*>(memory.get());
  Replay replay(workspace.gpu(), *marked, stamped, true);

  std::vector<uint64_t> stamps;
  const auto run = [&](int64_t replays) {
    for (int64_t i = 1; i <= replays; ++i) {
      replay.launch(stamped, workspace.stream());
      enqueue_copy(memory.get(), memory.get() + i * bytes, bytes, workspace.stream());
    }
    stamps.resize(replays * count);
    enqueue_copy(memory.get() + bytes, stamps.data(), replays * bytes, workspace.stream());
    synchronize(workspace.stream());
  };
  const auto seconds_between = [&](size_t first, size_t last) {
    return 1e-9 * static_cast<double>(static_cast<int64_t>(stamps[last] - stamps[first]));
  };
  run(1);
  const double fitting = kMeasuringSeconds / std::max(seconds_between(0, count - 1), 1e-6);
  run(std::clamp(static_cast<int64_t>(fitting), kFewestReplays, kMostReplays));

  std::vector<double> seconds;
  for (size_t step = 0; step < executable.steps.size(); ++step) {
    std::vector<double> samples;
    for (size_t start = 0; start < stamps.size(); start += count) {
      samples.push_back(seconds_between(start + bounds[step], start + bounds[step + 1]));
    }
    seconds.push_back(trimmed_mean(std::move(samples)));
  }
  return seconds;
}

StepRecord record_of(const Step& step, const Factory& factory, double seconds) {
  StepRecord record{
      .kernel = step.kernel, .origins = step.origins, .flops = step.flops, .seconds = seconds};
  const View* input = nullptr;
  const View* output = nullptr;
  for (const auto& [view, written] : step.pointers()) {
    record.bytes += distinct_bytes(view);
    if (const View*& first = written ? output : input; first == nullptr) first = &view;
  }
  const auto shape_of = [](const View* view) {
    return view != nullptr ? fmt::to_string(fmt::join(view->shape, "x")) : "";
  };
  record.detail = fmt::format("{} -> {}", shape_of(input), shape_of(output));
  record.floor_seconds = std::max(step.flops / flops_per_second(factory, input),
                                  record.bytes / factory.target.bytes_per_second);
  return record;
}

}  // namespace tenon::cuda
