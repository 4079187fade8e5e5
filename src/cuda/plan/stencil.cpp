#include "cuda/plan/stencil.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/stencil_sizes.h"
#include "cuda/plan/dot/dot.h"
#include "cuda/plan/expression.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

constexpr int kThreads = 128;

/// The kernel unrolls a thread's windows, and holds the weights in registers.
bool is_stencil(const Planner& planner, const Node& node, std::span<const prim::Window> windows) {
  if (!dot_type(planner, node) || windows.empty() || windows.size() > 2) return false;
  int64_t span = 1;
  for (const prim::Window& window : windows) {
    if (window.stride > 16 || window.extent() > 1024) return false;
    span *= window.stride == 1 ? window.size : window.extent();
  }
  return span <= 169;
}

struct Stencil {
  StencilTile tile;
  StencilSizes sizes;
  int input_bytes = 2;
  int result_work = 0;
  /// The most channels that a thread can load at once.
  int width = 1;

  int64_t threads(const StencilTile& with) const {
    return int64_t{sizes.images} * (sizes.channels / with.channels) *
           with.y.threads(sizes.y.output) * with.x.threads(sizes.x.output);
  }

  /// In cycles; 0 for a tile that needs too many registers.
  double estimate(const StencilTile& with, const Target& target) const {
    const int taps = with.y.taps * with.x.taps;
    const int weights = with.kind == StencilTile::kWeighted ? taps + 1 : 0;
    const int loads = with.y.inputs() * with.x.inputs();
    const int outputs = with.y.outputs * with.x.outputs;
    const int words = std::max(with.channels * input_bytes / 4, 1);
    const int registers = with.channels * (weights + outputs + with.x.inputs()) + 24;
    if (registers > 200 || outputs * taps * with.channels > 1024) return 0;

    const double instructions = 60 + weights + loads * (2 + words + with.channels) +
                                outputs * (8 + with.channels * (taps + 1 + result_work));
    const double l1_cycles = weights * with.channels + (loads + outputs) * (words + 1);
    const auto blocks = divide_up(divide_up(threads(with), kThreads), target.multiprocessors);
    const int in_flight = std::min(loads * words, 255 - registers);
    const int resident = std::min(512 / (registers + in_flight), 8);
    return static_cast<double>(blocks) * std::max(1.2 * instructions, 4 * l1_cycles) +
           static_cast<double>(divide_up(blocks, resident) *
                               divide_up(int64_t{loads} * words, in_flight)) *
               600 +
           2.5 * instructions;
  }

  std::string text() const {
    const auto axis = [](const StencilAxis& a, const StencilSpan& span) {
      return fmt::format("{},{},{},{}", span.output, a.taps, a.stride, a.dilation);
    };
    return fmt::format("stencil {} images {} y {} x {} channels {} by {} bytes {} work {}",
                       tile.kind, sizes.images, axis(tile.y, sizes.y), axis(tile.x, sizes.x),
                       sizes.channels, width, input_bytes, result_work);
  }
};

std::string name_of(const StencilTile& tile) {
  return fmt::format("{}x{}x{}", tile.y.outputs, tile.x.outputs, tile.channels);
}

StencilTile choose_tile(Planner& planner, const Stencil& stencil) {
  constexpr size_t kMostCandidates = 12;
  StencilTile tile = stencil.tile;
  if (!planner.exact()) {
    const int taps = tile.y.taps * tile.x.taps;
    tile.channels = std::min(stencil.width, taps <= 9 ? 4 : taps <= 49 ? 2 : 1);
    tile.x.outputs = 2;
    return tile;
  }
  std::multimap<double, StencilTile> ranked;
  for (tile.channels = 1; tile.channels <= stencil.width; tile.channels *= 2) {
    for (const auto& [rows, columns] :
         {std::pair(1, 1), {1, 2}, {2, 2}, {1, 4}, {2, 4}, {4, 2}, {4, 4}, {1, 7}, {2, 7}}) {
      tile.y.outputs = rows;
      tile.x.outputs = columns;
      const double cycles = stencil.estimate(tile, planner.target());
      if (cycles > 0) ranked.emplace(cycles, tile);
    }
  }
  std::vector<StencilTile> tiles;
  std::vector<std::string> names;
  for (const auto& [cycles, candidate] : ranked) {
    if (tiles.size() == kMostCandidates) break;
    tiles.push_back(candidate);
    names.push_back(name_of(candidate));
  }
  return tiles[planner.choose(stencil.text(), std::move(names))];
}

/// `filter` is the weights and the bias, or empty for a pool.
void emit_stencil(Planner& planner, int kind, const View& image, std::vector<prim::Window> windows,
                  bool counts_padding, std::span<const View> filter) {
  const auto as_image = [](const View& view) {
    return view.rank() == 4 ? view : split_axis(view, 1, {1, view.shape[1]});
  };
  if (windows.size() == 1) windows.insert(windows.begin(), prim::Window());
  const View input = as_image(image);
  const Sink sink = planner.sink().arranged(as_image);

  const auto axis = [&](int index) {
    const prim::Window& window = windows[index];
    return StencilAxis{1, narrow(window.size), narrow(window.stride), narrow(window.dilation)};
  };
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
  const Stencil stencil{
      {kind, 1, axis(0), axis(1)},
      {narrow(input.shape[0]), narrow(input.strides[0]), narrow(input.shape[3]), span(0), span(1)},
      bytes,
      instruction_count(sink.function.expr),
      std::min(vector_width(input), 16 / bytes)};

  const StencilTile tile = choose_tile(planner, stencil);
  Call call = planner.call("stencil.cuh", fmt::format("stencil<{}>", literal(tile)));
  call.sizes(stencil.sizes).reads(input);
  const View unused{input.buffer, 0, DType::f32, {1}, {1}};
  call.reads(filter.empty() ? unused : filter[0])
      .reads(filter.empty() ? unused : filter[1])
      .sink(sink);
  call.threads = kThreads;
  call.grid[0] = divide_up(narrow(stencil.threads(tile)), kThreads);
  const double flops = static_cast<double>(sink.output.size()) * tile.y.taps * tile.x.taps;
  planner.emit({fmt::format("{} {}", filter.empty() ? "pool" : "depthwise", name_of(tile)),
                std::move(call), filter.empty() ? flops : 2 * flops});
}

}  // namespace

std::array<View, 2> pack_taps(Planner& planner, const Node& node) {
  const Tensor& weights = *planner.graph().constant(node.inputs[1]);
  const int64_t channels = weights.shape()[0];
  const int64_t taps = weights.size() / channels;
  const View packed = planner.pack(weights, "cuda taps", {}, [&] {
    const Tensor source = as_floats(weights);
    const Tensor pack(DType::f32, {taps, channels});
    for (int64_t i = 0; i < pack.size(); ++i) {
      pack.values<float>()[i] = source.values<float>()[i % channels * taps + i / channels];
    }
    return pack;
  });
  if (node.inputs.size() > 2)
    return {packed, pack_bias(planner, {planner, node.inputs[2]}, channels)};
  return {packed, planner.pack(weights, "cuda zero bias", {}, [&] {
            return Tensor::from({channels}, std::vector<float>(channels));
          })};
}

bool is_depthwise_stencil(const Planner& planner, const Node& node) {
  const auto* conv = node.as<prim::Conv>();
  if (conv == nullptr || conv->transposed || conv->groups == 1) return false;
  const auto is_constant = [&](ValueId value) {
    return planner.graph().constant(value) != nullptr;
  };
  const Shape weights = planner.shape(node.inputs[1]);
  return weights[0] == conv->groups && weights[1] == 1 &&
         is_stencil(planner, node, conv->windows) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant);
}

void plan_depthwise(Planner& planner, const Node& node) {
  const Pointwise source = planner.source(node.inputs[0]);
  const View* plain = source.plain();
  const bool is_usable = plain != nullptr && satisfies(*plain, Layout::unit_inner);
  emit_stencil(planner, StencilTile::kWeighted, is_usable ? *plain : stored(planner, node, source),
               node.as<prim::Conv>()->windows, false, pack_taps(planner, node));
}

void plan_node(Planner& planner, const Node& node, const prim::Pool& pool) {
  if (!is_stencil(planner, node, pool.windows)) return plan_plainly(planner, node, pool);
  emit_stencil(
      planner, pool.kind == prim::Pool::Kind::max ? StencilTile::kMaximum : StencilTile::kAverage,
      planner.input(node.inputs[0], Layout::unit_inner), pool.windows, pool.count_padding, {});
}

}  // namespace tenon::cuda
