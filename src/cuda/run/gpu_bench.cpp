#include "cuda/run/gpu_bench.h"

#include "cuda/run/timing.h"

namespace tenon::cuda {

GpuBench::GpuBench(Factory& factory, const Graph& graph, int threads)
    : factory_(factory), graph_(graph), threads_(threads), workspace_(*factory.gpu, 1) {
  workspace_.begin(std::nullopt);
  const auto zeros_for = [&](const Port& port) {
    const Type& type = graph.type(port.value);
    const Tensor& zeros =
        tensors_.emplace_back(workspace_.allocate(type.dtype, to_shape(type.shape)));
    if (zeros.size() != 0) {
      check(
          driver().cuMemsetD8Async(address_of(zeros.data()), 0, zeros.bytes(), workspace_.stream()),
          "clear a tensor");
    }
    return zeros.data();
  };
  for (const Port& port : graph.inputs) inputs_.push_back(zeros_for(port));
  for (const Port& port : graph.outputs) outputs_.push_back(zeros_for(port));
}

Executable GpuBench::draft(const Choices& choices) {
  return factory_.draft(graph_, true, choices);
}

void GpuBench::compile(std::span<const Executable* const> drafts,
                       const Factory::Progress& progress) {
  factory_.compile(drafts, threads_, progress, true);
}

std::vector<double> GpuBench::time(const Executable& draft) {
  last_ = factory_.load(draft, threads_);
  return time_steps(*last_, workspace_.place(*last_, inputs_, outputs_), factory_, workspace_);
}

}  // namespace tenon::cuda
