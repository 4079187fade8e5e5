#include "cuda/plan/stencil.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/dot/dot.h"
#include "cuda/plan/expression.h"
#include "cuda/plan/plain.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

/// The kernel unrolls a thread's windows, and holds the weights in registers.
bool is_stencil(const Planner& planner, const Node& node, std::span<const prim::Window> windows) {
  if (!dot_type(planner, node) || windows.empty() || windows.size() > 2) return false;
  int64_t span = 1;
  for (const prim::Window& window : windows) {
    if (window.stride > 16 || window.extent() > 1024) return false;
    span *= window.stride == 1 ? window.size : window.extent();
  }
  return span <= 121;
}

StencilMethod choose_method(Planner& planner, const StencilProblem& problem) {
  if (!planner.exact()) return generic_stencil_method(problem);
  const std::vector<StencilMethod> methods = stencil_candidates(problem, planner.target());
  std::vector<std::string> names;
  names.reserve(methods.size());
  for (const StencilMethod& method : methods) names.push_back(method.name());
  return methods[planner.choose(problem.text(), std::move(names))];
}

/// `filter` is the weights and the bias, or empty for a pool.
void emit_stencil(Planner& planner, int kind, const View& image, const Sink& results,
                  std::vector<prim::Window> windows, bool counts_padding,
                  std::span<const View> filter, int input_zero = 0) {
  const auto as_image = [](const View& view) {
    return view.rank() == 4 ? view : split_axis(view, 1, {1, view.shape[1]});
  };
  if (windows.size() == 1) windows.insert(windows.begin(), prim::Window());
  const View input = as_image(image);
  const Sink sink = results.arranged(as_image);

  const auto span = [&](int index) {
    const int size = narrow(input.shape[index + 1]);
    const int pad = narrow(windows[index].pad_before.value());
    return StencilSpan{size,
                       narrow(sink.output.shape[index + 1]),
                       pad,
                       narrow(input.strides[index + 1]),
                       counts_padding ? -pad : 0,
                       narrow(size + (counts_padding ? windows[index].pad_after.value() : 0))};
  };
  const int bytes = static_cast<int>(size_of(input.dtype));
  const StencilProblem stencil{
      {kind, 1, stencil_axis(windows[0]), stencil_axis(windows[1]), input_zero},
      {narrow(input.shape[0]), narrow(input.strides[0]), narrow(input.shape[3]), span(0), span(1)},
      bytes,
      work_of(sink),
      std::min(vector_width(input), 16 / bytes)};

  narrow(sink.output.size());
  StencilMethod method = choose_method(planner, stencil);
  method.tile.backwards = planner.goes_backwards(input, sink.output);
  const auto& [tile, region] = method;
  Call call = region ? planner.call("region.cuh", fmt::format("filter_regions<{}, {}>",
                                                              literal(tile), literal(*region)))
                     : planner.call("stencil.cuh", fmt::format("stencil<{}>", literal(tile)));
  call.sizes(stencil.sizes).reads(input);
  const View unused{input.buffer, 0, DType::f32, {1}, {1}};
  call.reads(filter.empty() ? unused : filter[0])
      .reads(filter.empty() ? unused : filter[1])
      .sink(sink);
  call.threads = method.threads();
  call.grid = method.grid(stencil.sizes);
  call.shared_bytes = method.shared_bytes(bytes);
  call.resident_blocks = method.resident_blocks(bytes);
  const double flops = static_cast<double>(sink.output.size()) * tile.y.taps * tile.x.taps;
  planner.emit(
      {fmt::format("{}{}{} {}", filter.empty() ? "pool" : "depthwise",
                   is_byte(input.dtype) ? "-int8" : "", sink.table ? "+table" : "", method.name()),
       std::move(call), filter.empty() ? flops : 2 * flops});
}

/// As float32 [tap, channel], after `adjust` has had each with its channel.
template <class Adjust>
Tensor taps_of(const Tensor& weights, const Adjust& adjust) {
  const int64_t channels = weights.shape()[0];
  const int64_t taps = weights.size() / channels;
  const Tensor source = converted(weights, DType::f32);
  const Tensor pack(DType::f32, {taps, channels});
  for (int64_t i = 0; i < pack.size(); ++i) {
    const int64_t channel = i % channels;
    pack.values<float>()[i] =
        adjust(source.values<float>()[channel * taps + i / channels], channel);
  }
  return pack;
}

/// Floats hold the sums of a window exactly. Scales and shifts go into the weights and the bias.
void emit_integer_depthwise(Planner& planner, const Node& node, const View& image) {
  auto [terms, sink] = take_integer_layer(planner, node);
  const Tensor& weights = *planner.graph().constant(node.inputs[1]);
  const int64_t channels = weights.shape()[0];
  const bool rescales = !terms.scales.empty();
  const Shape key{terms.fingerprint()};
  const View taps = planner.pack(weights, "cuda integer taps", key, [&] {
    return taps_of(weights, [&](float weight, int64_t channel) {
      return (weight - static_cast<float>(terms.weight_zeros[channel])) *
             (rescales ? terms.scales[channel] : 1);
    });
  });
  const View shifts = planner.pack(weights, "cuda shifts", key, [&] {
    std::vector<float> values = rescales ? terms.shifts : std::vector<float>(channels);
    for (size_t i = 0; rescales && i < terms.bias.size(); ++i)
      values[i] += static_cast<float>(terms.bias[i]) * terms.scales[i];
    return Tensor::from({channels}, values);
  });
  if (!rescales) {
    // A float need not hold a sum with its bias.
    if (!terms.bias.empty()) sink = with_bias(sink, planner.input(node.inputs[2]), DType::i32);
    sink = fed_by(sink, Pointwise::own(DType::f32));
  }
  emit_stencil(planner, StencilTile::kWeighted, image, sink, node.as<prim::Conv>()->windows, false,
               std::array{taps, shifts}, terms.input_zero);
}

}  // namespace

StencilAxis stencil_axis(const prim::Window& window) {
  return {1, narrow(window.size), narrow(window.stride), narrow(window.dilation)};
}

View pack_taps(Planner& planner, const Node& node) {
  const Tensor& weights = *planner.graph().constant(node.inputs[1]);
  return planner.pack(weights, "cuda taps", {}, [&] {
    return taps_of(weights, [](float weight, int64_t /*channel*/) { return weight; });
  });
}

bool is_depthwise_stencil(const Planner& planner, const Node& node) {
  const auto* conv = node.as<prim::Conv>();
  if (conv == nullptr || conv->transposed || conv->groups == 1) return false;
  const Shape weights = planner.shape(node.inputs[1]);
  return weights[0] == conv->groups && weights[1] == 1 &&
         is_stencil(planner, node, conv->windows) && has_constant_weights(planner, node);
}

void plan_depthwise(Planner& planner, const Node& node) {
  const Pointwise source = planner.source(node.inputs[0]);
  const View* plain = source.plain();
  const bool is_usable = plain != nullptr && satisfies(*plain, Layout::unit_inner);
  const View image = is_usable ? *plain : stored(planner, node, source);
  if (is_byte(image.dtype)) return emit_integer_depthwise(planner, node, image);
  const std::array filter{pack_taps(planner, node),
                          bias_or_zeros(planner, node, planner.shape(node.inputs[1])[0])};
  emit_stencil(planner, StencilTile::kWeighted, image, planner.sink(),
               node.as<prim::Conv>()->windows, false, filter);
}

void plan_node(Planner& planner, const Node& node, const prim::Pool& pool) {
  const DType dtype = planner.graph().type(node.inputs[0]).dtype;
  const bool is_maximum = pool.kind == prim::Pool::Kind::max;
  if (!is_stencil(planner, node, pool.windows) || (is_byte(dtype) && !is_maximum))
    return plan_plainly(planner, node, pool);
  const View image = planner.input(node.inputs[0], Layout::unit_inner);
  emit_stencil(planner, is_maximum ? StencilTile::kMaximum : StencilTile::kAverage, image,
               rounding_to(planner.sink(), dtype, DType::f32), pool.windows, pool.count_padding,
               {});
}

}  // namespace tenon::cuda
