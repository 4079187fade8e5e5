// Selection, shapes as data, control flow and plugins.

#include "graph/reference/arrays.h"
#include "onnx/export/operators.h"
#include "ops/element_types.h"
#include "plugin/tensors.h"
#include "tenon/node_description.h"

namespace tenon::exporter {
namespace {

Results as_held(const Names& names) {
  Results results;
  for (const Name& name : names) results.push_back({name});
  return results;
}

/// Without the last inputs that are left out, which not every host can be told of.
std::span<const plugin::Layout> listed_inputs(const prim::Custom& custom) {
  std::span layouts(custom.input_layouts);
  while (!layouts.empty() && layouts.back() == plugin::Layout::absent) {
    layouts = layouts.first(layouts.size() - 1);
  }
  return layouts;
}

/// What the bridge to TensorRT cannot learn from TensorRT.
Tensor description_of(const prim::Custom& custom, const Scope& scope) {
  NodeDescription node{custom.attributes};
  node.attributes.erase(NodeDescription::kAttribute);
  for (const plugin::Layout layout : listed_inputs(custom)) {
    if (layout == plugin::Layout::absent) {
      unsupported("in TensorRT only a plugin's last inputs can be left out");
    }
    const size_t index = node.inputs.size();
    const Type type = plugin::from_stored(scope.type(index), layout);
    NodeDescription::Input& input = node.inputs.emplace_back(NodeDescription::Input{type.dtype});
    for (const Dim& dim : type.shape) {
      input.shape.push_back(dim.is_constant() ? dim.value() : NodeDescription::kUnknown);
    }
    if (const Tensor* weight = scope.constant(index)) {
      input.constant = reference::transposed(*weight, plugin::operator_order(layout, type.rank()));
    }
  }
  const auto bytes = std::make_shared<std::vector<std::byte>>(to_bytes(node));
  return {DType::i8, {std::ssize(*bytes)}, bytes->data(), bytes};
}

Attributes attributes_of(const prim::Custom& custom, Scope& scope) {
  Attributes attributes;
  for (const auto& [name, value] : custom.attributes) {
    attributes[name] = std::visit([](const auto& each) { return ops::Attribute(each); }, value);
  }
  if (scope.out().document().for_tensorrt()) {
    attributes[NodeDescription::kAttribute] = description_of(custom, scope);
    attributes["plugin_namespace"] = custom.domain;
    attributes["plugin_version"] = std::to_string(custom.version);
  }
  return attributes;
}

}  // namespace

Results write(const prim::TopK& top, Scope& scope) {
  Emitter& out = scope.out();
  return as_held(out.emit_all({"", "TopK"}, {scope.input(0), out.sizes({top.count})},
                              {{"axis", int64_t{top.axis}}, {"largest", int64_t{top.largest}}}, 2));
}

Name write(const prim::Nms& nms, Scope& scope) {
  Names inputs = scope.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = scope.type(i).dtype;
    if (is_float(dtype)) inputs[i] = scope.out().cast(inputs[i], dtype, DType::f32);
  }
  return scope.out().emit("NonMaxSuppression", inputs,
                          {{"center_point_box", int64_t{nms.centered}}});
}

Name write(const prim::NonZero& /*non_zero*/, Scope& scope) {
  return scope.out().emit("NonZero", {scope.input(0)});
}

Name write(const prim::Sizes& sizes, Scope& scope) {
  const Name list = scope.out().sizes(sizes.values);
  return sizes.shape.size() == 1 ? list : scope.out().reshape(list, to_dims(sizes.shape));
}

Name write(const prim::Iota& iota, Scope& scope) {
  Emitter& out = scope.out();
  return out.emit("Range", {out.scalar(DType::i64, 0), out.reshape(out.sizes({iota.count}), {}),
                            out.scalar(DType::i64, 1)});
}

Results write(const prim::Bind& bind, Scope& scope) {
  Emitter& out = scope.out();
  const Name list = out.reshape(scope.input(0), {std::ssize(bind.symbols)});
  for (int64_t index = 0; index < std::ssize(bind.symbols); ++index) {
    out.bind(bind.symbols[index], out.emit("Gather", {list, out.integers({index})}));
  }
  return {};
}

/// ONNX has no assertion.
Name write(const prim::Assume& /*assume*/, Scope& scope) {
  return scope.input(0);
}

Name write(const prim::Seed& /*seed*/, Scope& scope) {
  Emitter& out = scope.out();
  const Name real = out.emit(
      "RandomUniform", {},
      {{"shape", Integers{1}}, {"high", 0x1p53F}, {"dtype", int64_t{ops::code_of(DType::f64)}}});
  return out.reshape(out.cast(real, DType::f64, DType::i64), {});
}

Name write(const prim::BitCast& cast, Scope& scope) {
  constexpr int64_t kBitCastOpset = 26;
  scope.out().document().require("", kBitCastOpset);
  return scope.out().emit("BitCast", {scope.input(0)}, {{"to", int64_t{ops::code_of(cast.dtype)}}});
}

Results write(const prim::If& choice, Scope& scope) {
  Names captures = scope.inputs();
  captures.erase(captures.begin());
  const auto branch = [&](const Graph& graph) {
    return std::make_shared<const ops::Body>(scope.subgraph(graph, captures));
  };
  const Attributes branches{{"then_branch", branch(*choice.then_branch)},
                            {"else_branch", branch(*choice.else_branch)}};
  return as_held(
      scope.out().emit_all({"", "If"}, {scope.input(0)}, branches, choice.results.size()));
}

Results write(const prim::Custom& custom, Scope& scope) {
  Emitter& out = scope.out();
  Names inputs;
  size_t present = 0;
  for (const plugin::Layout layout : listed_inputs(custom)) {
    Name& name = inputs.emplace_back();
    if (layout == plugin::Layout::absent) continue;
    const Type& type = scope.type(present);
    if (type.quantization) unsupported("ONNX cannot pass a scale with the input of a plugin");
    name = scope.input(present++, plugin::operator_order(layout, type.rank()));
  }
  out.document().require(custom.domain, custom.version);
  Results results = as_held(out.emit_all({custom.domain, custom.name}, inputs,
                                         attributes_of(custom, scope), custom.results.size()));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].order = plugin::operator_order(custom.output_layouts[i], custom.results[i].rank());
    scope.declare(results[i].name,
                  plugin::from_stored(custom.results[i], custom.output_layouts[i]));
  }
  return results;
}

}  // namespace tenon::exporter
