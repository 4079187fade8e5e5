#include "onnx/export/write_model.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>

#include "ops/element_types.h"

namespace tenon::exporter {
namespace {

using Attribute = onnx::AttributeProto;

/// What the main graph and its branches need to state the types of their tensors.
struct Declarations {
  const std::map<Name, Type>& types;
  Dims named;
};

void write_body(const ops::Body& body, const Declarations& declarations, onnx::GraphProto& proto);

/// Runtimes take sizes of one name to be equal, so of the free dimensions only `named` get theirs.
void write_info(const Name& name, const Type& type, const Dims& named,
                onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  auto& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(ops::code_of(type.dtype));
  auto& shape = *tensor.mutable_shape();
  for (const Dim& dim : type.shape) {
    auto& entry = *shape.add_dim();
    if (dim.is_constant()) {
      entry.set_dim_value(dim.value());
    } else if (std::ranges::contains(named, dim)) {
      entry.set_dim_param(dim.to_string());
    }
  }
}

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(ops::code_of(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  proto.set_raw_data(std::string_view(static_cast<const char*>(tensor.data()), tensor.bytes()));
}

/// Each call sets the value, and returns its kind.
struct AttributeWriter {
  Attribute& proto;
  const Declarations& declarations;

  Attribute::AttributeType operator()(const auto& /*other*/) const { return Attribute::UNDEFINED; }
  auto operator()(int64_t value) const {
    proto.set_i(value);
    return Attribute::INT;
  }
  auto operator()(float value) const {
    proto.set_f(value);
    return Attribute::FLOAT;
  }
  auto operator()(const std::string& value) const {
    proto.set_s(value);
    return Attribute::STRING;
  }
  auto operator()(const Integers& values) const {
    proto.mutable_ints()->Add(values.begin(), values.end());
    return Attribute::INTS;
  }
  auto operator()(const ops::Reals& values) const {
    proto.mutable_floats()->Add(values.begin(), values.end());
    return Attribute::FLOATS;
  }
  auto operator()(const Tensor& tensor) const {
    write_tensor(tensor, *proto.mutable_t());
    return Attribute::TENSOR;
  }
  auto operator()(const ops::Subgraph& branch) const {
    onnx::GraphProto& graph = *proto.mutable_g();
    graph.set_name(proto.name());
    write_body(*branch, declarations, graph);
    const auto write_port = [&](const Name& name, onnx::ValueInfoProto& port) {
      port.set_name(name);
      const auto found = declarations.types.find(name);
      if (found != declarations.types.end())
        write_info(name, found->second, declarations.named, port);
    };
    for (const Name& name : branch->inputs) write_port(name, *graph.add_input());
    for (const Name& name : branch->outputs) write_port(name, *graph.add_output());
    return Attribute::GRAPH;
  }
};

void write_body(const ops::Body& body, const Declarations& declarations, onnx::GraphProto& proto) {
  for (const auto& [name, tensor] : body.constants) {
    onnx::TensorProto& initializer = *proto.add_initializer();
    initializer.set_name(name);
    write_tensor(tensor, initializer);
  }
  for (const ops::Call& call : body.calls) {
    onnx::NodeProto& node = *proto.add_node();
    node.set_name(call.name);
    node.set_domain(call.op.domain);
    node.set_op_type(call.op.type);
    for (const Name& name : call.inputs) node.add_input(name);
    for (const Name& name : call.outputs) {
      node.add_output(name);
      if (const auto found = declarations.types.find(name); found != declarations.types.end()) {
        write_info(name, found->second, declarations.named, *proto.add_value_info());
      }
    }
    for (const auto& [name, value] : call.attributes.entries()) {
      Attribute& attribute = *node.add_attribute();
      attribute.set_name(name);
      attribute.set_type(std::visit(AttributeWriter{attribute, declarations}, value));
    }
  }
}

}  // namespace

std::vector<std::byte> write_model(const Graph& graph, const ops::Body& body,
                                   const Document& document, const Metadata& metadata) {
  onnx::ModelProto model;
  model.set_producer_name("tenon");
  // The oldest that goes with the opset.
  model.set_ir_version(document.opsets().at("") < 21 ? 9 : 10);
  for (const auto& [domain, version] : document.opsets()) {
    onnx::OperatorSetIdProto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }

  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name("main");
  Dims named;
  for (const auto& [name, value] : graph.inputs) {
    const Type& type = graph.type(value);
    named.insert(named.end(), type.shape.begin(), type.shape.end());
    write_info(name, type, named, *proto.add_input());
  }
  for (const auto& [name, value] : graph.outputs) {
    write_info(name, graph.type(value), named, *proto.add_output());
  }
  write_body(body, {document.declared, named}, proto);

  const size_t size = model.ByteSizeLong();
  if (size > std::numeric_limits<int>::max()) {
    unsupported("the model would have {} bytes, and an ONNX file holds less than 2 GiB", size);
  }
  std::vector<std::byte> bytes(size);
  if (!model.SerializeToArray(bytes.data(), static_cast<int>(size))) {
    throw Error("the model could not be serialised");
  }
  return bytes;
}

}  // namespace tenon::exporter
