#include "ops/scope.h"

#include <algorithm>

#include "base/dim/terms.h"
#include "ops/control.h"
#include "ops/definitions.h"

namespace tenon::ops {
namespace {

// Functions and nested loops let a small file stand for more nodes than any memory holds. The
// largest real models have some tens of thousands.
constexpr int64_t kMostNodes = 1'000'000;

// The sizes of a network's images stay far below this. What a detector makes of them may not: the
// anchors of all levels, counted in two ways that cannot be proved equal, and then broadcast.
constexpr int64_t kLongFormula = 200;

}  // namespace

void check_nesting(int depth) {
  // Real models stay below 10.
  constexpr int kMostNesting = 100;
  if (depth > kMostNesting) unsupported("functions and subgraphs nest over {} deep", kMostNesting);
}

void Scope::define(const std::string& name, std::optional<Object> value) {
  if (!bindings_.emplace(name, Binding{std::move(value)}).second) {
    invalid("the value '{}' is defined twice", name);
  }
}

std::optional<Object> Scope::find(const std::string& name) const {
  if (name.empty()) return std::nullopt;
  const auto found = bindings_.find(name);
  if (found == bindings_.end()) {
    invalid("the value '{}' is not an input, an initializer or the output of a node", name);
  }
  if (!found->second.refusal.empty()) throw UnsupportedError(found->second.refusal);
  return found->second.value;
}

Objects Scope::lower(const Body& body) {
  check_nesting(frame_.tally.depth++);
  frame_.tally.nodes += 1 + std::ssize(body.calls);
  if (frame_.tally.nodes > kMostNodes) {
    unsupported("with its functions and loops spelled out, the model has over {} nodes",
                kMostNodes);
  }
  for (const auto& [name, tensor] : body.constants) define(name, constant(builder_, tensor));

  for (const Call& call : body.calls) {
    const Origin origin = frame_.caller.value_or(Origin{call.name, call.op.type});
    const auto where = [&] {
      return frame_.caller ? "the " + call.op.type + " in its definition" : describe({origin});
    };
    const Objects results = with_context(where, [&] {
      Objects objects = lower_call(call, origin);
      for (Object& object : objects) {
        if (auto* array = std::get_if<Array>(&object)) *array = abbreviated(*array);
      }
      return objects;
    });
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

  Objects outputs;
  for (const std::string& name : body.outputs) {
    const std::optional<Object> value = find(name);
    if (!value) invalid("output {} of the graph has no value", outputs.size());
    outputs.push_back(*value);
  }
  --frame_.tally.depth;
  return outputs;
}

Array Scope::abbreviated(Array x) {
  Dims shape = x.shape();
  for (Dim& dim : shape) {
    if (dim.is_constant() || Dim::Terms::of(dim)->weight <= kLongFormula) continue;
    auto known = std::ranges::find(abbreviations_, dim, &std::pair<Dim, Dim>::first);
    if (known == abbreviations_.end()) {
      const Symbol symbol = Symbol::fresh("size");
      emit_all(prim::Bind{{symbol}}, {scalar(builder_, dim)});
      known = abbreviations_.emplace(known, dim, Dim(symbol));
    }
    dim = known->second;
  }
  return shape == x.shape() ? x : reshape(x, std::move(shape));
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

Objects Scope::lower_call(const Call& call, const Origin& origin) const {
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
  for (const std::optional<Object>& input : inputs) {
    types.push_back(input ? std::optional(as_array(*input, "each input").type()) : std::nullopt);
  }
  const std::optional<Function> function = frame_.model.standard.expand(resolved, version, types);
  if (!function) unsupported("Tenon lacks {} for these inputs and attributes", to_string(call.op));
  return lower_function(*function, attributes, inputs, origin);
}

Objects Scope::lower_function(const Function& function, const Attributes& attributes,
                              const Inputs& inputs, std::optional<Origin> caller) const {
  const std::vector<std::string>& parameters = function.body.inputs;
  if (inputs.size() > parameters.size()) {
    invalid("it has {} inputs, but its function takes {}", inputs.size(), parameters.size());
  }
  Attributes::Entries arguments = attributes.entries();
  arguments.insert(function.defaults.entries().begin(), function.defaults.entries().end());

  const Frame frame{frame_.model, function.opsets, frame_.tally, Attributes(std::move(arguments)),
                    std::move(caller)};
  Scope scope(frame, builder_);
  for (size_t index = 0; index < parameters.size(); ++index) {
    scope.define(parameters[index], index < inputs.size() ? inputs[index] : std::nullopt);
  }
  return scope.lower(function.body);
}

Objects Scope::lower_in(Region& region, const Body& body, const Objects& inputs) const {
  if (inputs.size() != body.inputs.size()) {
    invalid("its graph has {} inputs, but is given {}", body.inputs.size(), inputs.size());
  }
  Scope scope(frame_, region.builder());
  for (size_t i = 0; i < inputs.size(); ++i) scope.define(body.inputs[i], inputs[i]);
  for (const std::string& name : captures_of(body)) {
    std::optional<Object> object = find(name);
    if (object) object = with_parts({*object}, [&](Array part) { return region.capture(part); })[0];
    scope.define(name, std::move(object));
  }
  const std::vector<Origin> origins = region.builder().origins();
  Objects outputs = scope.lower(body);
  region.builder().set_origins(origins);
  return outputs;
}

}  // namespace tenon::ops
