#include "cpu/plan/layers.h"

#include <algorithm>

#include "base/dtype.h"
#include "cpu/plan/chain.h"
#include "cpu/plan/filters.h"
#include "cpu/plan/mixed/tails.h"
#include "cpu/plan/primitives.h"
#include "cpu/plan/rectified.h"
#include "cpu/plan/stages/stages.h"

namespace tenon::cpu {
namespace {

Extent extent_of(const Graph& graph, ValueId image) {
  const Dims& shape = graph.type(image).shape;
  return {shape[1].value(), shape[2].value(), shape[3].value(), graph.type(image).dtype};
}

Sliding sliding_of(const prim::Window& window) {
  return {window.size, window.stride, window.dilation, window.pad_before.value()};
}

/// Whether floats hold an integer layer's sums exactly.
bool fits_floats(const Layer& layer, const Filter& filter) {
  const int64_t room = (int64_t{1} << 24) - layer.vertical.size * layer.horizontal.size * 255 * 255;
  const auto fits = [&](int64_t bias) { return std::abs(bias) < room; };
  return fits(0) && (!filter.bias || std::ranges::all_of(filter.bias->values<int32_t>(), fits));
}

/// The `Map` after a dot, in floats or with conversions.
Planner::Tail absorb_tail(Planner& planner) {
  std::optional<Planner::Tail> tail = absorb_conversion(planner);
  return tail ? std::move(*tail) : planner.absorb_epilogue();
}

/// True for a 1 x 1 convolution of images so small that the whole batch should share its pass over
/// the weights.
bool is_product(const Graph& graph, const Node& node) {
  constexpr int64_t kFewPixels = 36;
  const auto* conv = node.as<prim::Conv>();
  const auto is_point = [](const prim::Window& window) {
    return window.size == 1 && window.stride == 1 && window.pad_before == 0 &&
           window.pad_after == 0;
  };
  if (!conv || conv->groups != 1 || !std::ranges::all_of(conv->windows, is_point)) return false;
  const Dims& shape = graph.type(node.inputs[0]).shape;
  const int64_t batch = shape[0].value();
  return batch > 1 && product(shape).value() <= batch * kFewPixels * shape.back().value();
}

/// A line of layers while it is being collected.
class Line {
 public:
  Line(Planner& planner, ValueId input)
      : planner_(planner),
        graph_(planner.graph()),
        input_(input),
        batch_(graph_.type(input).shape[0].value()) {}

  void add_map(const Node& node, Epilogue epilogue) {
    result_ = node.outputs[0];
    add(map_stage(extent_of(graph_, input_), std::move(epilogue), planner_.machine()));
  }

  void add_upsampling(const Node& node, std::span<const ValueId> parts) {
    std::vector<View> views;
    for (const ValueId part : parts) views.push_back(planner_.repeated_input(part));
    result_ = node.outputs[0];
    add(upsample_stage(extent_of(graph_, result_), std::move(views), planner_.machine()));
  }

  void add_layer(const Node& node) {
    const auto* conv = node.as<prim::Conv>();
    const auto& windows = conv ? conv->windows : node.as<prim::Pool>()->windows;
    result_ = node.outputs[0];
    Layer layer{extent_of(graph_, node.inputs[0]),
                extent_of(graph_, result_),
                sliding_of(windows[0]),
                sliding_of(windows[1]),
                {},
                is_rectified(graph_, node.inputs[0])};
    if (conv) {
      add_conv(std::move(layer), *conv, filter_of(graph_, node));
    } else if (layer.input.dtype == DType::f32) {
      add(pool_stage(with_tail(std::move(layer), planner_.absorb_epilogue()),
                     *node.as<prim::Pool>(), planner_.machine()));
    } else {
      add(byte_pool_stage(layer, planner_.machine()));
    }
    if (result_ == node.outputs[0]) add_conversion(absorb_conversion(planner_));
  }

  /// Takes the layers that follow, and emits the steps.
  void finish() {
    while (const Node* next = planner_.follower(result_)) {
      if (!is_layer(graph_, *next)) break;
      planner_.absorb_follower();
      add_layer(*next);
    }

    View in = planner_.input(input_, takes_planes_ ? Layout::any : Layout::unit_inner);
    if (takes_planes_ && in.strides[2] != 1) in = planner_.input(input_, Layout::unit_inner);
    std::vector<Chain> chains = form_chains(stages_, batch_, planner_.machine());
    for (Chain& chain : chains) {
      const auto [height, width, channels, dtype] = chain.stages.back()->output;
      View out = &chain == &chains.back()
                     ? planner_.output(result_, Layout::rows)
                     : planner_.temporary(dtype, {batch_, height, width, channels});
      planner_.emit(chain_step(std::move(chain), std::move(in), out));
      in = std::move(out);
    }
  }

 private:
  void add(StagePointer stage) {
    stage->origins = planner_.take_origins();
    stages_.push_back(std::move(stage));
  }

  Layer with_tail(Layer layer, Planner::Tail tail) {
    result_ = tail.result;
    layer.output.dtype = graph_.type(result_).dtype;
    layer.epilogue = std::move(tail.epilogue);
    return layer;
  }

  /// For the stages that write only the type that they compute in.
  void add_conversion(std::optional<Planner::Tail> tail) {
    if (!tail) return;
    result_ = tail->result;
    add(map_stage(stages_.back()->output, std::move(tail->epilogue), planner_.machine()));
  }

  void add_conv(Layer layer, const prim::Conv& conv, Filter filter) {
    const Machine& machine = planner_.machine();
    PackCache& packs = planner_.packs();
    const auto in_floats = [&] { return with_tail(std::move(layer), planner_.absorb_epilogue()); };
    const bool is_float = filter.packed == DType::f32;
    filter.groups = conv.groups;
    filter.use_conv_order();
    const bool is_depthwise = suits_stencil(layer, filter, machine);

    if (conv.transposed) {
      for (StagePointer& stage : transposed_stages(in_floats(), filter, machine, packs))
        add(std::move(stage));
    } else if (is_depthwise && is_float) {
      add(depthwise_stage(in_floats(), filter, machine, packs));
    } else if (is_depthwise && add_integer_depthwise(layer, filter)) {
      return;
    } else if (const auto form = winograd_form(layer, filter, machine, batch_)) {
      add(winograd_stage(in_floats(), filter, *form, batch_, machine, packs));
    } else {
      if (stages_.empty()) takes_planes_ = layer.input.channels <= kMostPlanes;
      layer = with_tail(std::move(layer), absorb_tail(planner_));
      add(is_float ? direct_stage(std::move(layer), std::move(filter), machine, packs)
                   : integer_stage(std::move(layer), std::move(filter), batch_, machine, packs));
    }
  }

  /// On whole numbers in floats, between two conversions.
  bool add_integer_depthwise(Layer layer, const Filter& filter) {
    std::optional<Planner::Tail> tail =
        fits_floats(layer, filter) ? absorb_conversion(planner_, true) : std::nullopt;
    if (!tail) return false;
    add(map_stage(layer.input, centering(filter.input), planner_.machine()));
    layer.input.dtype = layer.output.dtype = DType::f32;
    add(depthwise_stage(std::move(layer), filter, planner_.machine(), planner_.packs()));
    add_conversion(std::move(tail));
    return true;
  }

  Planner& planner_;
  const Graph& graph_;
  ValueId input_;
  ValueId result_ = -1;
  int64_t batch_;
  std::vector<StagePointer> stages_;
  bool takes_planes_ = false;
};

bool plan_map_before_layer(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const Node* next = planner.follower(node.outputs[0]);
  if (!next || !is_layer(graph, *next)) return false;
  const auto image = std::ranges::find_if(node.inputs, [&](ValueId value) {
    return graph.type(value).shape == graph.type(node.outputs[0]).shape &&
           !planner.upsamplings().repeats(value);
  });
  if (image == node.inputs.end()) return false;
  std::optional<Epilogue> epilogue = planner.as_epilogue(node, *image);
  if (!epilogue) epilogue = as_conversion(planner, node, *image);
  if (!epilogue) return false;

  Line line(planner, *image);
  line.add_map(node, std::move(*epilogue));
  line.finish();
  return true;
}

/// A product with constant weights is a 1 x 1 convolution of an image that is one pixel wide.
void plan_product(Planner& planner, const Node& node, Filter filter) {
  View in = planner.input(node.inputs[0], Layout::rows);
  std::optional<View> bias;
  if (node.inputs.size() > 2 && !filter.bias) bias = planner.input(node.inputs[2], Layout::dense);
  auto [result, epilogue] = absorb_tail(planner);
  View out = planner.output(result, Layout::rows);
  const int64_t rows = in.size() / in.shape.back();
  const auto as_image = [&](const View& view) {
    const int64_t stride = row_stride(view);
    return View{view.buffer,
                view.offset,
                view.dtype,
                {1, rows, 1, view.shape.back()},
                {0, stride, stride, 1}};
  };
  const StagePointer stage = direct_stage({{rows, 1, in.shape.back(), in.dtype},
                                           {rows, 1, out.shape.back(), out.dtype},
                                           {},
                                           {},
                                           std::move(epilogue),
                                           is_rectified(planner.graph(), node.inputs[0]),
                                           std::move(bias)},
                                          std::move(filter), planner.machine(), planner.packs());
  stage->name = in.dtype == DType::f32 ? "matmul" : "matmul-int8";
  Step step =
      chain_step(form_chains({&stage, 1}, 1, planner.machine())[0], as_image(in), as_image(out));
  step.reads[0] = std::move(in);
  step.writes[0] = std::move(out);
  planner.emit(std::move(step));
}

}  // namespace

bool is_layer(const Graph& graph, const Node& node) {
  const auto* conv = node.as<prim::Conv>();
  if ((!conv && !node.as<prim::Pool>()) || is_product(graph, node)) return false;
  const Type& input = graph.type(node.inputs[0]);
  if (input.rank() != 4 || product(graph.type(node.outputs[0]).shape) == 0) return false;
  if (conv) return has_filter(graph, node) && (input.dtype == DType::f32 || !conv->transposed);
  return input.dtype == DType::f32 ||
         (is_byte(input.dtype) && node.as<prim::Pool>()->kind == prim::Pool::Kind::max);
}

bool plan_layers(Planner& planner, const Node& node) {
  if (node.as<prim::Map>()) return plan_map_before_layer(planner, node);
  if (!is_layer(planner.graph(), node)) return false;
  Line line(planner, node.inputs[0]);
  line.add_layer(node);
  line.finish();
  return true;
}

void plan_upsampled_layers(Planner& planner, const Node& node) {
  const std::vector<ValueId>& parts = node.as<prim::Concat>() ? node.inputs : node.outputs;
  // The line's input only gives the batch and names the step: the stage reads all parts itself.
  const bool is_stored = !planner.upsamplings().repeats(parts[0]);
  Line line(planner, is_stored ? parts[0] : planner.graph().producer(parts[0])->inputs[0]);
  line.add_upsampling(node, parts);
  line.finish();
}

bool plan_node(Planner& planner, const Node& node, const prim::Conv& /*conv*/) {
  const Graph& graph = planner.graph();
  if (!is_product(graph, node) || !has_filter(graph, node)) return plan_layers(planner, node);
  Filter filter = filter_of(graph, node);
  filter.strides = {filter.weights.shape()[1], 1};
  plan_product(planner, node, std::move(filter));
  return true;
}

bool plan_node(Planner& planner, const Node& node, const prim::Pool& /*pool*/) {
  return plan_layers(planner, node);
}

bool plan_node(Planner& planner, const Node& node, const prim::MatMul& /*matmul*/) {
  const Graph& graph = planner.graph();
  if (graph.type(node.inputs[1]).rank() != 2 || !has_filter(graph, node)) {
    return plan_batched_matmul(planner, node);
  }
  Filter filter = filter_of(graph, node);
  filter.strides = {1, filter.weights.shape()[1]};
  plan_product(planner, node, std::move(filter));
  return true;
}

}  // namespace tenon::cpu
