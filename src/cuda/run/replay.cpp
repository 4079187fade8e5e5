#include "cuda/run/replay.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"

namespace tenon::cuda {
namespace {

bool is_port(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::input || buffer.kind == Buffer::Kind::output;
}

/// What is captured cannot be patched, so it must not touch the caller's tensors.
bool fits_in_graph(const Step& step, std::span<const Buffer> buffers) {
  const auto* foreign = std::get_if<Foreign>(&step.work);
  if (foreign == nullptr) return true;
  return foreign->capturable &&
         std::ranges::none_of(foreign->pointers, [&](const Call::Pointer& pointer) {
           return is_port(buffers[pointer.view.buffer]);
         });
}

Owned<api::Graph> capture(const Gpu& gpu, Launcher& launcher, int step) {
  const Owned<api::Stream> stream = make_stream(gpu);
  check(driver().cuStreamBeginCapture_v2(stream.get(), api::kRelaxedCapture), "start a capture");
  std::exception_ptr error;
  try {
    launcher.launch(step, stream.get());
  } catch (...) {
    error = std::current_exception();
  }
  api::Graph graph = nullptr;
  const api::Result result = driver().cuStreamEndCapture(stream.get(), &graph);
  Owned<api::Graph> owned(graph, {&gpu});
  if (error) std::rethrow_exception(error);
  check(result, "capture a plugin that says it can be captured");
  return owned;
}

}  // namespace

Replay::Replay(const Gpu& gpu, const Executable& executable, const Addresses& addresses,
               bool in_line)
    : executable_(executable),
      in_line_(in_line),
      arena_(addresses.arena),
      failure_(addresses.failure) {
  Launcher launcher(executable, addresses);
  int64_t begin = 0;
  for (int64_t step = 0; step < std::ssize(executable.steps); ++step) {
    if (fits_in_graph(executable.steps[step], executable.buffers)) continue;
    add_graph(gpu, {std::exchange(begin, step + 1), step}, launcher, addresses);
    parts_.push_back({{step, step + 1}});
  }
  add_graph(gpu, {begin, std::ssize(executable.steps)}, launcher, addresses);
}

void Replay::add_graph(const Gpu& gpu, Interval steps, Launcher& launcher,
                       const Addresses& addresses) {
  if (steps.empty()) return;
  api::Graph graph = nullptr;
  check(driver().cuGraphCreate(&graph, 0), "create a graph");
  Part& part = parts_.emplace_back(steps, Owned<api::Graph>(graph, {&gpu}));

  std::vector<api::GraphNode> nodes(steps.end);
  for (int step = steps.begin; step < steps.end; ++step) {
    api::Result result = api::kSuccess;
    if (executable_.kernels[step] != nullptr) {
      const api::KernelNode kernel = launcher.node(step);
      result = driver().cuGraphAddKernelNode_v2(&nodes[step], graph, nullptr, 0, &kernel);
    } else {
      result = driver().cuGraphAddChildGraphNode(&nodes[step], graph, nullptr, 0,
                                                 capture(gpu, launcher, step).get());
    }
    with_context([&] { return describe(executable_.steps[step]); },
                 [&] { check(result, "add it to a graph"); });
  }
  connect(graph, steps, nodes, gpu.target().has_clusters());

  api::GraphExec instance = nullptr;
  check(driver().cuGraphInstantiateWithFlags(&instance, graph, 0), "instantiate a graph");
  part.instance = {instance, {&gpu}};

  for (int step = steps.begin; step < steps.end; ++step) {
    for (const Call::Pointer& pointer : executable_.steps[step].pointers()) {
      const Buffer& buffer = executable_.buffers[pointer.view.buffer];
      if (!is_port(buffer)) continue;
      patches_.push_back({step, instance, nodes[step], &buffer, addresses.of(buffer)});
    }
  }
}

// A programmatic edge keeps the order transitive: a kernel that starts early waits for its parents
// to end, and they cannot end before they have waited for theirs.
void Replay::connect(api::Graph graph, Interval steps, std::span<const api::GraphNode> nodes,
                     bool overlap) const {
  for (int step = steps.begin; step < steps.end; ++step) {
    const std::vector<int> parents =
        in_line_ ? std::vector{step - 1} : executable_.order.parents[step];
    const bool early = overlap && executable_.kernels[step] != nullptr;
    for (const int parent : parents) {
      if (parent < steps.begin) continue;
      const api::Edge edge =
          early && executable_.kernels[parent] != nullptr ? api::kProgrammaticEdge : api::Edge();
      check(driver().cuGraphAddDependencies_v2(graph, &nodes[parent], &nodes[step], &edge, 1),
            "connect a graph");
    }
  }
}

void Replay::launch(const Addresses& addresses, api::Stream stream) {
  Launcher launcher(executable_, addresses);
  int patched = -1;
  for (Patch& patch : patches_) {
    const void* address = addresses.of(*patch.port);
    if (address == patch.address) continue;
    if (std::exchange(patched, patch.step) != patch.step) {
      const api::KernelNode kernel = launcher.node(patch.step);
      check(driver().cuGraphExecKernelNodeSetParams_v2(patch.instance, patch.node, &kernel),
            "point a graph at new tensors");
    }
    patch.address = address;
  }

  for (const Part& part : parts_) {
    if (part.instance) {
      check(driver().cuGraphLaunch(part.instance.get(), stream), "launch a graph");
    } else {
      launcher.launch(part.steps.begin, stream);
    }
  }
}

}  // namespace tenon::cuda
