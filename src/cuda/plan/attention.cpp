#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/kernels/attention_sizes.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/lines.h"
#include "cuda/plan/plain.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

using expr::Traced;

/// A warp keeps its queries in registers.
constexpr int64_t kMostDepth = 256;

/// All have the output's batch dimensions, and the mask its queries and keys.
struct Operands {
  View queries;
  View keys;
  View values;
  std::optional<View> mask;

  int64_t heads() const { return count_between(queries.shape, 0, queries.rank() - 2); }
  AttentionSizes sizes() const {
    return {narrow(queries.shape.rbegin()[1]), narrow(keys.shape.rbegin()[1]),
            narrow(keys.shape.back())};
  }
};

Shape matrices_like(Shape shape, int64_t rows, int64_t columns) {
  shape.rbegin()[1] = rows;
  shape.back() = columns;
  return shape;
}

Operands operands_of(Planner& planner, const Node& node) {
  std::vector<View> views(node.inputs.size());
  std::ranges::transform(node.inputs, views.begin(), [&](ValueId x) { return planner.input(x); });
  const bool mixed = views[0].dtype != views[1].dtype || views[0].dtype != views[2].dtype;
  const Shape output = planner.shape(node.outputs[0]);
  for (View& view : std::span(views).first(3)) {
    if (mixed && view.dtype != DType::f32) {
      const View wide = planner.temporary(DType::f32, view.shape);
      planner.copy(view, wide);
      view = wide;
    }
    view = broadcast(view, matrices_like(output, view.shape.rbegin()[1], view.shape.back()));
  }
  Operands operands{views[0], views[1], views[2], {}};
  if (views.size() == 4) {
    const AttentionSizes sizes = operands.sizes();
    operands.mask = broadcast(views[3], matrices_like(output, sizes.queries, sizes.keys));
  }
  return operands;
}

/// For float64 and for very deep heads: the scores go through memory.
void attend_in_steps(Planner& planner, float scale, const Operands& operands, const Sink& sink) {
  const DType real = real_for(operands.queries.dtype);
  const int last = sink.output.rank() - 1;
  const auto wide = [&](const View& view) { return converted(Pointwise::of(view), real); };
  const AttentionSizes sizes = operands.sizes();
  const Shape shape = matrices_like(sink.output.shape, sizes.queries, sizes.keys);
  const View weights = planner.temporary(real, shape);
  if (sizes.keys > 0) {
    const View scores = planner.temporary(real, shape);
    std::vector terms{Pointwise::own(real)};
    if (operands.mask) terms.push_back(wide(*operands.mask));
    const Pointwise score = combined(terms, [&](std::span<const Traced> x) {
      return x.size() == 2 ? x[0] * scale + x[1] : x[0] * scale;
    });
    emit_plain_product(planner, wide(operands.queries),
                       wide(moving_last(last - 1, last)(operands.keys)), {score, scores});
    emit_softmax(planner, {last}, Pointwise::of(scores), storing(weights));
  }
  emit_plain_product(planner, wide(weights), wide(operands.values), sink);
}

std::string name_of(const AttentionTile& tile) {
  return fmt::format("{}x{}x{} by {}x{}", tile.query_warps, 16 * tile.query_tiles, 8 * tile.run,
                     tile.key_warps, tile.keys);
}

/// The favourite is first. Even a generic tile goes by the size of a head, which weights fix.
std::vector<AttentionTile> tiles_for(const Planner& planner, const Operands& operands) {
  const AttentionSizes sizes = operands.sizes();
  const auto bytes = static_cast<int>(size_of(operands.queries.dtype));
  const int64_t columns = operands.values.shape.back();
  const int slabs = narrow(std::max<int64_t>(divide_up(sizes.depth * bytes, 64), 1));
  const int run = std::clamp(narrow(std::bit_ceil<uint64_t>(divide_up(columns, 8))), 2, 32 / bytes);
  // With rows of keys and values this short, twice the keys or queries still fit the registers.
  const bool is_light = slabs <= 2 && run * bytes <= 16;
  const auto tile = [&](int query_warps, int query_tiles, int64_t most_key_warps, int keys) {
    const int64_t rounds = std::max<int64_t>(divide_up(sizes.keys, keys * most_key_warps), 1);
    const int64_t key_warps = planner.exact()
                                  ? std::max<int64_t>(divide_up(sizes.keys, keys * rounds), 1)
                                  : most_key_warps;
    return AttentionTile{query_warps,
                         query_tiles,
                         narrow(key_warps),
                         keys,
                         slabs,
                         run,
                         operands.mask.has_value(),
                         planner.precision() == Precision::fp32};
  };
  const int keys = is_light ? 32 : 16;
  if (!planner.exact()) return {tile(1, 1, 4, 16)};

  const int64_t tiles =
      operands.heads() * divide_up(sizes.queries, 16) * divide_up(columns, 8 * run);
  const int64_t per_multiprocessor = divide_up(tiles, planner.target().multiprocessors);
  // Sixteen warps leave each thread 128 registers.
  const int most_warps = is_light ? 16 : 8;
  // Shallower still, and without a mask, four times the keys fit.
  const int most_keys = is_light && slabs == 1 && !operands.mask ? 64 : keys;
  if (per_multiprocessor == 1) {
    const AttentionTile whole = sizes.keys <= 128
                                    ? tile(1, 1, most_warps, 16)
                                    : tile(1, 1, 8, sizes.keys > 256 ? most_keys : keys);
    // Idle multiprocessors can take half of the columns, though they must score the keys again.
    AttentionTile narrower = tile(1, 1, most_warps, keys);
    narrower.run = std::max(run / 2, 2);
    AttentionTile taller = narrower;
    taller.query_warps = 2 * taller.key_warps <= most_warps ? 2 : 1;
    std::vector candidates{whole, narrower, taller, tile(1, 1, most_warps, keys)};
    if (is_light && slabs == 2 && 3 * tiles <= 2 * planner.target().multiprocessors) {
      std::swap(candidates[0], candidates[1]);
    }
    return candidates;
  }
  if (per_multiprocessor <= 8 || sizes.queries <= 32) {
    const int64_t share = std::max<int64_t>(most_warps / per_multiprocessor, 1);
    return {tile(1, 1, share, keys), tile(1, 1, divide_up(share, 2), keys),
            tile(1, is_light ? 2 : 1, share, 16)};
  }
  const int query_tiles = is_light ? 2 : 1;
  return {tile(most_keys > keys ? 1 : 4, query_tiles, 1, most_keys), tile(4, query_tiles, 1, keys),
          tile(2, query_tiles, 2, keys)};
}

AttentionTile choose_tile(Planner& planner, const Operands& operands) {
  std::vector<AttentionTile> tiles;
  std::vector<std::string> names;
  for (const AttentionTile& tile : tiles_for(planner, operands)) {
    if (std::ranges::contains(names, name_of(tile))) continue;
    tiles.push_back(tile);
    names.push_back(name_of(tile));
  }
  if (tiles.size() == 1) return tiles[0];
  const std::string problem =
      fmt::format("attention {} by {} {}{}", operands.queries.shape, operands.values.shape,
                  tenon::name_of(operands.queries.dtype), operands.mask ? " masked" : "");
  return tiles[planner.choose(problem, std::move(names))];
}

}  // namespace

void plan_node(Planner& planner, const Node& node, const prim::Attention& attention) {
  const Operands operands = operands_of(planner, node);
  const Sink sink = planner.sink();
  const AttentionSizes sizes = operands.sizes();
  if (operands.queries.dtype == DType::f64 || sizes.depth > kMostDepth) {
    return attend_in_steps(planner, attention.scale, operands, sink);
  }

  const AttentionTile tile = choose_tile(planner, operands);
  Call call = planner.call("attention.cuh", fmt::format("attend<{}>", literal(tile)));
  const std::array views{operands.queries, operands.keys, operands.values,
                         operands.mask.value_or(operands.queries)};
  for (const View& view : views) {
    call.reads(view).sizes(AttentionStrides{narrow(view.strides.rbegin()[1]),
                                            narrow(view.strides.back()), vector_width(view)});
  }
  call.sink(sink).real(attention.scale).sizes(sizes);
  for (int axis = sink.output.rank() - 3; axis >= 0; --axis) {
    const auto stride = [&](int operand) { return narrow(views.at(operand).strides[axis]); };
    call.sizes(
        AttentionAxis{narrow(sink.output.shape[axis]), stride(0), stride(1), stride(2), stride(3)});
  }

  const int queries = 16 * tile.query_tiles * tile.query_warps;
  const int64_t columns = sink.output.shape.back();
  call.threads = 32 * tile.query_warps * tile.key_warps;
  call.shared_bytes = 4 * tile.key_warps * queries * floats_per_query(tile);
  call.grid[0] = narrow(operands.heads() * divide_up(sizes.queries, queries) *
                        divide_up(columns, 8 * tile.run));
  const double flops = 2.0 * static_cast<double>(operands.heads()) * sizes.queries * sizes.keys *
                       static_cast<double>(sizes.depth + columns);
  planner.emit({"attention " + name_of(tile), std::move(call), flops});
}

}  // namespace tenon::cuda
