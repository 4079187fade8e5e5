// Maps, copies, Iota and BitCast.

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

constexpr int kTileThreads = 256;
/// With fewer elements than this, scattered loads take less time than a barrier.
constexpr int64_t kLeastForTiles = 4096;

std::string name_of(const Sink& sink) {
  return sink.function.plain() != nullptr ? "copy" : "map";
}

/// The operand whose order should decide how all are read, if most run across the output's rows.
std::optional<View> crossing_operand(const Sink& sink) {
  std::optional<View> crossing;
  int votes = 0;
  for (const View& view : sink.function.views()) {
    const int inner = order_in_memory(view).back();
    if (view.strides.back() == 0) continue;
    votes += inner == view.rank() - 1 ? -1 : 1;
    if (inner != view.rank() - 1 && !crossing) crossing = view;
  }
  return votes > 0 ? crossing : std::nullopt;
}

/// False if the output's columns and the axes that lie closer in memory, which a tile would take,
/// are so few that they share cache lines anyway, as in a shuffle of channels.
bool fills_tiles(const View& crossing) {
  constexpr int64_t kLeastSpan = 512;
  return crossing.shape.back() * std::abs(crossing.strides.back()) >= kLeastSpan;
}

/// The output's columns are contiguous, and those of `crossing` are not.
void emit_transposed(Planner& planner, const Sink& sink, const View& crossing) {
  const int last = crossing.rank() - 1;
  std::vector<int> order = order_in_memory(crossing);
  std::erase(order, last);
  order.insert(order.begin(), last);
  const Sink turned =
      sink.arranged(then(lengthening(views_of(sink), reordering(order), last), moving_last(0, 1)));
  const Pointwise input = turned.function.arranged(moving_last(last - 1, last));
  const View& output = turned.output;

  const int64_t height = output.shape[last];
  const int64_t width = output.shape[last - 1];
  // Large tiles keep more loads in flight, once there are enough of them.
  const bool is_large = output.size() >= int64_t{8192} * planner.target().multiprocessors;
  const int64_t area = is_large && size_of(output.dtype) <= 4 ? 4096 : 1024;
  const auto side = [](int64_t size, int64_t most) {
    int64_t length = std::min(static_cast<int64_t>(std::bit_ceil<uint64_t>(size)), most);
    while (length > 16 && round_up(size, length) * 3 > size * 4) length /= 2;
    return length;
  };
  const int64_t tile_height = side(height, std::min<int64_t>(area / side(width, 32), 512));
  const int64_t tile_width = side(width, area / tile_height);

  Call call = planner.call(
      "map.cuh",
      fmt::format("map_transposed<{}, {}, {}, {}, {}>", kTileThreads, tile_height, tile_width,
                  std::min<int64_t>(columns_at_once(planner, input.views()), tile_width),
                  std::min<int64_t>(columns_at_once(planner, {&output, 1}), tile_height)));
  call.source(input).sink({Pointwise::own(input.expr.dtype()), output});
  call.threads = kTileThreads;
  call.grid[0] = narrow(count_between(output.shape, 0, last - 1) * divide_up(height, tile_height) *
                        divide_up(width, tile_width));
  planner.emit({name_of(sink) + " transposed", std::move(call)});
}

}  // namespace

void emit_map(Planner& planner, const Sink& sink) {
  const Sink rows = sink.arranged(
      lengthening(views_of(sink), reordering(order_in_memory(sink.output)), sink.output.rank()));
  if (planner.exact() && rows.output.size() >= kLeastForTiles) {
    const std::optional<View> crossing = crossing_operand(rows);
    if (crossing && fills_tiles(*crossing)) {
      return emit_transposed(planner, rows, *crossing);
    }
  }
  int count = columns_at_once(planner, views_of(rows));
  // While multiprocessors would stand idle, shorter threads end sooner.
  while (planner.exact() && count > 2 &&
         rows.output.size() < int64_t{64} * count * planner.target().multiprocessors) {
    count /= 2;
  }
  Call call = planner.call("map.cuh", fmt::format("map<{}>", count));
  cover(planner, call.sink(rows), rows.output, count);
  planner.emit({name_of(sink), std::move(call)});
}

void plan_node(Planner& planner, const Node& /*node*/, const prim::Iota& /*iota*/) {
  const Sink sink = planner.sink();
  Call call = planner.call("map.cuh", "iota");
  cover(planner, call.sink(sink), sink.output, 1);
  planner.emit({"iota", std::move(call)});
}

void plan_node(Planner& planner, const Node& node, const prim::BitCast& cast) {
  View from = planner.input(node.inputs[0]);
  if (const DType dtype = planner.graph().type(node.inputs[0]).dtype; from.dtype != dtype) {
    const View wide = planner.temporary(dtype, from.shape);
    planner.copy(from, wide);
    from = wide;
  }
  View to = planner.output(node.outputs[0], Layout::any);
  from.dtype = cast.dtype;
  if (to.dtype == cast.dtype) {
    // As integers, so that a NaN keeps its bits.
    constexpr std::array kByWidth{DType::u8, DType::u16, DType::u32, DType::u64};
    from.dtype = to.dtype = kByWidth.at(std::countr_zero(size_of(cast.dtype)));
  }
  planner.copy(from, to);
}

}  // namespace tenon::cuda
