#include "plugin/launch.h"

#include <algorithm>
#include <memory>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace tenon::plugin {

/// Checks the shapes that one run gives to outputs against what the shape rule promised.
class Launch::Allocator {
 public:
  Allocator(const Launch& launch, const Call& call, TenonTensor* outputs)
      : signature_(launch.signature_), device_(launch.device_), call_(call), outputs_(outputs) {}

  void allocate(int32_t output, const int64_t* sizes, int32_t rank, const TenonTensor** result) {
    if (output < 0 || output >= std::ssize(signature_.results) || !is_pending(output)) {
      invalid("it allocated output {}, which a run does not size, or allocated it twice", output);
    }
    const Type& type = signature_.results[output];
    const Shape shape(sizes, sizes + std::max(rank, 0));
    TenonTensor& tensor = outputs_[output];
    if (!fits(shape, type, tensor)) {
      invalid("it gave output {} the shape {}, but promised {}, of at most {}", output, shape,
              type.shape, std::span(tensor.shape, tensor.rank));
    }
    const Layout layout = signature_.output_layouts[output];
    const Type stored = to_stored({type.dtype, to_dims(shape)}, layout);
    const TenonQuantization* quantization = tensor.quantization;
    tensor = describe(type.dtype, shape, layout, call_.allocate(output, to_shape(stored.shape)),
                      device_);
    tensor.quantization = quantization;
    allocated_.push_back(output);
    *result = &tensor;
  }

  void check_finished() const {
    for (int output = 0; output < std::ssize(signature_.results); ++output) {
      if (is_pending(output)) invalid("it did not allocate output {}", output);
    }
  }

 private:
  bool is_pending(int output) const {
    return !is_constant(signature_.results[output].shape) &&
           !std::ranges::contains(allocated_, output);
  }

  bool fits(const Shape& shape, const Type& type, const TenonTensor& most) {
    if (shape.size() != type.shape.size()) return false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0 || shape[axis] > most.shape[axis]) return false;
      if (const auto symbol = type.shape[axis].symbol()) sizes_.emplace(symbol->id, shape[axis]);
      if (type.shape[axis].substitute(sizes_) != shape[axis]) return false;
    }
    return true;
  }

  const Signature& signature_;
  Device device_;
  const Call& call_;
  TenonTensor* outputs_;
  Bindings sizes_;
  std::vector<int> allocated_;
};

Launch::Launch(const TenonKernel& kernel, std::shared_ptr<const void> instance,
               std::vector<Operand> operands, Signature signature, Device device)
    : kernel_(kernel),
      instance_(std::move(instance)),
      operands_(std::move(operands)),
      signature_(std::move(signature)),
      device_(device) {
  for (size_t index = 0; index < operands_.size(); ++index) {
    if (const std::optional<Type>& type = operands_[index].type) {
      add_tensor(*type, to_shape(type->shape), signature_.input_layouts[index]);
    }
  }
  Bindings most;
  for (size_t index = 0; index < signature_.symbols.size(); ++index) {
    most[signature_.symbols[index].id] = std::max<int64_t>(0, signature_.most[index].value());
  }
  for (size_t index = 0; index < signature_.results.size(); ++index) {
    const Type& type = signature_.results[index];
    Shape shape;
    for (const Dim& dim : type.shape) shape.push_back(dim.substitute(most).value());
    add_tensor(type, shape, signature_.output_layouts[index]);
  }
  for (const auto& [output, input] : in_place()) {
    if (output == 0) overwritable.push_back(input);
  }

  const size_t pointers = operands_.size() + signature_.results.size();
  workspace_offset_ =
      round_up(tensors_.size() * sizeof(TenonTensor) + pointers * sizeof(void*), kCacheLine);
  const std::shared_ptr<std::byte> scratch = allocate(workspace_offset_);
  const TenonTensors shapes = show(scratch.get());
  TenonConfiguration configuration{.struct_size = sizeof configuration, .units = 1};
  call(kernel_.configure, instance_.get(), &shapes, &configuration);
  prepared_ = own(configuration.prepared, kernel_.release);

  // Far beyond any machine, and low enough that sums over threads cannot overflow.
  constexpr int64_t kMost = int64_t{1} << 40;
  for (const int64_t count : {configuration.units, configuration.workspace_bytes}) {
    if (count < 0 || count > kMost) {
      invalid("it asked for {} units of work and {} bytes of workspace", configuration.units,
              configuration.workspace_bytes);
    }
  }
  units = configuration.units;
  workspace_bytes = configuration.workspace_bytes;
  scratch_bytes = workspace_offset_ + (device_ == Device() ? workspace_bytes : 0);
  capturable = kernel_.capturable != 0;
}

void Launch::add_tensor(const Type& type, const Shape& shape, Layout layout) {
  TenonTensor& tensor =
      tensors_.emplace_back(describe(type.dtype, shape, layout, nullptr, device_));
  if (type.quantization) {
    tensor.quantization = &quantizations_.emplace_back(describe(*type.quantization));
  }
}

std::optional<Shape> Launch::output_shape(size_t output) const {
  const Type& type = signature_.results[output];
  if (!is_constant(type.shape)) return std::nullopt;
  return to_shape(to_stored(type, signature_.output_layouts[output]).shape);
}

std::vector<std::pair<int, int>> Launch::in_place() const {
  const std::span<const Layout> layouts = signature_.input_layouts;
  std::vector<std::pair<int, int>> pairs;
  for (const auto& [output, input] : signature_.in_place) {
    const Type& result = signature_.results[output];
    const Type& operand = *operands_[input].type;
    if (result.dtype == operand.dtype && result.shape == operand.shape &&
        signature_.output_layouts[output] == layouts[input]) {
      pairs.emplace_back(output, input - std::ranges::count(layouts.first(input), Layout::absent));
    }
  }
  return pairs;
}

TenonTensors Launch::show(std::byte* scratch) const {
  auto* next = reinterpret_cast<TenonTensor*>(scratch);
  auto* pointers = reinterpret_cast<const TenonTensor**>(
      std::uninitialized_copy(tensors_.begin(), tensors_.end(), next));
  const auto inputs = static_cast<int32_t>(operands_.size());
  const auto outputs = static_cast<int32_t>(signature_.results.size());
  for (int32_t index = 0; index < inputs + outputs; ++index) {
    pointers[index] = index >= inputs || operands_[index].type ? next++ : nullptr;
  }
  return {sizeof(TenonTensors), inputs, outputs, pointers, pointers + inputs};
}

void Launch::run(const Call& given) const {
  const TenonTensors shown = show(given.scratch);
  auto* inputs = reinterpret_cast<TenonTensor*>(given.scratch);
  TenonTensor* outputs = inputs + given.inputs.size();
  for (size_t index = 0; index < given.inputs.size(); ++index)
    inputs[index].data = given.inputs[index];
  for (size_t index = 0; index < given.outputs.size(); ++index)
    outputs[index].data = given.outputs[index];

  Allocator allocator(*this, given, outputs);
  const TenonRun run{
      .struct_size = sizeof run,
      .tensors = &shown,
      .begin = given.begin,
      .end = given.end,
      .workspace = device_ == Device() ? given.scratch + workspace_offset_ : given.workspace,
      .stream = given.stream,
      .vector_bytes = given.vector_bytes,
      .host = &allocator,
      .allocate = kCallback<&Allocator::allocate>};
  call(kernel_.run, instance_.get(), prepared_.get(), &run);
  allocator.check_finished();
}

void Launch::run(std::span<void* const> inputs, std::span<void* const> outputs, int64_t begin,
                 int64_t end, std::byte* scratch) const {
  run({inputs, outputs, begin, end, scratch});
}

void Launch::enqueue(std::span<void* const> inputs, std::span<void* const> outputs, void* workspace,
                     void* stream) const {
  const std::shared_ptr<std::byte> scratch = allocate(scratch_bytes);
  run({.inputs = inputs,
       .outputs = outputs,
       .end = units,
       .scratch = scratch.get(),
       .workspace = workspace,
       .stream = stream});
}

}  // namespace tenon::plugin
