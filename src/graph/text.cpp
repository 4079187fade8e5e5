// Types and graphs as text.

#include "base/fail.h"
#include "graph/fields.h"
#include "graph/graph.h"

namespace tenon {
namespace {

std::string text_of(const std::vector<prim::Window>& windows) {
  std::vector<std::string> parts;
  parts.reserve(windows.size());
  for (const prim::Window& window : windows) {
    parts.push_back(fmt::format("size {} stride {} dilation {} pads {}, {}", window.size,
                                window.stride, window.dilation, window.pad_before,
                                window.pad_after));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// The attributes that the output's type does not show.
struct Attributes {
  std::string operator()(const auto& /*primitive*/) const { return ""; }
  std::string operator()(const prim::Map& map) const { return to_string(map.expr); }
  std::string operator()(const prim::Conv& conv) const {
    return fmt::format("{}groups {}; {}", conv.transposed ? "transposed; " : "", conv.groups,
                       text_of(conv.windows));
  }
  std::string operator()(const prim::Pool& pool) const {
    return fmt::format("{}; {}", enumerator_name(pool.kind), text_of(pool.windows));
  }
  std::string operator()(const prim::Reduce& reduce) const {
    return fmt::format("{} over {}", enumerator_name(reduce.kind), reduce.axes);
  }
  std::string operator()(const prim::Softmax& softmax) const {
    return fmt::format("{}axis {}", softmax.log ? "log; " : "", softmax.axis);
  }
  std::string operator()(const prim::Normalize& normalize) const {
    return fmt::format("over {}", normalize.axes);
  }
  std::string operator()(const prim::Transpose& transpose) const {
    return fmt::format("{}", transpose.order);
  }
  std::string operator()(const prim::Slice& slice) const {
    std::vector<std::string> parts;
    parts.reserve(slice.ranges.size());
    for (const auto& range : slice.ranges) {
      parts.push_back(fmt::format("from {} by {}", range.start, range.step));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }
  std::string operator()(const prim::Pad& pad) const {
    return fmt::format("{}; before {}", enumerator_name(pad.mode), pad.before);
  }
  std::string operator()(const prim::Gather& gather) const {
    return fmt::format("{}; axis {}", enumerator_name(gather.kind), gather.axis);
  }
  std::string operator()(const prim::Scatter& scatter) const { return (*this)(scatter.where); }
  std::string operator()(const prim::Resize& resize) const {
    return std::string(enumerator_name(resize.mode));
  }
  std::string operator()(const prim::Sizes& sizes) const {
    return fmt::format("{}", fmt::join(sizes.values, ", "));
  }
  std::string operator()(const prim::Custom& custom) const {
    return fmt::format("{}::{} version {}", custom.domain, custom.name, custom.version);
  }
  std::string operator()(const prim::Assume& assume) const { return assume.condition.to_string(); }
  std::string operator()(const prim::Bind& bind) const {
    return fmt::format("{}", fmt::join(Dims(bind.symbols.begin(), bind.symbols.end()), ", "));
  }
};

/// Types are shown where values are defined, and at each use of a constant.
std::string text_of(const Graph& graph, const std::vector<ValueId>& values, bool defined) {
  std::vector<std::string> parts;
  for (const ValueId value : values) {
    const bool is_constant = graph.constant(value) != nullptr;
    parts.push_back(fmt::format("%{}", value));
    if (defined || is_constant) {
      parts.back() += (is_constant ? ": constant " : ": ") + to_string(graph.type(value));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void append(std::string& text, const Graph& graph, const std::string& indent) {
  for (const Port& input : graph.inputs) {
    text +=
        fmt::format("{}input '{}' {}\n", indent, input.name, text_of(graph, {input.value}, true));
  }
  for (const Node& node : graph.nodes) {
    text += indent;
    if (!node.outputs.empty()) text += text_of(graph, node.outputs, true) + " = ";
    text += fmt::format("{}({})", name_of(node.primitive), text_of(graph, node.inputs, false));
    const std::string attributes = std::visit(Attributes{}, node.primitive);
    text += attributes.empty() ? "\n" : fmt::format(" {{{}}}\n", attributes);
    if (const auto* branches = node.as<prim::If>()) {
      append(text, *branches->then_branch, indent + "  then: ");
      append(text, *branches->else_branch, indent + "  else: ");
    }
    if (const auto* loop = node.as<prim::Loop>()) append(text, *loop->body, indent + "  body: ");
  }
  for (const Port& output : graph.outputs) {
    text += fmt::format("{}output '{}' {}\n", indent, output.name,
                        text_of(graph, {output.value}, false));
  }
}

}  // namespace

std::string to_string(const Type& type) {
  return fmt::format("{}{}[{}]", type.quantization ? "quantised " : "", name_of(type.dtype),
                     fmt::join(type.shape, ", "));
}

std::string describe(const std::vector<Origin>& origins) {
  if (origins.empty()) return "an unnamed node";
  const Origin& origin = origins.front();
  if (origin.name.empty()) return fmt::format("an unnamed node ({})", origin.op_type);
  return fmt::format("node '{}' ({})", origin.name, origin.op_type);
}

std::string to_string(const Graph& graph) {
  std::string text;
  append(text, graph, "");
  return text;
}

}  // namespace tenon
