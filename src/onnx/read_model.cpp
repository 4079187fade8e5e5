#include <onnx/defs/schema.h>

#include <set>

#include "graph/graph.h"
#include "onnx/reader.h"
#include "ops/element_types.h"

namespace tenon::importer {
namespace {

// Before opset 7, broadcasting had other rules. The newest is the last whose changes the lowerings
// follow, so it does not rise by itself with libonnx.
constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 29;

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

std::string read_domain(std::string_view domain) {
  return std::string(domain == "ai.onnx" ? ops::kOnnx : domain);
}

ops::Opsets read_opsets(const Repeated<onnx::OperatorSetIdProto>& protos) {
  ops::Opsets opsets;
  for (const auto& proto : protos) opsets[read_domain(proto.domain())] = proto.version();
  return opsets;
}

void check_opsets(const ops::Opsets& opsets) {
  const auto found = opsets.find(ops::kOnnx);
  if (found == opsets.end() || (found->second >= kOldestOpset && found->second <= kNewestOpset)) {
    return;
  }
  unsupported(
      "the model's opset {} is too {}: Tenon reads opsets {} to {}. Export it again with one of "
      "those, or use onnx.version_converter.",
      found->second, found->second < kOldestOpset ? "old" : "new", kOldestOpset, kNewestOpset);
}

/// Whether an operator of this old opset means the same in the oldest that Tenon reads.
bool is_unchanged_since(const onnx::NodeProto& node, int version) {
  const auto schema = [&](int at) { return onnx::OpSchemaRegistry::Schema(node.op_type(), at); };
  const auto has_graph = [](const onnx::AttributeProto& attribute) { return attribute.has_g(); };
  return schema(version) == schema(kOldestOpset) &&
         std::ranges::none_of(node.attribute(), has_graph);
}

ops::Attributes read_attributes(const Repeated<onnx::AttributeProto>& protos, Storage* storage) {
  ops::Attributes::Entries entries;
  for (const auto& proto : protos) {
    entries[proto.name()] =
        with_context([&] { return fmt::format("attribute '{}'", proto.name()); },
                     [&] { return read_attribute(proto, storage); });
  }
  return ops::Attributes(std::move(entries));
}

std::vector<ops::Call> read_calls(const Repeated<onnx::NodeProto>& protos, Storage* storage) {
  std::vector<ops::Call> calls;
  calls.reserve(protos.size());
  for (const auto& proto : protos) {
    ops::Call& call = calls.emplace_back(ops::Call{
        .name = proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name(),
        .op = {read_domain(proto.domain()), proto.op_type()},
        .overload = proto.overload(),
        .inputs = {proto.input().begin(), proto.input().end()},
        .outputs = {proto.output().begin(), proto.output().end()},
    });
    call.attributes = with_context([&] { return describe({{call.name, call.op.type}}); },
                                   [&] { return read_attributes(proto.attribute(), storage); });
  }
  return calls;
}

/// Older exporters list the initializers as inputs too. They are constants all the same.
std::vector<const onnx::ValueInfoProto*> true_inputs(const onnx::GraphProto& proto) {
  std::set<std::string_view> initializers;
  for (const auto& tensor : proto.initializer()) initializers.insert(tensor.name());
  std::vector<const onnx::ValueInfoProto*> inputs;
  for (const auto& input : proto.input()) {
    if (!initializers.contains(input.name())) inputs.push_back(&input);
  }
  return inputs;
}

ops::Body read_body(const onnx::GraphProto& proto, Storage* storage) {
  if (proto.sparse_initializer_size() > 0) {
    unsupported("the initializer '{}' is sparse, and Tenon reads only dense ones",
                proto.sparse_initializer(0).values().name());
  }
  ops::Body body;
  for (const auto* input : true_inputs(proto)) body.inputs.push_back(input->name());
  for (const auto& tensor : proto.initializer()) {
    with_context([&] { return fmt::format("initializer '{}'", tensor.name()); },
                 [&] { body.constants.emplace_back(tensor.name(), read_tensor(tensor, storage)); });
  }
  body.calls = read_calls(proto.node(), storage);
  for (const auto& output : proto.output()) body.outputs.push_back(output.name());
  ops::sort_calls(body);
  return body;
}

/// Each free dimension gets a symbol of its own, even where names are equal. Exporters reuse a name
/// ("?", "None", "batch") for sizes that differ, and other runtimes run such models. Sizes that do
/// have to agree are still checked, by the nodes in which they meet.
Type read_input_type(const onnx::ValueInfoProto& input) {
  if (!input.has_type()) invalid("it has no type");
  if (!input.type().has_tensor_type()) unsupported("Tenon takes only dense tensors as inputs");
  const auto& tensor = input.type().tensor_type();
  Type type{ops::dtype_from_code(tensor.elem_type())};
  if (!tensor.has_shape()) {
    unsupported("its rank is not declared. Give it a shape, whose dimensions may all be free.");
  }
  for (const auto& dim : tensor.shape().dim()) {
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      type.shape.emplace_back(dim.dim_value());
      continue;
    }
    const std::string& name = dim.dim_param();
    const bool named = !name.empty() && name != "?" && name != "-1";
    type.shape.emplace_back(
        Symbol::fresh(named ? name : fmt::format("{}_dim{}", input.name(), type.shape.size())));
  }
  return type;
}

}  // namespace

ops::Attribute read_attribute(const onnx::AttributeProto& proto, Storage* storage) {
  using Proto = onnx::AttributeProto;
  if (!proto.ref_attr_name().empty()) return ops::Reference{proto.ref_attr_name()};
  switch (proto.type()) {
    case Proto::INT: return proto.i();
    case Proto::FLOAT: return proto.f();
    case Proto::STRING: return proto.s();
    case Proto::INTS: return ops::Integers(proto.ints().begin(), proto.ints().end());
    case Proto::FLOATS: return ops::Reals(proto.floats().begin(), proto.floats().end());
    case Proto::STRINGS: return ops::Texts(proto.strings().begin(), proto.strings().end());
    case Proto::TENSOR: return read_tensor(proto.t(), storage);
    case Proto::GRAPH: return std::make_shared<const ops::Body>(read_body(proto.g(), storage));
    default: return ops::Opaque{};
  }
}

ops::Function read_function(const onnx::FunctionProto& proto, Storage* storage) {
  ops::Function function{
      .body = {.inputs = {proto.input().begin(), proto.input().end()},
               .calls = read_calls(proto.node(), storage),
               .outputs = {proto.output().begin(), proto.output().end()}},
      .opsets = read_opsets(proto.opset_import()),
      .defaults = read_attributes(proto.attribute_proto(), storage),
  };
  ops::sort_calls(function.body);
  return function;
}

ops::Model read_model(const onnx::ModelProto& proto, Storage* storage) {
  ops::Model model{.opsets = read_opsets(proto.opset_import())};
  if (const auto found = model.opsets.find(ops::kOnnx);
      found != model.opsets.end() && proto.functions().empty()) {
    int64_t& version = found->second;
    const auto is_unchanged = [&](const auto& node) {
      return is_unchanged_since(node, static_cast<int>(version));
    };
    if (version > 0 && version < kOldestOpset &&
        std::ranges::all_of(proto.graph().node(), is_unchanged))
      version = kOldestOpset;
  }
  check_opsets(model.opsets);
  for (const auto* input : true_inputs(proto.graph())) {
    with_context([&] { return fmt::format("input '{}'", input->name()); },
                 [&] { model.input_types.push_back(read_input_type(*input)); });
  }
  model.body = read_body(proto.graph(), storage);
  if (model.body.outputs.empty()) invalid("the model has no outputs");

  for (const auto& function_proto : proto.functions()) {
    const ops::OperatorName name{read_domain(function_proto.domain()), function_proto.name()};
    ops::Function function = with_context([&] { return "function " + to_string(name); },
                                          [&] { return read_function(function_proto, storage); });
    function.opsets.insert(model.opsets.begin(), model.opsets.end());
    check_opsets(function.opsets);
    model.functions[{name, function_proto.overload()}] = std::move(function);
  }
  return model;
}

}  // namespace tenon::importer
