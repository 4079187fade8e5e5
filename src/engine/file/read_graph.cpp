#include <algorithm>

#include "engine/file/formulas.h"
#include "engine/file/graph_section.h"
#include "engine/file/numbering.h"
#include "engine/file/numbers.h"
#include "expr/typing.h"
#include "graph/rules/rules.h"
#include "plugin/custom.h"

namespace tenon::file {
namespace {

using flatbuffers::Vector;
using schema::SectionKind;

/// A custom node that has no kernel yet. Moving its graph leaves these pointers valid.
struct Dormant {
  Node* node = nullptr;
  std::vector<const Value*> inputs;
  Tensor state;
};

Value& value_at(Graph& graph, ValueId id) {
  if (id < 0 || id >= std::ssize(graph.values)) invalid("there is no value %{}", id);
  return graph.values[id];
}

class Reader {
 public:
  explicit Reader(const Container& container)
      : container_(container),
        graph_(container.checked(SectionKind::graph)),
        weights_(container.checked(SectionKind::weights)),
        plugin_state_(container.checked(SectionKind::plugin_state)) {}

  Graph run() {
    const auto* model = container_.root<schema::Model>(graph_);
    if (model == nullptr) invalid("it is malformed");
    dims_ = read_formulas(*model);
    Graph graph = read(model->graph());
    verify(graph);
    return graph;
  }

  const std::vector<Dormant>& dormant() const { return dormant_; }

 private:
  /// A vector of whatever `read` makes of each item.
  template <class Stored>
  auto list(const Vector<Stored>* stored) {
    std::vector<decltype(read(stored->Get(0)))> items;
    items.reserve(stored->size());
    for (const auto item : *stored) items.push_back(read(item));
    return items;
  }

  Dim read(uint32_t formula) const {
    if (formula >= dims_.size()) invalid("there is no formula {}", formula);
    return dims_[formula];
  }

  Symbol symbol(uint32_t formula) const {
    std::optional<Symbol> found = read(formula).symbol();
    if (!found) invalid("formula {} is not a symbol", formula);
    return std::move(*found);
  }

  std::vector<Symbol> symbols(const Vector<uint32_t>* formulas) const {
    std::vector<Symbol> found;
    for (const uint32_t formula : *formulas) found.push_back(symbol(formula));
    return found;
  }

  static prim::Custom::Layout read(schema::Layout layout) { return decode(layout); }

  static std::optional<Quantization> read(const schema::Quantization* stored) {
    if (stored == nullptr) return std::nullopt;
    return Quantization{numbers(stored->scales()), numbers(stored->zero_points()), stored->axis()};
  }

  Type read(const schema::Type* stored) {
    Type type{decode(stored->dtype()), list(stored->shape()), read(stored->quantization())};
    // Shape rules trust their operands' types, and run before the graph is verified.
    rules::check_type(type);
    return type;
  }

  static expr::Instruction read(const schema::Instruction* stored) {
    expr::Instruction instruction{.op = decode(stored->op()),
                                  .dtype = decode(stored->dtype()),
                                  .integer = stored->integer(),
                                  .real = stored->real()};
    if (std::cmp_not_equal(stored->operands()->size(), arity(instruction.op))) {
      invalid("{} has {} operands", name_of(instruction.op), stored->operands()->size());
    }
    std::copy(stored->operands()->begin(), stored->operands()->end(), instruction.operands.begin());
    return instruction;
  }

  prim::Map read(const schema::Map* stored) {
    prim::Map map{{list(stored->code())}};
    expr::verify(map.expr);
    return map;
  }

  prim::Window read(const schema::Window* stored) const {
    return {stored->size(), stored->stride(), stored->dilation(), read(stored->pad_before()),
            read(stored->pad_after())};
  }

  prim::Conv read(const schema::Conv* stored) {
    return {list(stored->windows()), stored->groups(), stored->transposed()};
  }

  prim::Pool read(const schema::Pool* stored) {
    return {decode(stored->kind()), list(stored->windows()), list(stored->overhang()),
            stored->count_padding()};
  }

  static prim::Reduce read(const schema::Reduce* stored) {
    return {decode(stored->kind()), numbers(stored->axes())};
  }

  static prim::Softmax read(const schema::Softmax* stored) {
    return {stored->axis(), stored->log()};
  }

  static prim::Normalize read(const schema::Normalize* stored) {
    return {numbers(stored->axes()), stored->epsilon()};
  }

  prim::Slice::Range read(const schema::Range* stored) const {
    return {read(stored->start()), read(stored->count()), stored->step()};
  }

  prim::Pad read(const schema::Pad* stored) {
    return {decode(stored->mode()), list(stored->before()), list(stored->after())};
  }

  static prim::Gather read(const schema::Gather* stored) {
    return {decode(stored->kind()), stored->axis()};
  }

  static prim::Scatter read(const schema::Scatter* stored) {
    return {read(stored->where()), decode(stored->combine())};
  }

  std::optional<prim::Resize::Axis> read(const schema::ResizeAxis* stored) {
    if (!stored->size()) return std::nullopt;
    return {{read(*stored->size()), stored->scale(), stored->crop_start(), stored->crop_end(),
             stored->computed() ? std::optional(list(stored->computed())) : std::nullopt}};
  }

  prim::Resize read(const schema::Resize* stored) {
    return {list(stored->axes()),       decode(stored->mode()),      decode(stored->coordinates()),
            decode(stored->rounding()), stored->cubic_coefficient(), stored->extrapolation(),
            stored->antialias(),        stored->exclude_outside()};
  }

  prim::TopK read(const schema::TopK* stored) const {
    return {stored->axis(), read(stored->count()), stored->largest()};
  }

  prim::Nms read(const schema::Nms* stored) const {
    return {symbol(stored->count()), stored->centered()};
  }

  prim::Sizes read(const schema::Sizes* stored) {
    return {list(stored->values()), numbers(stored->shape())};
  }

  prim::If read(const schema::If* stored) {
    return {std::make_shared<Graph>(read(stored->then_branch())),
            std::make_shared<Graph>(read(stored->else_branch())), list(stored->results()),
            symbols(stored->symbols())};
  }

  prim::Loop read(const schema::Loop* stored) {
    return {std::make_shared<Graph>(read(stored->body())), stored->carried(),
            list(stored->results()), symbols(stored->symbols())};
  }

  prim::Assume read(const schema::Assume* stored) const {
    return {read(stored->condition()), stored->otherwise()->str()};
  }

  prim::Custom::Attribute read(const schema::Attribute* stored) const {
    if (stored->integer()) return *stored->integer();
    if (stored->real()) return *stored->real();
    if (stored->text()) return stored->text()->str();
    if (stored->integers()) return numbers(stored->integers());
    if (stored->reals()) return numbers(stored->reals());
    if (stored->tensor()) return container_.tensor(weights_, *stored->tensor());
    invalid("the attribute '{}' has no value", stored->name()->str());
  }

  prim::Custom read(const schema::Custom* stored) {
    prim::Custom::Attributes attributes;
    for (const auto* each : *stored->attributes()) attributes[each->name()->str()] = read(each);
    return {stored->domain()->str(), stored->name()->str(),         stored->version(),
            std::move(attributes),   list(stored->input_layouts()), list(stored->output_layouts()),
            list(stored->results()), symbols(stored->symbols())};
  }

  Primitive primitive_of(const schema::Node& node) {
    using Tag = schema::Primitive;
    switch (node.primitive_type()) {
      case Tag::Map: return read(node.primitive_as_Map());
      case Tag::Conv: return read(node.primitive_as_Conv());
      case Tag::MatMul: return prim::MatMul{};
      case Tag::Pool: return read(node.primitive_as_Pool());
      case Tag::Reduce: return read(node.primitive_as_Reduce());
      case Tag::Softmax: return read(node.primitive_as_Softmax());
      case Tag::Normalize: return read(node.primitive_as_Normalize());
      case Tag::Attention: return prim::Attention{node.primitive_as_Attention()->scale()};
      case Tag::Reshape: return prim::Reshape{list(node.primitive_as_Reshape()->shape())};
      case Tag::Transpose: return prim::Transpose{numbers(node.primitive_as_Transpose()->order())};
      case Tag::Slice: return prim::Slice{list(node.primitive_as_Slice()->ranges())};
      case Tag::Broadcast: return prim::Broadcast{list(node.primitive_as_Broadcast()->shape())};
      case Tag::Annotate: return prim::Annotate{read(node.primitive_as_Annotate()->quantization())};
      case Tag::Concat: return prim::Concat{node.primitive_as_Concat()->axis()};
      case Tag::Pad: return read(node.primitive_as_Pad());
      case Tag::Gather: return read(node.primitive_as_Gather());
      case Tag::Scatter: return read(node.primitive_as_Scatter());
      case Tag::Resize: return read(node.primitive_as_Resize());
      case Tag::TopK: return read(node.primitive_as_TopK());
      case Tag::Nms: return read(node.primitive_as_Nms());
      case Tag::NonZero: return prim::NonZero{symbol(node.primitive_as_NonZero()->count())};
      case Tag::Sizes: return read(node.primitive_as_Sizes());
      case Tag::Iota: return prim::Iota{read(node.primitive_as_Iota()->count())};
      case Tag::Bind: return prim::Bind{symbols(node.primitive_as_Bind()->symbols())};
      case Tag::If: return read(node.primitive_as_If());
      case Tag::Custom: return read(node.primitive_as_Custom());
      case Tag::Loop: return read(node.primitive_as_Loop());
      case Tag::Assume: return read(node.primitive_as_Assume());
      case Tag::Seed: return prim::Seed{};
      case Tag::BitCast: return prim::BitCast{decode(node.primitive_as_BitCast()->dtype())};
      case Tag::ComputedResize: return read(node.primitive_as_ComputedResize()->resize());
      case Tag::NONE: break;
    }
    throw UnknownNumber("primitive", static_cast<int>(node.primitive_type()));
  }

  Value read(const schema::Value* stored) {
    Value value;
    if (stored->type()) value.type = read(stored->type());
    if (stored->constant()) value.constant = container_.tensor(weights_, *stored->constant());
    return value;
  }

  static Origin read(const schema::Origin* stored) {
    return {stored->name()->str(), stored->op_type()->str()};
  }

  static Port read(const schema::Port* stored) { return {stored->name()->str(), stored->value()}; }

  Graph read(const schema::Graph* stored) {
    Graph graph{list(stored->values()), {}, list(stored->inputs()), list(stored->outputs())};
    // The shape rules of `If` and `Loop` look at their graphs' ports before they are verified.
    for (const Port& port : graph.inputs) value_at(graph, port.value);
    for (const Port& port : graph.outputs) value_at(graph, port.value);
    graph.nodes.reserve(stored->nodes()->size());
    for (const schema::Node* node : *stored->nodes()) add_node(graph, *node);
    return graph;
  }

  void add_node(Graph& graph, const schema::Node& stored) {
    const auto position = static_cast<int>(graph.nodes.size());
    Node& node = graph.nodes.emplace_back(Node{primitive_of(stored), numbers(stored.inputs()),
                                               numbers(stored.outputs()), list(stored.origins())});
    std::vector<const Value*> inputs;
    std::vector<const Type*> types;
    for (const ValueId input : node.inputs) {
      inputs.push_back(&value_at(graph, input));
      types.push_back(&inputs.back()->type);
    }
    std::vector<Type> results = with_context([&] { return describe(node.origins); },
                                             [&] { return infer(node.primitive, types); });
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      value_at(graph, node.outputs[i]) = {std::move(results[i]), std::nullopt, position};
    }
    if (const auto* custom = stored.primitive_as_Custom()) {
      dormant_.push_back(
          {&node, std::move(inputs), container_.tensor(plugin_state_, *custom->state())});
    }
  }

  const Container& container_;
  const schema::Section& graph_;
  const schema::Section& weights_;
  const schema::Section& plugin_state_;
  /// By formula.
  Dims dims_;
  std::vector<Dormant> dormant_;
};

}  // namespace

Graph read_graph(const Container& container, const plugin::OperatorSet& operators) {
  Reader reader(container);
  Graph graph;
  try {
    graph = reader.run();
  } catch (const UnknownNumber& unknown) {
    container.fail_newer(unknown.what());
  } catch (const Error& error) {
    container.fail_damaged(fmt::format("its graph is not valid ({})", error.what()));
  }

  for (const Dormant& each : reader.dormant()) {
    const Bytes state(static_cast<const std::byte*>(each.state.data()), each.state.bytes());
    with_context(
        [&] { return fmt::format("{}, {}", container.name(), describe(each.node->origins)); },
        [&] {
          plugin::restore(std::get<prim::Custom>(each.node->primitive), each.inputs, state,
                          operators);
        });
  }
  return graph;
}

}  // namespace tenon::file
