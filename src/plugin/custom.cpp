#include "plugin/custom.h"

#include <algorithm>

#include "plugin/instance.h"

namespace tenon::plugin {
namespace {

op::Definition definition_of(const prim::Custom& custom, const OperatorSet& operators) {
  op::Definition definition = operators.find(custom.domain, custom.name, custom.version);
  if (!definition || definition->version != custom.version || definition->kernel == nullptr) {
    unsupported("this engine needs plugin {}{}{} version {}. Pass a plugin that defines it.",
                custom.domain, custom.domain.empty() ? "" : "::", custom.name, custom.version);
  }
  return definition;
}

std::vector<Operand> operands_of(const prim::Custom& custom, std::span<const Value* const> inputs) {
  const auto absent = std::ranges::count(custom.input_layouts, Layout::absent);
  if (std::ssize(inputs) + absent != std::ssize(custom.input_layouts)) {
    invalid("it has {} inputs, but layouts for another number", inputs.size());
  }

  std::vector<Operand> operands;
  auto next = inputs.begin();
  for (const Layout layout : custom.input_layouts) {
    Operand& operand = operands.emplace_back();
    if (layout == Layout::absent) continue;
    const Value& input = **next++;
    operand = {from_stored(input.type, layout), input.constant, layout};
  }
  return operands;
}

}  // namespace

prim::Custom make_custom(const op::Definition& definition, prim::Custom::Attributes attributes,
                         const std::vector<Operand>& operands, Device device) {
  const auto instance =
      std::make_shared<const Instance>(definition, attributes, operands, std::nullopt, device);
  const Signature& signature = instance->signature();
  prim::Custom custom{.domain = std::string(domain_of(*definition)),
                      .name = definition->name,
                      .version = definition->version,
                      .attributes = std::move(attributes),
                      .input_layouts = signature.input_layouts,
                      .output_layouts = signature.output_layouts,
                      .symbols = signature.symbols,
                      .kernel = instance};
  for (size_t index = 0; index < signature.results.size(); ++index) {
    custom.results.push_back(to_stored(signature.results[index], custom.output_layouts[index]));
  }
  return custom;
}

std::vector<std::byte> save_state(const prim::Custom& custom) {
  return custom.kernel->save();
}

void restore(prim::Custom& custom, std::span<const Value* const> inputs,
             std::span<const std::byte> state, const OperatorSet& operators) {
  const op::Definition definition = definition_of(custom, operators);
  const auto instance = std::make_shared<const Instance>(
      definition, custom.attributes, operands_of(custom, inputs), state, operators.device());
  check_agrees(instance->signature(), custom);
  custom.kernel = instance;
}

prim::Custom remake(const prim::Custom& custom, std::span<const Value* const> inputs,
                    const OperatorSet& operators) {
  const op::Definition definition = definition_of(custom, operators);
  prim::Custom made =
      make_custom(definition, custom.attributes, operands_of(custom, inputs), operators.device());
  if (made.input_layouts != custom.input_layouts || made.output_layouts != custom.output_layouts) {
    invalid("its plugin asks for other outputs or layouts than these");
  }
  return made;
}

}  // namespace tenon::plugin
