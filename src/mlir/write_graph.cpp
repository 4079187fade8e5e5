#include <functional>

#include "graph/reference/arrays.h"
#include "mlir/mlir.h"
#include "mlir/write_attributes.h"

namespace tenon::mlir {
namespace {

using Texts = std::vector<std::string>;

/// An SSA value.
struct Named {
  std::string name;
  std::string type;
};
using Values = std::vector<Named>;

std::string joined(const Values& values, std::string Named::* part) {
  Texts texts;
  for (const Named& value : values) texts.push_back(value.*part);
  return fmt::format("{}", fmt::join(texts, ", "));
}

Tensor value_of(const expr::Instruction& constant) {
  return reference::cast(is_float(constant.dtype) ? Tensor::from({}, std::vector{constant.real})
                                                  : Tensor::from({}, std::vector{constant.integer}),
                         constant.dtype);
}

class Writer {
 public:
  explicit Writer(bool weights) : attributes_(weights) {}

  std::string run(const Graph& graph) && {
    Texts inputs;
    for (const Port& port : graph.inputs) {
      Dims free = graph.type(port.value).shape;
      std::erase_if(free, [](const Dim& dim) { return dim.is_constant(); });
      inputs.push_back(fmt::format("{{name = {}, sizes = {}}}", string_literal(port.name),
                                   attributes_.text(free)));
    }
    Texts outputs;
    for (const Port& port : graph.outputs) outputs.push_back(string_literal(port.name));
    operation("graph", {}, {},
              {fmt::format("inputs = [{}]", fmt::join(inputs, ", ")),
               fmt::format("outputs = [{}]", fmt::join(outputs, ", "))},
              {[&] { write_block(graph); }});
    return std::move(text_);
  }

 private:
  using Regions = std::vector<std::function<void()>>;

  Named fresh(std::string type) { return {fmt::format("%{}", count_++), std::move(type)}; }

  void operation(std::string_view name, const Values& operands, const Values& results,
                 const Texts& attributes, const Regions& regions = {}) {
    text_ += indent_;
    if (!results.empty()) text_ += joined(results, &Named::name) + " = ";
    text_ += fmt::format("\"tenon.{}\"({})", name, joined(operands, &Named::name));
    for (const auto& region : regions) {
      text_ += &region == regions.data() ? " ({\n" : ", {\n";
      indent_ += "  ";
      region();
      indent_.resize(indent_.size() - 2);
      text_ += indent_ + (&region == &regions.back() ? "})" : "}");
    }
    for (const std::string& attribute : attributes) {
      text_ += &attribute == attributes.data() ? " {" : ", ";
      text_ += attribute;
    }
    if (!attributes.empty()) text_ += '}';
    const std::string types = joined(results, &Named::type);
    text_ += fmt::format(" : ({}) -> {}\n", joined(operands, &Named::type),
                         results.size() == 1 ? types : "(" + types + ")");
  }

  void begin_block(const Values& arguments) {
    Texts texts;
    for (const auto& [name, type] : arguments) texts.push_back(fmt::format("{}: {}", name, type));
    text_ += fmt::format("{}^bb0({}):\n", indent_.substr(2), fmt::join(texts, ", "));
  }

  Named constant(const Tensor& tensor, std::string type,
                 const std::optional<Quantization>& quantization = {}) {
    Texts attributes = attributes_.entries(prim::Annotate{quantization});
    attributes.push_back("value = " + attributes_.text(tensor));
    Named value = fresh(std::move(type));
    operation("constant", {}, {value}, attributes);
    return value;
  }

  void write_block(const Graph& graph) {
    Values values(graph.values.size());
    const auto define = [&](ValueId id) { return values[id] = fresh(type_text(graph.type(id))); };
    // A constant stands right before its first reader.
    const auto use = [&](ValueId id) {
      const Type& type = graph.type(id);
      if (values[id].name.empty()) {
        values[id] = constant(*graph.constant(id), type_text(type), type.quantization);
      }
      return values[id];
    };

    Values arguments;
    for (const Port& port : graph.inputs) arguments.push_back(define(port.value));
    begin_block(arguments);
    for (const Node& node : graph.nodes) {
      Values operands;
      for (const ValueId input : node.inputs) operands.push_back(use(input));
      Values results;
      for (const ValueId output : node.outputs) results.push_back(define(output));
      operation(name_of(node.primitive), operands, results, attributes_of(node),
                regions_of(node, graph));
    }
    Values outputs;
    for (const Port& port : graph.outputs) outputs.push_back(use(port.value));
    operation("return", outputs, {}, {});
  }

  Texts attributes_of(const Node& node) {
    Texts entries =
        std::visit([this](const auto& each) { return attributes_.entries(each); }, node.primitive);
    // Not a location, which mlir-opt would drop.
    std::vector<Texts> origins;
    origins.reserve(node.origins.size());
    for (const Origin& origin : node.origins) origins.push_back({origin.name, origin.op_type});
    if (!origins.empty()) entries.push_back("origins = " + attributes_.text(origins));
    return entries;
  }

  Regions regions_of(const Node& node, const Graph& graph) {
    if (node.as<prim::Map>() != nullptr)
      return {[this, &node, &graph] { write_expression(node, graph); }};
    Regions regions;
    for (const Graph* inner : subgraphs_of(node.primitive)) {
      regions.emplace_back([this, inner] { write_block(*inner); });
    }
    return regions;
  }

  void write_expression(const Node& map, const Graph& graph) {
    const auto element = [](DType dtype) { return std::string(enumerator_name(dtype)); };
    Values arguments;
    for (const ValueId x : map.inputs) arguments.push_back(fresh(element(graph.type(x).dtype)));
    begin_block(arguments);
    Values values;
    for (const expr::Instruction& instruction : map.as<prim::Map>()->expr.code) {
      if (instruction.op == expr::Op::input) {
        values.push_back(arguments[instruction.integer]);
      } else if (instruction.op == expr::Op::constant) {
        values.push_back(constant(value_of(instruction), element(instruction.dtype)));
      } else {
        Values operands(arity(instruction.op));
        for (size_t i = 0; i < operands.size(); ++i) operands[i] = values[instruction.operands[i]];
        values.push_back(fresh(element(instruction.dtype)));
        operation(name_of(instruction.op), operands, {values.back()}, {});
      }
    }
    operation("return", {values.back()}, {}, {});
  }

  AttributeWriter attributes_;
  std::string text_;
  std::string indent_;
  int count_ = 0;
};

}  // namespace

std::string write_graph(const Graph& graph, bool weights) {
  return Writer(weights).run(graph);
}

}  // namespace tenon::mlir
