#include "core/cuda.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "core/gpu_map.h"
#include "core/kernel.h"
#include "core/pointwise.h"

namespace tenon::hosts {
namespace {

using plugin::Layout;

class PointwiseTask final : public CudaTask {
 public:
  explicit PointwiseTask(gpu::Map map) : map_(std::move(map)) {}

  int64_t workspace_bytes() const override { return 0; }
  void load() override { map_.load(); }
  void enqueue(std::span<const void* const> inputs, std::span<void* const> outputs,
               void* /*workspace*/, void* stream) override {
    map_.enqueue(inputs, outputs[0], stream);
  }

 private:
  gpu::Map map_;
};

class PointwiseNode final : public CudaNode {
 public:
  explicit PointwiseNode(const Site& site)
      : operands_(site.description.inputs), expr_(to_expr(site)) {}

  std::unique_ptr<CudaTask> prepare(std::span<const Shape> shapes) const override {
    const Shape shape = to_shape(broadcast_shape(operands_.with_shapes(shapes)));
    std::vector<View> views;
    views.reserve(shapes.size());
    for (size_t index = 0; index < shapes.size(); ++index) {
      views.push_back({.dtype = operands_.list()[index].type->dtype,
                       .shape = shape,
                       .strides = strides_as(shapes[index], shape)});
    }
    return std::make_unique<PointwiseTask>(gpu::Map(expr_, std::move(views)));
  }
  State save() const override { return {}; }

 private:
  Operands operands_;
  expr::Expr expr_;
};

/// A plugin's own kernel. Tensors that it wants channels last lie in the workspace, after its part.
class KernelTask final : public CudaTask {
 public:
  KernelTask(std::shared_ptr<const plugin::Launch> launch, const Operands& operands)
      : launch_(std::move(launch)),
        scratch_(allocate(launch_->scratch_bytes)),
        workspace_bytes_(launch_->workspace_bytes) {
    const plugin::Signature& signature = launch_->signature();
    for (size_t index = 0; index < signature.input_layouts.size(); ++index) {
      if (signature.input_layouts[index] != Layout::channels_last) continue;
      const Type& type = *operands.list()[index].type;
      before_.push_back(reserve(index, type, plugin::stored_order));
    }
    for (size_t index = 0; index < signature.results.size(); ++index) {
      if (signature.output_layouts[index] != Layout::channels_last) continue;
      const Type stored = plugin::to_stored(signature.results[index], Layout::channels_last);
      if (!is_constant(stored.shape)) unsupported("an output that a run sizes must be row-major");
      after_.push_back(reserve(index, stored, plugin::operator_order));
    }
    outputs_ = operands.express(signature);
  }

  int64_t workspace_bytes() const override { return workspace_bytes_; }

  void load() override {
    for (Transpose& each : before_) each.map.load();
    for (Transpose& each : after_) each.map.load();
  }

  void enqueue(std::span<const void* const> inputs, std::span<void* const> outputs, void* workspace,
               void* stream) override {
    const auto place = [&](const Transpose& each) {
      return static_cast<std::byte*>(workspace) + each.offset;
    };
    std::vector<void*> sources(inputs.size());
    std::ranges::transform(inputs, sources.begin(),
                           [](const void* input) { return const_cast<void*>(input); });
    for (Transpose& each : before_) {
      sources[each.tensor] = place(each);
      each.map.enqueue(inputs.subspan(each.tensor, 1), place(each), stream);
    }

    const size_t count = outputs_.tensors.size();
    std::vector<void*> destinations(count);
    for (size_t index = 0; index < count; ++index) {
      if (launch_->output_shape(index)) destinations[index] = outputs[index];
    }
    for (const Transpose& each : after_) destinations[each.tensor] = place(each);
    std::vector<Shape> found(count);
    const auto allocate = [&](int output, const Shape& shape) {
      found[output] = shape;
      return outputs[output];
    };
    launch_->run({.inputs = sources,
                  .outputs = destinations,
                  .end = launch_->units,
                  .scratch = scratch_.get(),
                  .allocate = allocate,
                  .workspace = workspace,
                  .stream = stream});

    for (Transpose& each : after_) {
      const void* stored = place(each);
      each.map.enqueue({&stored, 1}, outputs[each.tensor], stream);
    }
    const std::vector<int32_t> sizes = found_sizes(outputs_, found);
    for (size_t index = 0; index < sizes.size(); ++index) {
      gpu::copy(&sizes[index], outputs[count + index], sizeof(int32_t), stream);
    }
  }

 private:
  struct Transpose {
    size_t tensor;
    /// In the workspace, of the side that is channels last.
    int64_t offset;
    gpu::Map map;
  };

  Transpose reserve(size_t tensor, const Type& source, std::vector<int> (*order)(Layout, int)) {
    const Shape shape = to_shape(source.shape);
    const int64_t offset = round_up(workspace_bytes_, kCacheLine);
    workspace_bytes_ = offset + element_count(shape) * static_cast<int64_t>(size_of(source.dtype));
    return {tensor, offset,
            gpu::Map::transpose(source.dtype, shape, order(Layout::channels_last, source.rank()))};
  }

  std::shared_ptr<const plugin::Launch> launch_;
  std::shared_ptr<std::byte> scratch_;
  int64_t workspace_bytes_;
  Outputs outputs_;
  std::vector<Transpose> before_;
  std::vector<Transpose> after_;
};

class KernelNode final : public CudaNode {
 public:
  explicit KernelNode(const Site& site) : kernel_(site) {}

  std::unique_ptr<CudaTask> prepare(std::span<const Shape> shapes) const override {
    return std::make_unique<KernelTask>(kernel_.configure(shapes),
                                        kernel_.operands().with_shapes(shapes));
  }
  State save() const override { return kernel_.save(); }

 private:
  Kernel kernel_;
};

class StagedTask final : public CudaTask {
 public:
  StagedTask(std::shared_ptr<const Task> task, Outputs outputs, std::vector<Input> inputs)
      : task_(std::move(task)), outputs_(std::move(outputs)), inputs_(std::move(inputs)) {}

  int64_t workspace_bytes() const override { return 0; }
  void load() override {}

  void enqueue(std::span<const void* const> inputs, std::span<void* const> outputs,
               void* /*workspace*/, void* stream) override {
    std::vector<Tensor> copies;
    for (const auto& [dtype, shape, weight] : inputs_) {
      const void* source = inputs[copies.size()];
      const Tensor& copy = copies.emplace_back(weight ? *weight : Tensor(dtype, shape));
      if (!weight) gpu::copy(source, copy.data(), copy.bytes(), stream);
    }
    gpu::wait_for(stream);
    const std::vector<Tensor> results = run_with_sizes(*task_, outputs_, copies);
    for (size_t index = 0; index < results.size(); ++index) {
      gpu::copy(results[index].data(), outputs[index], results[index].bytes(), stream);
    }
  }

 private:
  std::shared_ptr<const Task> task_;
  Outputs outputs_;
  std::vector<Input> inputs_;
};

class StagedNode final : public CudaNode {
 public:
  explicit StagedNode(const Site& site)
      : inputs_(site.description.inputs), outputs_(infer(site)), node_(make_node(site)) {}

  std::unique_ptr<CudaTask> prepare(std::span<const Shape> shapes) const override {
    std::shared_ptr<const Task> task = node_->prepare(shapes);
    std::vector<Input> inputs = inputs_;
    for (size_t index = 0; index < inputs.size(); ++index) inputs[index].shape = shapes[index];
    return std::make_unique<StagedTask>(std::move(task), outputs_, std::move(inputs));
  }
  State save() const override { return node_->save(); }

 private:
  std::vector<Input> inputs_;
  Outputs outputs_;
  std::unique_ptr<const Node> node_;
};

}  // namespace

std::unique_ptr<const CudaNode> make_cuda_node(const Site& site) {
  if (is_pointwise(site)) return std::make_unique<const PointwiseNode>(site);
  if (is_staged(site)) return std::make_unique<const StagedNode>(site);
  return std::make_unique<const KernelNode>(site);
}

}  // namespace tenon::hosts
