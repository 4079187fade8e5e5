#include <unordered_map>

#include "graph/builder.h"
#include "mlir/component.h"
#include "mlir/literals.h"
#include "mlir/mlir.h"
#include "mlir/read_attributes.h"
#include "plugin/custom.h"

namespace tenon::mlir {
namespace {

using expr::Traced;
using syntax::Operation;
using syntax::Region;
using Entries = AttributeReader::Entries;

constexpr std::string_view kPrefix = "tenon.";

/// A default primitive of each kind.
template <size_t... kIndices>
std::array<Primitive, sizeof...(kIndices)> all_primitives(
    std::index_sequence<kIndices...> /*all*/) {
  return {Primitive(std::in_place_index<kIndices>)...};
}

Primitive primitive_called(std::string_view name) {
  for (Primitive& each :
       all_primitives(std::make_index_sequence<std::variant_size_v<Primitive>>())) {
    if (name_of(each) == name) return std::move(each);
  }
  unsupported("Tenon has no such operation on tensors");
}

expr::Op scalar_operation_called(std::string_view name) {
  for (auto op = expr::Op::cast; op <= expr::Op::select;
       op = static_cast<expr::Op>(static_cast<int>(op) + 1)) {
    if (name_of(op) == name) return op;
  }
  unsupported("Tenon has no such operation on elements");
}

void check_count(std::string_view what, size_t count, size_t needed) {
  if (count != needed) invalid("it has {} {}, but needs {}", count, what, needed);
}

/// The declared types are MLIR's only check of an edit, so they have to be true.
void check_declared(const syntax::Type& declared, const Type& type) {
  const auto agree = [](int64_t size, const Dim& dim) { return size < 0 || dim == size; };
  if (declared.element != enumerator_name(type.dtype) || !declared.shape ||
      !std::ranges::equal(*declared.shape, type.shape, agree)) {
    invalid("a value is {}, but is declared with another type", type_text(type));
  }
}

void check_declared(const syntax::Type& declared, DType dtype) {
  if (declared.shape || declared.element != enumerator_name(dtype)) {
    invalid("a value is {}, but is declared with another type", enumerator_name(dtype));
  }
}

std::vector<Type> types_of(std::span<const Value* const> values) {
  std::vector<Type> types(values.size());
  std::ranges::transform(values, types.begin(), &Value::type);
  return types;
}

/// The types that a loop's body takes, given those of the loop's operands.
std::vector<Type> body_inputs(const prim::Loop& loop, std::vector<Type> types) {
  if (loop.carried < 0 ||
      loop.carried > std::min(std::ssize(types) - 2, std::ssize(loop.results))) {
    invalid("it has too few operands or results to carry {} values", loop.carried);
  }
  types.erase(types.begin() + 1);
  std::copy_n(loop.results.begin(), loop.carried, types.begin() + 1);
  return types;
}

/// Runs `step(name, operation, operands)`, which gives the results, on each operation of a region.
/// Returns the operands of the "tenon.return" at its end.
template <class Value, class Step>
std::vector<Value> walk(const Region& region, const std::vector<Value>& arguments,
                        const Step& step) {
  std::unordered_map<syntax::ValueKey, Value> values;
  for (size_t i = 0; i < arguments.size(); ++i)
    values.emplace(region.arguments[i].key, arguments[i]);
  if (region.operations.empty() || region.operations.back().name != "tenon.return") {
    invalid("a region must end with tenon.return");
  }
  std::vector<Value> operands;
  const auto run = [&](const Operation& operation) {
    operands.clear();
    for (const syntax::ValueKey key : operation.operands) {
      const auto found = values.find(key);
      if (found == values.end()) invalid("an operand is not defined earlier in the same region");
      operands.push_back(found->second);
    }
    if (&operation == &region.operations.back()) return;
    if (!operation.name.starts_with(kPrefix)) unsupported("Tenon reads only its own operations");
    const std::vector<Value> results =
        step(std::string_view(operation.name).substr(kPrefix.size()), operation, operands);
    for (size_t i = 0; i < results.size(); ++i)
      values.emplace(operation.results[i].key, results[i]);
  };
  for (const Operation& each : region.operations) {
    with_context([&] { return fmt::format("line {} ({})", each.line, each.name); },
                 [&] { run(each); });
  }
  return operands;
}

class Reader {
 public:
  explicit Reader(const plugin::OperatorSet& operators) : operators_(operators) {}

  Graph read_main(const Operation& graph) {
    Entries entries(attributes_, graph.attributes);
    syntax::List inputs;
    std::vector<std::string> outputs;
    entries.read("inputs", inputs);
    entries.read("outputs", outputs);
    entries.check_all_read();
    check_count("regions", graph.regions.size(), 1);
    const Region& region = graph.regions[0];
    check_count("'inputs'", inputs.size(), region.arguments.size());

    Builder builder;
    for (size_t i = 0; i < inputs.size(); ++i) {
      with_context([&] { return fmt::format("input {}", i); },
                   [&] { add_input(builder, inputs[i], region.arguments[i].type); });
    }
    const std::vector<ValueId> results = read_block(builder, region);
    check_count("'outputs'", outputs.size(), results.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (std::ranges::contains(builder.graph().outputs, outputs[i], &Port::name)) {
        invalid("two outputs are called '{}'", outputs[i]);
      }
      builder.output(outputs[i], results[i]);
    }
    return std::move(builder).finish();
  }

 private:
  void add_input(Builder& builder, const syntax::Attribute& attribute,
                 const syntax::Type& declared) {
    Entries entries(attributes_, expect<syntax::Dictionary>(attribute, "a dictionary"));
    std::string name;
    std::vector<Symbol> sizes;
    entries.read("name", name);
    entries.read("sizes", sizes);
    entries.check_all_read();
    if (std::ranges::contains(builder.graph().inputs, name, &Port::name)) {
      invalid("two inputs are called '{}'", name);
    }
    if (!declared.shape) invalid("it must be a tensor of a known rank, not {}", declared.element);
    check_count("'sizes'", sizes.size(),
                std::ranges::count_if(*declared.shape, [](int64_t size) { return size < 0; }));
    Type type{enumerator_called<DType>(declared.element)};
    auto next = sizes.begin();
    for (const int64_t size : *declared.shape) type.shape.push_back(size < 0 ? Dim(*next++) : size);
    builder.input(std::move(name), std::move(type));
  }

  /// `builder` has the region's arguments as its inputs.
  std::vector<ValueId> read_block(Builder& builder, const Region& region) {
    std::vector<ValueId> arguments;
    for (const Port& port : builder.graph().inputs) arguments.push_back(port.value);
    return walk(region, arguments,
                [&](auto name, const Operation& operation, const auto& operands) {
                  Entries entries(attributes_, operation.attributes);
                  std::vector<ValueId> results =
                      name == "constant" ? std::vector{add_constant(builder, entries)}
                                         : add_node(builder, name, operation, entries, operands);
                  entries.check_all_read();
                  check_count("results", operation.results.size(), results.size());
                  for (size_t i = 0; i < results.size(); ++i) {
                    check_declared(operation.results[i].type, builder.type(results[i]));
                  }
                  return results;
                });
  }

  static ValueId add_constant(Builder& builder, Entries& entries) {
    Tensor value;
    prim::Annotate annotation;
    entries.read("value", value);
    entries.read_fields(annotation);
    return builder.constant(std::move(value), annotation.quantization);
  }

  std::vector<ValueId> add_node(Builder& builder, std::string_view name, const Operation& operation,
                                Entries& entries, const std::vector<ValueId>& inputs) {
    Primitive primitive = primitive_called(name);
    std::visit([&](auto& each) { entries.read_fields(each); }, primitive);
    builder.set_origins(read_origins(entries, operation));

    std::vector<const Value*> operands;
    operands.reserve(inputs.size());
    for (const ValueId input : inputs) operands.push_back(&builder.graph().values[input]);
    auto* map = std::get_if<prim::Map>(&primitive);
    check_count("regions", operation.regions.size(),
                map != nullptr ? 1 : subgraphs_of(primitive).size());
    if (map != nullptr) {
      map->expr = read_expression(operation.regions[0], operands);
    } else if (auto* choice = std::get_if<prim::If>(&primitive)) {
      if (operands.empty()) invalid("the condition is missing");
      const std::vector<Type> captures = types_of(std::span(operands).subspan(1));
      choice->then_branch = read_subgraph(operation.regions[0], captures);
      choice->else_branch = read_subgraph(operation.regions[1], captures);
    } else if (auto* loop = std::get_if<prim::Loop>(&primitive)) {
      loop->body = read_subgraph(operation.regions[0], body_inputs(*loop, types_of(operands)));
    } else if (auto* custom = std::get_if<prim::Custom>(&primitive)) {
      initialize(*custom, operands);
    }
    return builder.add_node(std::move(primitive), inputs);
  }

  /// An operation that somebody has added is known by its line.
  static std::vector<Origin> read_origins(Entries& entries, const Operation& operation) {
    std::optional<std::vector<std::vector<std::string>>> pairs;
    entries.read("origins", pairs);
    if (!pairs) return {{fmt::format("line {}", operation.line), operation.name}};
    std::vector<Origin> origins;
    for (const auto& pair : *pairs) {
      check_count("strings in an origin", pair.size(), 2);
      origins.push_back({pair[0], pair[1]});
    }
    return origins;
  }

  /// Afresh, so that an edited attribute or weight takes effect.
  void initialize(prim::Custom& custom, std::span<const Value* const> operands) {
    prim::Custom made = plugin::remake(custom, operands, operators_);
    check_count("'symbols'", custom.symbols.size(), made.symbols.size());
    for (size_t i = 0; i < made.symbols.size(); ++i) {
      attributes_.replace(custom.symbols[i], made.symbols[i]);
    }
    custom = std::move(made);
  }

  std::shared_ptr<const Graph> read_subgraph(const Region& region, std::span<const Type> inputs) {
    check_count("arguments in a region", region.arguments.size(), inputs.size());
    Builder builder;
    for (size_t i = 0; i < inputs.size(); ++i) {
      check_declared(region.arguments[i].type, inputs[i]);
      builder.input(fmt::format("capture {}", i), inputs[i]);
    }
    for (const ValueId result : read_block(builder, region)) {
      builder.output(fmt::format("result {}", builder.graph().outputs.size()), result);
    }
    return std::make_shared<const Graph>(std::move(builder).finish());
  }

  expr::Expr read_expression(const Region& region, std::span<const Value* const> inputs) {
    check_count("arguments in its region", region.arguments.size(), inputs.size());
    std::vector<Traced> arguments;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      check_declared(region.arguments[i].type, inputs[i]->type.dtype);
      arguments.push_back(Traced::input(i, inputs[i]->type.dtype));
    }
    const std::vector<Traced> results =
        walk(region, arguments, [&](auto name, const Operation& operation, const auto& operands) {
          check_count("results", operation.results.size(), 1);
          const Traced result = trace(name, operation, operands);
          check_declared(operation.results[0].type, result.dtype());
          return std::vector{result};
        });
    check_count("results in its region", results.size(), 1);
    return finish(results[0]);
  }

  Traced trace(std::string_view name, const Operation& operation,
               std::span<const Traced> operands) {
    Entries entries(attributes_, operation.attributes);
    if (name == "constant") {
      Tensor value;
      entries.read("value", value);
      entries.check_all_read();
      check_count("elements", value.size(), 1);
      return Traced::constant(value.dtype(), value.data());
    }
    const expr::Op op = scalar_operation_called(name);
    entries.check_all_read();
    check_count("operands", operands.size(), arity(op));
    if (op != expr::Op::cast) return Traced::apply(op, operands);
    return cast(operands[0], enumerator_called<DType>(operation.results[0].type.element));
  }

  const plugin::OperatorSet& operators_;
  AttributeReader attributes_;
};

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

bool is_mlir(std::span<const std::byte> bytes) {
  const std::string_view text = as_text(bytes);
  if (text.starts_with("ML\xEFR")) return true;
  // An ONNX model starts with a control character, and may hold any text further on.
  const auto is_binary = [](unsigned char byte) { return byte < '\t'; };
  constexpr size_t kStart = 256;
  return std::ranges::none_of(text.substr(0, kStart), is_binary) &&
         text.contains("\"tenon.graph\"");
}

Graph read_graph(std::span<const std::byte> bytes, const plugin::OperatorSet& operators) {
  const Operation module = parse(as_text(bytes));
  const std::vector<Operation>& operations = module.regions.at(0).operations;
  if (operations.size() != 1 || operations[0].name != "tenon.graph") {
    invalid("the module must hold one tenon.graph, as 'tenon inspect --mlir' prints it");
  }
  Graph graph = Reader(operators).read_main(operations[0]);
  verify(graph);
  return graph;
}

}  // namespace tenon::mlir
