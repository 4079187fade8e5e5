#include "ops/scope.h"

#include <set>

#include "ops/definitions.h"

namespace tenon::ops {
namespace {

/// Makes `outer` again in another graph, if it is a constant or follows from shapes. A branch can
/// then fold it, which it could not do with an input.
std::optional<Array> remake(Array outer, Builder& builder) {
  if (std::optional<Tensor> tensor = outer.constant()) return constant(builder, *std::move(tensor));
  std::optional<Dims> elements = outer.known_elements();
  if (!elements) return std::nullopt;
  const prim::Sizes sizes{*std::move(elements), to_shape(outer.shape())};
  return cast(Array(builder, builder.add(sizes, {})), outer.dtype());
}

}  // namespace

void Scope::define(const std::string& name, std::optional<Array> value) {
  if (!bindings_.emplace(name, Binding{value}).second) {
    invalid("the value '{}' is defined twice", name);
  }
}

std::optional<Array> Scope::find(const std::string& name) const {
  if (name.empty()) return std::nullopt;
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    const auto found = scope->bindings_.find(name);
    if (found == scope->bindings_.end()) continue;
    if (!found->second.refusal.empty()) throw UnsupportedError(found->second.refusal);
    return found->second.value;
  }
  invalid("the value '{}' is not an input, an initializer or the output of a node", name);
}

Arrays Scope::lower(const Body& body) {
  for (const auto& [name, tensor] : body.constants) define(name, constant(builder_, tensor));

  for (const Call& call : body.calls) {
    const Origin origin = frame_.caller.value_or(Origin{call.name, call.op.type});
    const auto where = [&] {
      return frame_.caller ? "the " + call.op.type + " in its definition" : describe({origin});
    };
    const Arrays results = with_context(where, [&] { return lower_call(call, origin); });
    for (size_t index = 0; index < call.outputs.size(); ++index) {
      const std::string& name = call.outputs[index];
      if (name.empty()) continue;
      if (index < results.size()) {
        define(name, results[index]);
      } else {
        bindings_[name].refusal =
            fmt::format("Tenon does not compute '{}', output {} of {}", name, index, where());
      }
    }
  }

  Arrays outputs;
  for (const std::string& name : body.outputs) {
    const std::optional<Array> value = find(name);
    if (!value) invalid("output {} of the graph has no value", outputs.size());
    outputs.push_back(*value);
  }
  return outputs;
}

Attributes Scope::resolve(const Attributes& attributes) const {
  Attributes::Entries resolved;
  for (const auto& [name, attribute] : attributes.entries()) {
    const auto* reference = std::get_if<Reference>(&attribute);
    if (reference == nullptr) {
      resolved.emplace(name, attribute);
    } else if (frame_.arguments.has(reference->name)) {
      const Attribute& argument = frame_.arguments.entries().at(reference->name);
      if (std::holds_alternative<Subgraph>(argument)) {
        unsupported("the attribute '{}' passes a graph into a function", reference->name);
      }
      resolved.emplace(name, argument);
    }
  }
  return Attributes(std::move(resolved));
}

Arrays Scope::lower_call(const Call& call, const Origin& origin) const {
  Inputs inputs;
  for (const std::string& name : call.inputs) inputs.push_back(find(name));
  Attributes attributes = resolve(call.attributes);
  const int64_t version = version_for(call, frame_.opsets);

  if (const Lowering lowering = find_lowering(frame_.model, call.op, version)) {
    builder_.set_origins({origin});
    const auto output_count = static_cast<int>(call.outputs.size());
    return lowering(
        Context(*this, std::move(attributes), std::move(inputs), output_count, version));
  }
  if (const Function* function = frame_.model.function_for(call)) {
    return lower_function(*function, attributes, inputs, frame_.caller);
  }

  Call resolved = call;
  resolved.attributes = attributes;
  std::vector<std::optional<Type>> types;
  for (const std::optional<Array>& input : inputs) {
    types.push_back(input ? std::optional(input->type()) : std::nullopt);
  }
  const std::optional<Function> function = frame_.model.standard.expand(resolved, version, types);
  if (!function) unsupported("Tenon lacks {} for these inputs and attributes", to_string(call.op));
  return lower_function(*function, attributes, inputs, origin);
}

Arrays Scope::lower_function(const Function& function, const Attributes& attributes,
                             const Inputs& inputs, std::optional<Origin> caller) const {
  const std::vector<std::string>& parameters = function.body.inputs;
  if (inputs.size() > parameters.size()) {
    invalid("it has {} inputs, but its function takes {}", inputs.size(), parameters.size());
  }
  Attributes::Entries arguments = attributes.entries();
  arguments.insert(function.defaults.entries().begin(), function.defaults.entries().end());

  const Frame frame{frame_.model, function.opsets, Attributes(std::move(arguments)),
                    std::move(caller)};
  Scope scope(frame, builder_);
  for (size_t index = 0; index < parameters.size(); ++index) {
    scope.define(parameters[index], index < inputs.size() ? inputs[index] : std::nullopt);
  }
  return scope.lower(function.body);
}

Arrays Scope::lower_inline(const Body& body) const {
  return Scope(frame_, builder_, this).lower(body);
}

Branches Scope::lower_branches(const std::vector<Subgraph>& bodies) const {
  std::set<std::string> captured;
  for (const Subgraph& body : bodies) {
    std::ranges::move(captures_of(*body), std::inserter(captured, captured.end()));
  }

  Branches branches;
  for (const Subgraph& body : bodies) {
    Builder builder;
    Scope surroundings(frame_, builder);
    branches.captures.clear();
    for (const std::string& name : captured) {
      const std::optional<Array> outer = find(name);
      std::optional<Array> inner = outer ? remake(*outer, builder) : std::nullopt;
      if (outer && !inner) {
        inner = Array(builder, builder.input(name, outer->type()));
        branches.captures.push_back(*outer);
      }
      surroundings.define(name, inner);
    }
    const Arrays outputs = surroundings.lower_inline(*body);
    for (size_t index = 0; index < outputs.size(); ++index) {
      builder.output(body->outputs[index], outputs[index].id());
    }
    branches.graphs.push_back(std::move(builder).finish());
  }
  return branches;
}

}  // namespace tenon::ops
