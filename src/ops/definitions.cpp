#include "ops/definitions.h"

#include <limits>

#include "plugin/custom.h"
#include "plugin/trace.h"

namespace tenon::ops {
namespace {

plugin::Attributes plain_attributes(const Attributes& given) {
  plugin::Attributes attributes;
  for (const auto& entry : given.entries()) {
    const auto add = [&]<class T>(const T& value) {
      if constexpr (std::is_constructible_v<prim::Custom::Attribute, std::in_place_type_t<T>, T>) {
        attributes.emplace(entry.first, value);
      } else {
        unsupported("the attribute '{}' must be a number, a list of numbers, a string or a tensor",
                    entry.first);
      }
    };
    std::visit(add, entry.second);
  }
  return attributes;
}

Arrays lower_pointwise(const TenonOperator& definition, const Context& node) {
  const plugin::Attributes attributes = plain_attributes(node);
  return {
      map_all([&](std::span<const Traced> x) { return plugin::trace(definition, x, attributes); },
              node.inputs())};
}

/// Layouts become transposes around the node, which cancel against those around convolutions.
Arrays lower_kernel(const op::Definition& definition, const Context& node, Device device) {
  std::vector<plugin::Operand> operands(node.input_count());
  for (int index = 0; index < node.input_count(); ++index) {
    if (const auto input = node.optional_input(index)) {
      operands[index] = {input->type(), input->constant()};
    }
  }
  const prim::Custom custom =
      plugin::make_custom(definition, plain_attributes(node), operands, device);

  std::vector<ValueId> inputs;
  for (int index = 0; index < node.input_count(); ++index) {
    if (const auto input = node.optional_input(index)) {
      const Axes order = plugin::stored_order(custom.input_layouts[index], input->rank());
      inputs.push_back(transpose(*input, order).id());
    }
  }
  Arrays outputs;
  for (const ValueId value : node.builder().add_node(custom, inputs)) {
    const Array stored(node.builder(), value);
    const plugin::Layout layout = custom.output_layouts[outputs.size()];
    outputs.push_back(transpose(stored, plugin::operator_order(layout, stored.rank())));
  }
  return outputs;
}

/// Among them are those that the standard defines by other operators.
bool is_builtin(const Model& model, const OperatorName& name) {
  if (find_operator(name, std::numeric_limits<int64_t>::max()) != nullptr) return true;
  const auto opset = model.opsets.find(name.domain);
  return opset != model.opsets.end() && model.standard.preview({.op = name}, opset->second);
}

}  // namespace

Lowering lowering_of(op::Definition definition, Device device) {
  return [definition = std::move(definition), device](const Context& node) {
    return detail::as_objects(definition->kernel != nullptr ? lower_kernel(definition, node, device)
                                                            : lower_pointwise(*definition, node));
  };
}

void tenon_define(op::Definition definition) {
  OperatorName name{definition->domain, definition->name};
  const int64_t since = definition->version;
  define_operator(std::move(name), since, lowering_of(std::move(definition)));
}

Lowering find_lowering(const Model& model, const OperatorName& name, int64_t version) {
  if (op::Definition given = model.operators.find(name.domain, name.type, version)) {
    return lowering_of(std::move(given), model.operators.device());
  }
  const Lowering* builtin = find_operator(name, version);
  return builtin != nullptr ? *builtin : Lowering();
}

void check_replacements(const Model& model) {
  for (const auto& [definition, source] : model.operators.entries()) {
    const OperatorName name{std::string(plugin::domain_of(*definition)), definition->name};
    if (definition->replaces_builtin == 0 && is_builtin(model, name)) {
      invalid(
          "{} defines {}, which Tenon has already; give it a domain of its own, or set "
          "replaces_builtin",
          source, to_string(name));
    }
  }
}

}  // namespace tenon::ops
