#include "onnx/standard_functions.h"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include "onnx/reader.h"
#include "ops/element_types.h"

namespace tenon::importer {
namespace {

/// Null unless the operator is defined by a function.
const onnx::OpSchema* function_schema(const ops::Call& call, int64_t version) {
  if (call.op.domain != ops::kOnnx) return nullptr;
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(call.op.type, static_cast<int>(version), call.op.domain);
  if (schema == nullptr) return nullptr;
  return schema->HasFunction() || schema->HasContextDependentFunction() ? schema : nullptr;
}

/// The node, with those attributes that can decide a function's body.
onnx::NodeProto node_proto(const ops::Call& call) {
  onnx::NodeProto node;
  node.set_op_type(call.op.type);
  for (const std::string& input : call.inputs) node.add_input(input);
  for (const std::string& output : call.outputs) node.add_output(output);
  for (const auto& [name, attribute] : call.attributes.entries()) {
    const auto add = [&](const auto* value) {
      if (value != nullptr) *node.add_attribute() = onnx::MakeAttribute(name, *value);
    };
    add(std::get_if<int64_t>(&attribute));
    add(std::get_if<float>(&attribute));
    add(std::get_if<std::string>(&attribute));
    add(std::get_if<ops::Integers>(&attribute));
    add(std::get_if<ops::Reals>(&attribute));
  }
  return node;
}

onnx::TypeProto type_proto(const std::optional<Type>& type) {
  onnx::TypeProto proto;
  if (!type) return proto;
  proto.mutable_tensor_type()->set_elem_type(ops::code_of(type->dtype));
  auto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : type->shape) {
    auto& dim_proto = *shape.add_dim();
    if (dim.is_constant()) dim_proto.set_dim_value(dim.value());
  }
  return proto;
}

/// The schema's body for the newest opset that is not after `version`.
std::optional<onnx::FunctionProto> body_of(const onnx::OpSchema& schema, const ops::Call& call,
                                           int version, const std::vector<onnx::TypeProto>& types) {
  if (!schema.HasContextDependentFunction()) {
    const onnx::FunctionProto* fixed = schema.GetFunction(version);
    // Some bodies are written in an opset that is later than their operator.
    if (fixed == nullptr) fixed = schema.GetFunction();
    return fixed == nullptr ? std::nullopt : std::optional(*fixed);
  }
  const onnx::NodeProto node = node_proto(call);
  version = std::max(version, schema.context_dependent_function_opset_versions().front());
  onnx::FunctionProto built;
  try {
    const onnx::FunctionBodyBuildContextImpl context(node, types);
    if (schema.BuildContextDependentFunction(context, built, version)) return built;
    return std::nullopt;
  } catch (const std::exception& error) {
    invalid("{}", error.what());
  }
}

std::optional<ops::Function> expand(const ops::Call& call, int64_t version,
                                    std::span<const std::optional<Type>> inputs) {
  const onnx::OpSchema* schema = function_schema(call, version);
  if (schema == nullptr) return std::nullopt;
  if (std::ssize(inputs) < schema->min_input()) invalid("input {} is missing", inputs.size());
  for (const auto& [name, attribute] : call.attributes.entries()) {
    if (!schema->attributes().contains(name)) invalid("it has no attribute '{}'", name);
  }
  std::vector<onnx::TypeProto> types;
  std::ranges::transform(inputs, std::back_inserter(types), type_proto);
  const auto body = body_of(*schema, call, static_cast<int>(version), types);
  if (!body) return std::nullopt;

  ops::Function function = read_function(*body, nullptr);
  function.opsets.emplace(ops::kOnnx, version);
  // A body that was built for this node computes only the outputs that the node names. The
  // others are dropped by the caller, so any value will do for them.
  std::vector<std::string>& outputs = function.body.outputs;
  outputs.resize(std::min(outputs.size(), call.outputs.size()));
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (call.outputs[index].empty()) outputs[index] = outputs.front();
  }
  ops::Attributes::Entries defaults;
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.default_value.has_type()) {
      defaults[name] = read_attribute(attribute.default_value, nullptr);
    }
  }
  function.defaults = ops::Attributes(std::move(defaults));
  return function;
}

std::optional<ops::Function> preview(const ops::Call& call, int64_t version) {
  if (function_schema(call, version) == nullptr) return std::nullopt;
  // No stand-in types suit every operator. One that turns these down is judged when it is lowered.
  const std::vector<std::optional<Type>> stand_ins(call.inputs.size(),
                                                   Type{DType::f32, Dims(4, 1)});
  try {
    return expand(call, version, stand_ins).value_or(ops::Function{});
  } catch (const InvalidError&) {
    return ops::Function{};
  }
}

}  // namespace

ops::StandardFunctions standard_functions() {
  return {expand, preview};
}

std::map<ops::OperatorName, int64_t> operators_with_functions() {
  std::map<ops::OperatorName, int64_t> first;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
    const ops::OperatorName name{schema.domain(), schema.Name()};
    if (function_schema({.op = name}, schema.since_version()) == nullptr) continue;
    int64_t& since = first.try_emplace(name, schema.since_version()).first->second;
    since = std::min<int64_t>(since, schema.since_version());
  }
  return first;
}

}  // namespace tenon::importer
