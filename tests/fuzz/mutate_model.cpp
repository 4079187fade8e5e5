// Nodes and their wiring.

#include "fuzz/mutate.h"

namespace tenon::test {
namespace {

template <class List>
void mutate_one(List& list, Dice& dice) {
  if (!list.empty()) mutate(dice.pick(list), dice);
}

/// The empty name stands for an input that is left out.
std::string any_name(const onnx::GraphProto& graph, Dice& dice) {
  std::vector<std::string> names{""};
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& node : graph.node()) names.append_range(node.output());
  return dice.pick(names);
}

void mutate_node(onnx::NodeProto& node, const onnx::GraphProto& graph, Dice& dice) {
  switch (dice.below(10)) {
    case 0: return reshuffle(*node.mutable_input(), dice);
    case 1: return reshuffle(*node.mutable_attribute(), dice);
    case 2: return node.add_input(any_name(graph, dice));
    case 3:
      if (dice.one_in(2)) return reshuffle(*node.mutable_output(), dice);
      return node.add_output(dice.one_in(2) ? "" : "extra" + std::to_string(dice.below(1000)));
    case 4:
      if (node.input_size() > 0) dice.pick(*node.mutable_input()) = any_name(graph, dice);
      return;
    default: return mutate_one(*node.mutable_attribute(), dice);
  }
}

/// What was folded at load is then computed in a run.
void turn_initializer_into_input(onnx::GraphProto& graph, Dice& dice) {
  if (graph.initializer_size() == 0) return;
  const auto tensor = graph.initializer().begin() + dice.below(graph.initializer_size());
  onnx::ValueInfoProto input;
  input.set_name(tensor->name());
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(tensor->data_type());
  auto& shape = *type.mutable_shape();
  for (const int64_t size : tensor->dims()) shape.add_dim()->set_dim_value(size);
  *graph.add_input() = input;
  graph.mutable_initializer()->erase(tensor);
}

/// `after`'s first input becomes the first output of `graph`, and its other names get a prefix.
void append(onnx::GraphProto& graph, onnx::GraphProto after, const std::string& prefix) {
  const std::string joint = after.input(0).name();
  const auto rename = [&](std::string& name) {
    if (!name.empty()) name = name == joint ? graph.output(0).name() : prefix + name;
  };
  after.mutable_input()->erase(after.input().begin());
  for (auto& input : *after.mutable_input()) rename(*input.mutable_name());
  for (auto& output : *after.mutable_output()) rename(*output.mutable_name());
  for (auto& tensor : *after.mutable_initializer()) rename(*tensor.mutable_name());
  for (auto& node : *after.mutable_node()) {
    std::ranges::for_each(*node.mutable_input(), rename);
    std::ranges::for_each(*node.mutable_output(), rename);
  }
  graph.clear_output();
  graph.MergeFrom(after);
}

}  // namespace

void mutate(onnx::GraphProto& graph, Dice& dice) {
  switch (dice.below(12)) {
    case 0:
    case 1:
    case 2: return mutate_one(*graph.mutable_input(), dice);
    case 3:
    case 4:
    case 5: return mutate_one(*graph.mutable_initializer(), dice);
    case 6:
      if (dice.one_in(2)) return turn_initializer_into_input(graph, dice);
      if (dice.one_in(2)) return reshuffle(*graph.mutable_output(), dice);
      return graph.add_output()->set_name(any_name(graph, dice));
    default:
      if (graph.node_size() > 0) mutate_node(dice.pick(*graph.mutable_node()), graph, dice);
  }
}

void mutate(onnx::ModelProto& model, Dice& dice) {
  if (model.opset_import_size() > 0 && dice.one_in(20)) {
    dice.pick(*model.mutable_opset_import()).set_version(dice.below(31));
  } else if (model.functions_size() > 0 && dice.one_in(2)) {
    auto& nodes = *dice.pick(*model.mutable_functions()).mutable_node();
    if (!nodes.empty()) mutate_node(dice.pick(nodes), model.graph(), dice);
  } else {
    mutate(*model.mutable_graph(), dice);
  }
}

void cross(onnx::ModelProto& model, const onnx::ModelProto& other, Dice& dice) {
  onnx::GraphProto& graph = *model.mutable_graph();
  if (graph.node_size() == 0 || other.graph().node_size() == 0) return;
  onnx::NodeProto& node = dice.pick(*graph.mutable_node());
  const onnx::NodeProto& donor = dice.pick(other.graph().node());
  if (dice.one_in(2) && graph.output_size() > 0 && other.graph().input_size() > 0) {
    append(graph, other.graph(), std::to_string(dice.below(1000)));
  } else if (donor.op_type() != node.op_type()) {
    node.set_domain(donor.domain());
    node.set_op_type(donor.op_type());
    *node.mutable_attribute() = donor.attribute();
    *model.mutable_opset_import() = other.opset_import();
  } else if (donor.attribute_size() > 0) {
    *node.add_attribute() = dice.pick(donor.attribute());
  }
}

}  // namespace tenon::test
