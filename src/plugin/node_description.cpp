#include "tenon/node_description.h"

#include "plugin/handles.h"
#include "plugin/tensors.h"
#include "tenon/op/node.h"

namespace tenon {
namespace {

using Attribute = NodeDescription::Attribute;

/// "TND" and the version of the layout.
constexpr uint32_t kMagic = 0x01444e54;

class Encoder {
 public:
  std::vector<std::byte> encode(const NodeDescription& node) && {
    put(kMagic);
    put(uint64_t{node.attributes.size()});
    for (const auto& [name, value] : node.attributes) {
      put(name);
      put(static_cast<int32_t>(value.index()));
      std::visit([&](const auto& held) { put(held); }, value);
    }
    put(uint64_t{node.inputs.size()});
    for (const auto& [dtype, shape, constant] : node.inputs) {
      put(static_cast<TenonDType>(dtype));
      put(shape);
      put(constant);
    }
    put(node.state);
    return std::move(bytes_);
  }

 private:
  void append(const void* data, size_t count) {
    const auto* first = static_cast<const std::byte*>(data);
    bytes_.insert(bytes_.end(), first, first + count);
  }

  template <class T>
  void put(const T& value) {
    const TenonWriter writer{sizeof writer, this, plugin::kCallback<&Encoder::append>};
    op::Writer(writer).write(value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(static_cast<uint8_t>(value.has_value()));
    if (value) put(*value);
  }
  void put(const std::string& text) { put(std::vector<char>(text.begin(), text.end())); }
  void put(const Tensor& tensor) {
    put(static_cast<TenonDType>(tensor.dtype()));
    put(tensor.shape());
    put(uint64_t{tensor.bytes()});
    append(tensor.data(), tensor.bytes());
  }

  std::vector<std::byte> bytes_;
};

template <class T>
T take(op::Reader& reader) {
  T value{};
  reader.read(value);
  return value;
}

std::string take_text(op::Reader& reader) {
  const auto letters = take<std::vector<char>>(reader);
  return {letters.begin(), letters.end()};
}

Tensor take_tensor(op::Reader& reader) {
  const DType dtype = plugin::to_dtype(take<TenonDType>(reader));
  const auto shape = take<Shape>(reader);
  const auto bytes = std::make_shared<std::vector<std::byte>>(take<std::vector<std::byte>>(reader));
  Tensor tensor(dtype, shape, bytes->data(), bytes);
  if (tensor.bytes() != bytes->size()) invalid("a tensor's elements do not fit its shape");
  return tensor;
}

/// An `Attribute` has its alternatives in the order of the C interface's kinds.
Attribute take_attribute(op::Reader& reader) {
  switch (const auto kind = take<int32_t>(reader)) {
    case TENON_ATTRIBUTE_INTEGER: return take<int64_t>(reader);
    case TENON_ATTRIBUTE_REAL: return take<float>(reader);
    case TENON_ATTRIBUTE_TEXT: return take_text(reader);
    case TENON_ATTRIBUTE_INTEGERS: return take<std::vector<int64_t>>(reader);
    case TENON_ATTRIBUTE_REALS: return take<std::vector<float>>(reader);
    case TENON_ATTRIBUTE_TENSOR: return take_tensor(reader);
    default: invalid("{} is not a kind of attribute", kind);
  }
}

NodeDescription::Input take_input(op::Reader& reader) {
  NodeDescription::Input input{plugin::to_dtype(take<TenonDType>(reader)), take<Shape>(reader)};
  if (take<uint8_t>(reader) == 0) return input;
  input.constant = take_tensor(reader);
  if (input.constant->dtype() != input.dtype || input.constant->shape() != input.shape) {
    invalid("a weight does not have the type of its input");
  }
  return input;
}

NodeDescription take_node(op::Reader reader) {
  if (take<uint32_t>(reader) != kMagic) invalid("it is not of this release's format");
  NodeDescription node;
  for (auto left = take<uint64_t>(reader); left > 0; --left) {
    std::string name = take_text(reader);
    node.attributes.emplace(std::move(name), take_attribute(reader));
  }
  for (auto left = take<uint64_t>(reader); left > 0; --left) {
    node.inputs.push_back(take_input(reader));
  }
  if (take<uint8_t>(reader) != 0) node.state = take<std::vector<std::byte>>(reader);
  return node;
}

}  // namespace

std::vector<std::byte> to_bytes(const NodeDescription& node) {
  return Encoder().encode(node);
}

NodeDescription read_node_description(std::span<const std::byte> bytes) {
  return with_context([] { return "the node's description is damaged"; },
                      [&] { return take_node(op::Reader(bytes)); });
}

}  // namespace tenon
