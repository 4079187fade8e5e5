#include "plugin/instance.h"

#include <algorithm>

#include "base/memory.h"

namespace tenon::plugin {
namespace {

struct StateWriter {
  std::vector<std::byte> bytes;

  void write(const void* data, size_t count) {
    const auto* first = static_cast<const std::byte*>(data);
    bytes.insert(bytes.end(), first, first + count);
  }
};

bool is_sized_by_run(const Dim& dim, const std::vector<Symbol>& symbols) {
  return std::ranges::any_of(symbols, [&](const Symbol& symbol) { return dim == Dim(symbol); });
}

}  // namespace

Instance::Instance(op::Definition definition, prim::Custom::Attributes attributes,
                   std::vector<Operand> operands, std::optional<std::span<const std::byte>> state,
                   Device device)
    : definition_(std::move(definition)),
      attributes_(std::move(attributes)),
      table_(attributes_),
      operands_(std::move(operands)),
      device_(device) {
  NodeView node(table_, operands_, device_);
  signature_ = node.validate(*definition_);

  // An empty state is a state too, so its pointer is not null.
  const void* bytes = !state           ? nullptr
                      : state->empty() ? static_cast<const void*>("")
                                       : state->data();
  void* instance = nullptr;
  call(definition_->kernel->init, definition_->self, node.get(), bytes, state ? state->size() : 0,
       &instance);
  instance_ = own(instance, definition_->kernel->destroy);
}

std::shared_ptr<const Launch> Instance::launch(const prim::Custom& custom,
                                               std::span<const Type* const> inputs) const {
  std::vector<Operand> operands = operands_;
  auto next = inputs.begin();
  for (size_t index = 0; index < operands.size(); ++index) {
    std::optional<Type>& type = operands[index].type;
    if (type) type = from_stored(**next++, signature_.input_layouts[index]);
  }
  Signature signature = NodeView(table_, operands, device_).validate(*definition_);
  check_agrees(signature, custom);
  return std::make_shared<const Launch>(
      *definition_->kernel, std::shared_ptr<const void>(shared_from_this(), instance_.get()),
      std::move(operands), std::move(signature), device_);
}

std::shared_ptr<const CustomKernel::Configured> Instance::configure(
    const prim::Custom& custom, std::span<const Type* const> inputs) const {
  return launch(custom, inputs);
}

std::vector<Tensor> Instance::evaluate(const prim::Custom& custom,
                                       std::span<const Type* const> types,
                                       std::span<const Tensor> inputs, const Queue& queue) const {
  const std::shared_ptr<const Launch> configured = launch(custom, types);

  std::vector<Tensor> outputs(custom.results.size());
  const auto make_output = [&](int index, const Shape& shape) {
    outputs[index] = queue.allocate(custom.results[index].dtype, shape);
    return outputs[index].data();
  };
  std::vector<void*> sources(inputs.size());
  std::ranges::transform(inputs, sources.begin(), &Tensor::data);
  std::vector<void*> destinations(outputs.size());
  for (int index = 0; index < std::ssize(outputs); ++index) {
    if (const auto shape = configured->output_shape(index)) {
      destinations[index] = make_output(index, *shape);
    }
  }
  const std::shared_ptr<std::byte> scratch = allocate(configured->scratch_bytes);
  const Tensor workspace =
      device_ == Device() ? Tensor() : queue.allocate(DType::u8, {configured->workspace_bytes});
  configured->run({.inputs = sources,
                   .outputs = destinations,
                   .end = configured->units,
                   .scratch = scratch.get(),
                   .allocate = make_output,
                   .workspace = workspace.data(),
                   .stream = queue.stream});
  return outputs;
}

std::vector<std::byte> Instance::save() const {
  StateWriter state;
  const TenonWriter writer{sizeof writer, &state, kCallback<&StateWriter::write>};
  if (definition_->kernel->save != nullptr)
    call(definition_->kernel->save, instance_.get(), &writer);
  return std::move(state.bytes);
}

void check_agrees(const Signature& signature, const prim::Custom& custom) {
  if (signature.input_layouts != custom.input_layouts ||
      signature.output_layouts != custom.output_layouts ||
      signature.results.size() != custom.results.size()) {
    invalid("its shape rule now asks for other outputs or layouts than it did at first");
  }
  const auto agree = [&](const Dim& now, const Dim& before) {
    return !differ(now, before) &&
           is_sized_by_run(now, signature.symbols) == is_sized_by_run(before, custom.symbols);
  };
  for (size_t index = 0; index < custom.results.size(); ++index) {
    const Type now = to_stored(signature.results[index], custom.output_layouts[index]);
    const Type& before = custom.results[index];
    if (now.dtype != before.dtype || !std::ranges::equal(now.shape, before.shape, agree)) {
      invalid("its shape rule now gives {} for output {}, but at first gave {}",
              to_string(signature.results[index]), index,
              to_string(from_stored(before, custom.output_layouts[index])));
    }
  }
}

}  // namespace tenon::plugin
