#include "engine/file/formulas.h"
#include "engine/file/graph_section.h"
#include "engine/file/numbering.h"
#include "plugin/custom.h"

namespace tenon::file {
namespace {

using flatbuffers::Offset;

// Structs are taken apart by structured bindings, so that a new field cannot be forgotten here.
// Arguments that write are gathered in braces or in statements of their own, since the order of a
// call's arguments, and so the file, would depend on the compiler.
class Writer {
 public:
  GraphSections run(const Graph& graph) && {
    // A value that compares equal to its default may still differ from it, as -0.0 does.
    out_.ForceDefaults(true);
    formulas_.finish(out_, write(graph));
    sections_.graph.add(out_);
    return std::move(sections_);
  }

 private:
  /// A vector of whatever `write` makes of each item.
  template <class Items>
  auto list(const Items& items) {
    std::vector<decltype(write(*items.begin()))> written;
    written.reserve(items.size());
    for (const auto& item : items) written.push_back(write(item));
    return out_.CreateVector(written);
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Number write(Number number) {
    return number;
  }
  static schema::Layout write(prim::Custom::Layout layout) { return encode(layout); }
  uint32_t write(const Dim& dim) { return formulas_.add(dim); }
  uint32_t write(const Symbol& symbol) { return formulas_.add(Dim(symbol)); }
  Offset<flatbuffers::String> write(const std::string& text) {
    return out_.CreateSharedString(text);
  }

  Offset<schema::Tensor> write(const Tensor& tensor) {
    return write_tensor(out_, tensor, sections_.weights.add(tensor));
  }

  Offset<schema::Quantization> write(const std::optional<Quantization>& quantization) {
    if (!quantization) return 0;
    const auto& [scales, zero_points, axis] = *quantization;
    return schema::CreateQuantizationDirect(out_, &scales, &zero_points, axis);
  }

  Offset<schema::Type> write(const Type& type) {
    const auto& [dtype, shape, quantization] = type;
    const auto dims = list(shape);
    return schema::CreateType(out_, encode(dtype), dims, write(quantization));
  }

  Offset<schema::Instruction> write(const expr::Instruction& instruction) {
    const auto& [op, dtype, operands, integer, real] = instruction;
    return schema::CreateInstruction(out_, encode(op), encode(dtype),
                                     list(std::span(operands).first(arity(op))), integer, real);
  }

  Offset<schema::Map> write(const prim::Map& map) {
    const auto& [expression] = map;
    const auto& [code] = expression;
    return schema::CreateMap(out_, list(code));
  }

  Offset<schema::Window> write(const prim::Window& window) {
    const auto& [size, stride, dilation, pad_before, pad_after] = window;
    const uint32_t before = write(pad_before);
    return schema::CreateWindow(out_, size, stride, dilation, before, write(pad_after));
  }

  Offset<schema::Conv> write(const prim::Conv& conv) {
    const auto& [windows, groups, transposed] = conv;
    return schema::CreateConv(out_, list(windows), groups, transposed);
  }

  Offset<schema::MatMul> write(const prim::MatMul& /*matmul*/) {
    static_assert(std::is_empty_v<prim::MatMul>);
    return schema::CreateMatMul(out_);
  }

  Offset<schema::Pool> write(const prim::Pool& pool) {
    const auto& [kind, windows, overhang, count_padding] = pool;
    const auto sliding = list(windows);
    return schema::CreatePool(out_, encode(kind), sliding, list(overhang), count_padding);
  }

  Offset<schema::Reduce> write(const prim::Reduce& reduce) {
    const auto& [kind, axes] = reduce;
    return schema::CreateReduce(out_, encode(kind), list(axes));
  }

  Offset<schema::Softmax> write(const prim::Softmax& softmax) {
    const auto& [axis, log] = softmax;
    return schema::CreateSoftmax(out_, axis, log);
  }

  Offset<schema::Normalize> write(const prim::Normalize& normalize) {
    const auto& [axes, epsilon] = normalize;
    return schema::CreateNormalize(out_, list(axes), epsilon);
  }

  Offset<schema::Attention> write(const prim::Attention& attention) {
    const auto& [scale] = attention;
    return schema::CreateAttention(out_, scale);
  }

  Offset<schema::Reshape> write(const prim::Reshape& reshape) {
    const auto& [shape] = reshape;
    return schema::CreateReshape(out_, list(shape));
  }

  Offset<schema::Transpose> write(const prim::Transpose& transpose) {
    const auto& [order] = transpose;
    return schema::CreateTranspose(out_, list(order));
  }

  Offset<schema::Range> write(const prim::Slice::Range& range) {
    const auto& [start, count, step] = range;
    const uint32_t first = write(start);
    return schema::CreateRange(out_, first, write(count), step);
  }

  Offset<schema::Slice> write(const prim::Slice& slice) {
    const auto& [ranges] = slice;
    return schema::CreateSlice(out_, list(ranges));
  }

  Offset<schema::Broadcast> write(const prim::Broadcast& broadcast) {
    const auto& [shape] = broadcast;
    return schema::CreateBroadcast(out_, list(shape));
  }

  Offset<schema::Annotate> write(const prim::Annotate& annotate) {
    const auto& [quantization] = annotate;
    return schema::CreateAnnotate(out_, write(quantization));
  }

  Offset<schema::Concat> write(const prim::Concat& concat) {
    const auto& [axis] = concat;
    return schema::CreateConcat(out_, axis);
  }

  Offset<schema::Pad> write(const prim::Pad& pad) {
    const auto& [mode, before, after] = pad;
    const auto first = list(before);
    return schema::CreatePad(out_, encode(mode), first, list(after));
  }

  Offset<schema::Gather> write(const prim::Gather& gather) {
    const auto& [kind, axis] = gather;
    return schema::CreateGather(out_, encode(kind), axis);
  }

  Offset<schema::Scatter> write(const prim::Scatter& scatter) {
    const auto& [where, combine] = scatter;
    return schema::CreateScatter(out_, write(where), encode(combine));
  }

  Offset<schema::ResizeAxis> write(const std::optional<prim::Resize::Axis>& axis) {
    if (!axis) return schema::CreateResizeAxis(out_);
    const auto& [size, scale, crop_start, crop_end, computed] = *axis;
    return create(schema::CreateResizeAxis,
                  std::tuple{std::optional(write(size)), scale, crop_start, crop_end,
                             computed ? list(*computed) : 0});
  }

  Offset<schema::Resize> write(const prim::Resize& resize) {
    const auto& [axes, mode, coordinates, rounding, cubic_coefficient, extrapolation, antialias,
                 exclude_outside] = resize;
    return schema::CreateResize(out_, list(axes), encode(mode), encode(coordinates),
                                encode(rounding), cubic_coefficient, extrapolation, antialias,
                                exclude_outside);
  }

  Offset<schema::TopK> write(const prim::TopK& top) {
    const auto& [axis, count, largest] = top;
    return schema::CreateTopK(out_, axis, write(count), largest);
  }

  Offset<schema::Nms> write(const prim::Nms& nms) {
    const auto& [count, centered] = nms;
    return schema::CreateNms(out_, write(count), centered);
  }

  Offset<schema::NonZero> write(const prim::NonZero& non_zero) {
    const auto& [count] = non_zero;
    return schema::CreateNonZero(out_, write(count));
  }

  Offset<schema::Sizes> write(const prim::Sizes& sizes) {
    const auto& [values, shape] = sizes;
    const auto dims = list(values);
    return schema::CreateSizes(out_, dims, list(shape));
  }

  Offset<schema::Iota> write(const prim::Iota& iota) {
    const auto& [count] = iota;
    return schema::CreateIota(out_, write(count));
  }

  Offset<schema::Bind> write(const prim::Bind& bind) {
    const auto& [symbols] = bind;
    return schema::CreateBind(out_, list(symbols));
  }

  Offset<schema::If> write(const prim::If& choice) {
    const auto& [then_branch, else_branch, results, symbols] = choice;
    return create(schema::CreateIf, std::tuple{write(*then_branch), write(*else_branch),
                                               list(results), list(symbols)});
  }

  Offset<schema::Loop> write(const prim::Loop& loop) {
    const auto& [body, carried, results, symbols] = loop;
    return create(schema::CreateLoop,
                  std::tuple{write(*body), carried, list(results), list(symbols)});
  }

  Offset<schema::Assume> write(const prim::Assume& assume) {
    const auto& [condition, otherwise] = assume;
    return create(schema::CreateAssume, std::tuple{write(condition), write(otherwise)});
  }

  Offset<schema::Seed> write(const prim::Seed& /*seed*/) {
    static_assert(std::is_empty_v<prim::Seed>);
    return schema::CreateSeed(out_);
  }

  Offset<schema::BitCast> write(const prim::BitCast& cast) {
    const auto& [dtype] = cast;
    return schema::CreateBitCast(out_, encode(dtype));
  }

  Offset<schema::Attribute> write(const prim::Custom::Attributes::value_type& attribute) {
    const auto& [name, value] = attribute;
    static_assert(std::variant_size_v<prim::Custom::Attribute> == 6);
    const auto* integer = std::get_if<int64_t>(&value);
    const auto* real = std::get_if<float>(&value);
    const auto* text = std::get_if<std::string>(&value);
    const auto* integers = std::get_if<std::vector<int64_t>>(&value);
    const auto* reals = std::get_if<std::vector<float>>(&value);
    const auto* tensor = std::get_if<Tensor>(&value);
    return create(schema::CreateAttribute,
                  std::tuple{write(name), integer ? std::optional(*integer) : std::nullopt,
                             real ? std::optional(*real) : std::nullopt, text ? write(*text) : 0,
                             integers ? list(*integers) : 0, reals ? list(*reals) : 0,
                             tensor ? write(*tensor) : 0});
  }

  Offset<schema::Custom> write(const prim::Custom& custom) {
    const auto& [domain, name, version, attributes, input_layouts, output_layouts, results, symbols,
                 kernel] = custom;
    const auto saved = std::make_shared<std::vector<std::byte>>(plugin::save_state(custom));
    const Tensor state(DType::u8, {std::ssize(*saved)}, saved->data(), saved);
    return create(
        schema::CreateCustom,
        std::tuple{write(domain), write(name), version, list(attributes), list(input_layouts),
                   list(output_layouts), list(results), list(symbols),
                   write_tensor(out_, state, sections_.plugin_state.add(state))});
  }

  Offset<schema::Value> write(const Value& value) {
    const auto& [type, constant, producer] = value;
    if (producer >= 0) return schema::CreateValue(out_);
    return create(schema::CreateValue, std::tuple{write(type), constant ? write(*constant) : 0});
  }

  Offset<schema::Origin> write(const Origin& origin) {
    const auto& [name, op_type] = origin;
    return create(schema::CreateOrigin, std::tuple{write(name), write(op_type)});
  }

  template <class Table>
  static std::pair<schema::Primitive, Offset<void>> tagged(Offset<Table> table) {
    static_assert(schema::PrimitiveTraits<Table>::enum_value != schema::Primitive::NONE);
    return {schema::Primitive{schema::PrimitiveTraits<Table>::enum_value}, table.Union()};
  }

  std::pair<schema::Primitive, Offset<void>> write_tagged(const Primitive& primitive) {
    const auto* resize = std::get_if<prim::Resize>(&primitive);
    const auto is_computed = [](const auto& axis) { return axis && axis->computed; };
    if (resize != nullptr && std::ranges::any_of(resize->axes, is_computed)) {
      return tagged(schema::CreateComputedResize(out_, write(*resize)));
    }
    return std::visit([this](const auto& each) { return tagged(this->write(each)); }, primitive);
  }

  Offset<schema::Node> write(const Node& node) {
    const auto& [primitive, inputs, outputs, origins] = node;
    const auto [tag, table] = write_tagged(primitive);
    return create(schema::CreateNode,
                  std::tuple{tag, table, list(inputs), list(outputs), list(origins)});
  }

  Offset<schema::Port> write(const Port& port) {
    const auto& [name, value] = port;
    return schema::CreatePort(out_, write(name), value);
  }

  Offset<schema::Graph> write(const Graph& graph) {
    const auto& [values, nodes, inputs, outputs] = graph;
    return create(schema::CreateGraph,
                  std::tuple{list(values), list(nodes), list(inputs), list(outputs)});
  }

  template <class Table, class... Parameters, class... Fields>
  Offset<Table> create(Offset<Table> (*function)(flatbuffers::FlatBufferBuilder&, Parameters...),
                       const std::tuple<Fields...>& fields) {
    return std::apply([&](const auto&... each) { return function(out_, each...); }, fields);
  }

  flatbuffers::FlatBufferBuilder out_;
  FormulaWriter formulas_;
  GraphSections sections_;
};

}  // namespace

GraphSections write_graph(const Graph& graph) {
  return Writer().run(graph);
}

Offset<schema::Tensor> write_tensor(flatbuffers::FlatBufferBuilder& builder, const Tensor& tensor,
                                    uint64_t offset) {
  return schema::CreateTensorDirect(builder, encode(tensor.dtype()), &tensor.shape(), offset);
}

}  // namespace tenon::file
