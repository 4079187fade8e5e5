#include <algorithm>
#include <numeric>

#include "passes/order.h"
#include "passes/queries.h"
#include "passes/rewrites.h"
#include "passes/rule.h"

namespace tenon::passes {
namespace {

// Splitting a convolution adds a pass over its result, which costs about as much as a few input
// channels do.
constexpr int64_t kFewestSplitChannels = 16;

/// The number of elements if every symbol were the side of a large image. Either choice that
/// follows from it is right; a poor guess only costs time.
double likely_size(const Dims& shape) {
  constexpr int64_t kLikelySymbol = 1024;
  double size = 1;
  for (const Dim& dim : shape) {
    std::vector<int64_t> symbols;
    dim.collect_symbols(symbols);
    Bindings bindings;
    for (const int64_t symbol : symbols) bindings[symbol] = kLikelySymbol;
    size *= static_cast<double>(dim.substitute(bindings).value());
  }
  return size;
}

bool likely_doubles(const Dims& from, const Dims& to) {
  try {
    return likely_size(to) >= 2 * likely_size(from);
  } catch (const InvalidError&) {
    return false;  // The guess divides by zero or overflows, which is no fault of the model.
  }
}

/// Whether `value` is of no use once the pointwise convolutions that read it are rewritten.
bool feeds_only_pointwise_layers(const Graph& graph, const Uses& uses, ValueId value) {
  return !uses.is_output(value) && std::ranges::all_of(uses.readers(value), [&](int reader) {
    return is_pointwise_layer(graph, graph.nodes[reader]);
  });
}

/// Whether the node makes more pixels, each a weighted mean of old ones. That commutes with any
/// affine function of a pixel's channels.
bool is_upsampling(const Graph& graph, const Node* node) {
  if (node == nullptr) return false;
  const prim::Resize& resize = *node->as<prim::Resize>();
  return !resize.axes.front() && !resize.axes.back() && resize.mode != prim::Resize::Mode::cubic &&
         resize.coordinates != prim::Resize::Coordinates::crop_and_resize &&
         likely_doubles(graph.type(node->inputs[0]).shape, graph.type(node->outputs[0]).shape);
}

/// A run of the convolution's input channels: one upsampled image, or neighbours that are not.
struct Part {
  const Node* resize = nullptr;
  std::vector<ValueId> values;
  int64_t channels = 0;
};

using Parts = std::vector<Part>;

std::optional<Parts> find(const Graph& graph, const Uses& uses, const Node& node) {
  if (node.as<prim::Conv>() == nullptr) return std::nullopt;
  const ValueId x = node.inputs[0];
  const Node* resize = produced_by<prim::Resize>(graph, x);
  const Node* concat = produced_by<prim::Concat>(graph, x);
  const Dims& shape = graph.type(x).shape;
  if ((resize == nullptr && concat == nullptr) || !shape.back().is_constant() ||
      !feeds_only_pointwise_layers(graph, uses, x)) {
    return std::nullopt;
  }
  if (is_upsampling(graph, resize)) return Parts{{resize, resize->inputs, shape.back().value()}};
  if (concat == nullptr || concat->as<prim::Concat>()->axis != std::ssize(shape) - 1) {
    return std::nullopt;
  }

  Parts parts;
  for (const ValueId operand : concat->inputs) {
    const Dim& channels = graph.type(operand).shape.back();
    if (!channels.is_constant()) return std::nullopt;
    resize = feeder<prim::Resize>(graph, uses, operand);
    if (channels.value() >= kFewestSplitChannels && is_upsampling(graph, resize)) {
      parts.push_back({resize, resize->inputs, channels.value()});
    } else if (channels != 0) {
      if (parts.empty() || parts.back().resize != nullptr) parts.emplace_back();
      parts.back().values.push_back(operand);
      parts.back().channels += channels.value();
    }
  }
  if (std::ranges::none_of(parts, &Part::resize)) return std::nullopt;
  return parts;
}

ValueId slice_input_channels(Builder& builder, ValueId weights, int64_t first, int64_t count) {
  prim::Slice slice;
  for (const Dim& size : builder.shape(weights)) slice.ranges.push_back({0, size});
  slice.ranges[1] = {first, count};
  return builder.add(std::move(slice), {weights});
}

void replace(Rewriter& rewriter, const Node& node, const Parts& parts) {
  Builder& builder = rewriter.builder();
  const Dims& shape = rewriter.old().type(node.outputs[0]).shape;
  const int channel_axis = static_cast<int>(shape.size()) - 1;

  // A sum would broadcast images that the `Concat` refuses. This refuses them too, and vanishes
  // once the sizes are known to be equal.
  const auto checked = [&](ValueId image) {
    Dims expected = shape;
    expected.back() = builder.shape(image).back();
    return builder.add(prim::Reshape{std::move(expected)}, {image});
  };

  std::vector<ValueId> terms;
  int64_t first = 0;
  for (const Part& part : parts) {
    rewriter.begin(node);
    std::vector<ValueId> inputs = rewriter.translate(node.inputs);
    inputs[0] = builder.add(prim::Concat{channel_axis}, rewriter.translate(part.values));
    if (part.resize == nullptr) inputs[0] = checked(inputs[0]);
    inputs[1] = slice_input_channels(builder, inputs[1], first, part.channels);
    if (!terms.empty()) inputs.resize(2);  // The bias is added once.
    ValueId term = builder.add(node.primitive, std::move(inputs));
    if (part.resize != nullptr) {
      rewriter.begin(*part.resize);
      term = checked(builder.add(part.resize->primitive, {term}));
    }
    terms.push_back(term);
    first += part.channels;
  }

  rewriter.begin(node);
  const auto sum = [](std::span<const expr::Traced> x) {
    return std::accumulate(x.begin() + 1, x.end(), x[0]);
  };
  rewriter.replace(node.outputs[0], builder.map(std::move(terms), sum));
}

}  // namespace

Graph convolve_before_upsampling(Graph graph) {
  return apply_rule(std::move(graph), find, replace);
}

}  // namespace tenon::passes
