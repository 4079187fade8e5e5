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
  return span <= 121;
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

  /// In cycles.
  double estimate(const StencilTile& with, const Target& target) const {
    const auto [registers, loads, per_window] = StencilWork(with, input_bytes, result_work);
    const int weights = with.kind == StencilTile::kWeighted ? with.y.taps * with.x.taps + 1 : 0;
    const int words = std::max(with.channels * input_bytes / 4, 1);
    const double instructions = 40 + weights + per_window;
    const double l1_cycles =
        weights * with.channels + (loads + with.y.outputs * with.x.outputs) * (words + 1);
    const auto blocks = divide_up(divide_up(threads(with), kThreads), target.multiprocessors);
    const int in_flight = std::min(loads * words, 255 - registers);
    const int resident = std::min(512 / (registers + in_flight), 8);
    const int64_t waits =
        divide_up(blocks, resident) * divide_up(int64_t{loads} * words, in_flight);
    return static_cast<double>(blocks) * std::max(1.2 * instructions, 4 * l1_cycles) +
           static_cast<double>(waits) * 600 + 2.5 * per_window;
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
  for (const StencilTile& candidate : stencil_tiles(tile, stencil.width)) {
    ranked.emplace(stencil.estimate(candidate, planner.target()), candidate);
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
      {kind, 1, stencil_axis(windows[0]), stencil_axis(windows[1])},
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

StencilAxis stencil_axis(const prim::Window& window) {
  return {1, narrow(window.size), narrow(window.stride), narrow(window.dilation)};
}

StencilWork::StencilWork(const StencilTile& tile, int input_bytes, int result_work)
    : loads(tile.y.inputs() * tile.x.inputs()) {
  const int taps = tile.y.taps * tile.x.taps;
  const int weights = tile.kind == StencilTile::kWeighted ? taps + 1 : 0;
  const int outputs = tile.y.outputs * tile.x.outputs;
  registers = tile.channels * (weights + outputs + tile.x.inputs()) + 24;
  instructions = 20 + loads * (2 + std::max(tile.channels * input_bytes / 4, 1) + tile.channels) +
                 outputs * (8 + tile.channels * (taps + 1 + result_work));
}

std::vector<StencilTile> stencil_tiles(StencilTile tile, int width) {
  std::vector<StencilTile> tiles{tile};
  for (tile.channels = 1; tile.channels <= width; tile.channels *= 2) {
    for (const auto& [rows, columns] :
         {std::pair(1, 1), {1, 2}, {2, 2}, {1, 4}, {2, 4}, {4, 2}, {4, 4}, {1, 7}, {2, 7}}) {
      tile.y.outputs = rows;
      tile.x.outputs = columns;
      const StencilWork work(tile, 2, 0);
      const bool is_new = rows * columns * tile.channels > 1;
      if (is_new && work.registers <= 200 && work.instructions <= 1500) tiles.push_back(tile);
    }
  }
  return tiles;
}

std::string name_of(const StencilTile& tile) {
  return fmt::format("{}x{}x{}", tile.y.outputs, tile.x.outputs, tile.channels);
}

View pack_taps(Planner& planner, const Node& node) {
  const Tensor& weights = *planner.graph().constant(node.inputs[1]);
  const int64_t channels = weights.shape()[0];
  const int64_t taps = weights.size() / channels;
  return planner.pack(weights, "cuda taps", {}, [&] {
    const Tensor source = converted(weights, DType::f32);
    const Tensor pack(DType::f32, {taps, channels});
    for (int64_t i = 0; i < pack.size(); ++i) {
      pack.values<float>()[i] = source.values<float>()[i % channels * taps + i / channels];
    }
    return pack;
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
  emit_stencil(planner, StencilTile::kWeighted, is_usable ? *plain : stored(planner, node, source),
               node.as<prim::Conv>()->windows, false,
               std::array{pack_taps(planner, node),
                          bias_or_zeros(planner, node, planner.shape(node.inputs[1])[0])});
}

void plan_node(Planner& planner, const Node& node, const prim::Pool& pool) {
  if (!is_stencil(planner, node, pool.windows)) return plan_plainly(planner, node, pool);
  emit_stencil(
      planner, pool.kind == prim::Pool::Kind::max ? StencilTile::kMaximum : StencilTile::kAverage,
      planner.input(node.inputs[0], Layout::unit_inner), pool.windows, pool.count_padding, {});
}

}  // namespace tenon::cuda
