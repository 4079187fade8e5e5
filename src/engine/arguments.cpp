#include "engine/arguments.h"

#include <algorithm>

#include "base/fail.h"

namespace tenon::engine {
namespace {

uintptr_t address_of(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data());
}

std::string type_text(DType dtype, const Shape& shape) {
  return to_string(Type{dtype, to_dims(shape)});
}

std::string device_text(Device device) {
  return device.kind == Device::Kind::cpu ? "the CPU" : fmt::format("cuda:{}", device.index);
}

/// Checks what holds for any tensor of the caller's. `role` is "input" or "output".
void check_tensors(std::string_view role, const std::vector<Port>& ports, const Tensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (!std::ranges::contains(ports, name, &Port::name)) {
      std::vector<std::string> names;
      names.reserve(ports.size());
      for (const Port& port : ports) names.push_back(fmt::format("'{}'", port.name));
      if (names.empty()) names.emplace_back("none");
      invalid("the model has no {} '{}'; it has {}", role, name, fmt::join(names, ", "));
    }
    if (tensor.size() == 0) continue;
    if (tensor.data() == nullptr) invalid("{} '{}' has a null pointer for its data", role, name);
    if (address_of(tensor) % size_of(tensor.dtype()) != 0) {
      invalid("{} '{}' must be aligned to {} bytes", role, name, size_of(tensor.dtype()));
    }
  }
}

/// The first input whose shape has `dim`.
const std::string& first_with(const Graph& graph, const Dim& dim) {
  return std::ranges::find_if(graph.inputs,
                              [&](const Port& port) {
                                const Dims& shape = graph.type(port.value).shape;
                                return std::ranges::contains(shape, dim);
                              })
      ->name;
}

void check_input(const Graph& graph, const Port& port, const Tensor& tensor, Bindings& bindings) {
  const Type& type = graph.type(port.value);
  const auto refuse = [&](std::string_view reason) {
    invalid("input '{}' must be {}, but is {}: {}", port.name, to_string(type),
            type_text(tensor.dtype(), tensor.shape()), reason);
  };
  if (tensor.dtype() != type.dtype) refuse(fmt::format("convert it to {}", name_of(type.dtype)));
  if (tensor.rank() != type.rank()) {
    refuse(fmt::format("its rank is {}, not {}", tensor.rank(), type.rank()));
  }
  for (int axis = 0; axis < type.rank(); ++axis) {
    const Dim& dim = type.shape[axis];
    const int64_t size = tensor.shape()[axis];
    if (const std::optional<Symbol> symbol = dim.symbol()) {
      const int64_t bound = bindings.try_emplace(symbol->id, size).first->second;
      if (size == bound) continue;
      refuse(fmt::format("{} is already {} from input '{}'", dim, bound, first_with(graph, dim)));
    } else if (size != dim.value()) {
      refuse(fmt::format("axis {} has size {}, not {}", axis, size, dim));
    }
  }
}

}  // namespace

Bindings check_inputs(const Graph& graph, const Tensors& inputs) {
  check_tensors("input", graph.inputs, inputs);
  Bindings bindings;
  for (const Port& port : graph.inputs) {
    const auto found = inputs.find(port.name);
    if (found == inputs.end()) {
      invalid("input '{}' is missing; it must be {}", port.name, to_string(graph.type(port.value)));
    }
    check_input(graph, port, found->second, bindings);
  }
  return bindings;
}

void check_buffers(const Graph& graph, const Tensors& out) {
  check_tensors("output", graph.outputs, out);
  for (auto a = out.begin(); a != out.end(); ++a) {
    for (auto b = std::next(a); b != out.end(); ++b) {
      if (overlap(a->second, b->second)) {
        invalid("the buffers for outputs '{}' and '{}' overlap; give each its own memory", a->first,
                b->first);
      }
    }
  }
}

bool check_devices(std::string_view role, const Tensors& tensors, Device device) {
  bool any_on_gpu = false;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.device() == Device()) continue;
    if (tensor.device() != device) {
      invalid("{} '{}' is on {}, but the engine runs on {}; move it, or load the engine there",
              role, name, device_text(tensor.device()), device_text(device));
    }
    any_on_gpu = true;
  }
  return any_on_gpu;
}

void check_fit(std::string_view name, const Tensor& buffer, DType dtype, const Shape& shape) {
  if (buffer.dtype() != dtype || buffer.shape() != shape) {
    invalid("the buffer for output '{}' must be {}, but is {}", name, type_text(dtype, shape),
            type_text(buffer.dtype(), buffer.shape()));
  }
}

bool overlap(const Tensor& a, const Tensor& b) {
  return std::max(address_of(a), address_of(b)) <
         std::min(address_of(a) + a.bytes(), address_of(b) + b.bytes());
}

}  // namespace tenon::engine
