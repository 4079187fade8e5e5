// Softmax and Normalize.

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/lines.h"
#include "cuda/plan/plain.h"
#include "cuda/plan/primitives.h"
#include "cuda/plan/storage.h"

namespace tenon::cuda {
namespace {

using expr::Traced;

constexpr int kMostThreads = 1024;
/// A block of the most threads has 64 registers for each.
constexpr int kMostHeldBytes = 96;
/// The items that a thread of a generic kernel holds.
constexpr int kGenericHeld = 3;
/// So many roundings of float32 stay well within one of float16.
constexpr int64_t kMostRoughLength = 1024;

int power_of_two_above(int64_t number) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(number, kMostThreads)));
}

int64_t share_of(const Lines& lines, const LineTeam& team) {
  return divide_up(lines.items(team.count), team.size);
}

int most_held(const Lines& lines, const LineTeam& team) {
  return kMostHeldBytes / team.count /
         static_cast<int>(size_of(real_for(lines.input.expr.dtype())));
}

/// The time of one thread, which is all that counts for a few lines, and of issuing all of them.
double cycles_of(const Target& target, const Lines& lines, const LineTeam& team) {
  const int64_t share = share_of(lines, team);
  const double steps = std::log2(team.size);
  const double instructions = static_cast<double>(share) * (12 * team.count + 15) + 6 * steps + 20;
  const double thread = (share > most_held(lines, team) ? 20 : 3) * instructions + 50 * steps +
                        (team.size > 32 ? 150 : 0);
  const int64_t turns = divide_up(lines.blocks(team), target.multiprocessors);
  return thread + instructions * static_cast<double>(turns * team.threads) / 128;
}

LineTeam team_along(const Planner& planner, const Lines& lines) {
  std::optional<LineTeam> best;
  for (int count = columns_at_once(planner, lines.input.views()); count > 0; count /= 2) {
    // Neighbouring threads should use most of the cache lines that they touch.
    const int least = std::clamp(power_of_two_above(lines.items(count)) / 2, 2, 8);
    for (int size = least; size <= kMostThreads; size *= 2) {
      // A GPU starts only about one block a nanosecond, so very many should not be small.
      const bool are_many =
          lines.teams(count) * size > int64_t{2048} * planner.target().multiprocessors;
      const LineTeam team{true, count, size, std::max(size, are_many ? 256 : 128)};
      if (!best ||
          cycles_of(planner.target(), lines, team) < cycles_of(planner.target(), lines, *best)) {
        best = team;
      }
    }
  }
  return best.value();
}

LineTeam team_for(const Planner& planner, const Lines& lines, size_t axes) {
  if (!planner.exact()) {
    if (!lines.along) return {false, 1, axes > 1 ? 32 : 8, 256};
    return {true, columns_at_once(planner, lines.input.views()), axes > 1 ? 256 : 32, 256};
  }
  if (lines.along) return team_along(planner, lines);
  const int size = std::min(power_of_two_above(divide_up(lines.sizes.depth, 8)), 64);
  return {false, 1, size, std::max(16 * size, 256)};
}

/// Whether the size of the value's last axis is one of some weights', and so the same in all plans.
bool has_fixed_columns(const Graph& graph, ValueId value) {
  const Node* node = graph.producer(value);
  if (node == nullptr) return false;
  if (node->as<prim::Map>() != nullptr) {
    const ValueId first = node->inputs[0];
    return graph.type(first).shape == graph.type(value).shape && has_fixed_columns(graph, first);
  }
  return is_any_of<prim::Conv, prim::MatMul>(*node) && graph.constant(node->inputs[1]) != nullptr;
}

/// Even a generic kernel knows how many classes a classifier has, which may be far too many for
/// one warp.
LineTeam softmax_team(const Planner& planner, const Lines& lines, bool has_fixed_length) {
  LineTeam team = team_for(planner, lines, 1);
  if (planner.exact() || !has_fixed_length) return team;
  team.size =
      std::max(team.size, power_of_two_above(divide_up(lines.items(team.count), kGenericHeld)));
  team.threads = std::max(team.threads, team.size);
  return team;
}

/// A call that has its input. `options` are the last template arguments, each after a comma.
Call line_call(const Planner& planner, std::string_view function, const Lines& lines,
               const LineTeam& team, std::string_view options = "") {
  const int64_t held = planner.exact()
                           ? std::min<int64_t>(share_of(lines, team), most_held(lines, team))
                           : kGenericHeld;
  Call call = planner.call("normalize.cuh",
                           fmt::format("{}<{}, {}{}>", function, literal(team), held, options));
  call.source(lines.input);
  call.threads = team.threads;
  call.grid[0] = lines.blocks(team);
  return call;
}

/// Whether the layer multiplies each row of its input by one constant vector.
bool weighs_rows(const Planner& planner, const Node& layer) {
  const auto* conv = layer.as<prim::Conv>();
  if (conv == nullptr && layer.as<prim::MatMul>() == nullptr) return false;
  const auto is_point = [](const prim::Window& window) {
    return window.stride == 1 && window.pad_before == 0 && window.pad_after == 0;
  };
  const Tensor* weights = planner.graph().constant(layer.inputs[1]);
  return weights != nullptr && weights->size() == planner.shape(layer.inputs[0]).back() &&
         (conv != nullptr ? conv->groups == 1 && std::ranges::all_of(conv->windows, is_point)
                          : weights->rank() == 2) &&
         std::ranges::count(layer.inputs, layer.inputs[0]) == 1;
}

/// A softmax along the last axis, together with such a layer, as where a detector turns a
/// distribution over distances into one distance.
void emit_expectation(Planner& planner, const Pointwise& input, const Node& layer) {
  const Shape shape = planner.shape(layer.inputs[0]);
  const View vector = reshaped(planner.input(layer.inputs[1]), {shape.back()}).value();
  const View outcomes = repeated_along(vector, 0, std::span(shape).first(shape.size() - 1));
  planner.absorb_follower();
  const Lines lines{input,
                    biased_sink(planner, layer),
                    true,
                    {narrow(element_count(shape) / shape.back()), 1, narrow(shape.back())}};
  Call call = line_call(planner, "expectation", lines, team_for(planner, lines, 1));
  call.source(Pointwise::of(outcomes)).sink(lines.sink).sizes(lines.sizes);
  planner.emit({"softmax expectation", std::move(call)});
}

/// Whether the sink that the planner is about to give reads only constants.
bool sink_has_only_constants(const Planner& planner) {
  const Node* map = planner.fusable_map();
  return map != nullptr && std::ranges::all_of(map->inputs, [&](ValueId value) {
           return value == planner.current().outputs[0] ||
                  planner.graph().constant(value) != nullptr;
         });
}

/// For lines that are too few and too long to leave each to one block.
void normalize_in_steps(Planner& planner, const prim::Normalize& normalize, const View& input,
                        const Sink& sink) {
  const DType real = real_for(input.dtype);
  View first = input;
  for (const int axis : normalize.axes) first = sliced(first, axis, 0, 1);
  const auto whole = [&](const View& view) { return Pointwise::of(broadcast(view, input.shape)); };
  const auto mean_of = [&](const Pointwise& values) {
    const View mean = planner.temporary(real, first.shape);
    emit_reduce(planner, {prim::Reduce::Kind::mean, normalize.axes}, real, values, storing(mean));
    return whole(mean);
  };
  const auto difference = [&](std::span<const Traced> x) {
    return cast(x[0], real) - cast(x[1], real);
  };
  // A large mean cannot be held to within a small deviation, but its distance from an element can.
  const Pointwise shifted = combined({Pointwise::of(input), whole(first)}, difference);
  const Pointwise centered = combined({shifted, mean_of(shifted)}, difference);
  const Pointwise variance =
      mean_of(combined({centered}, [](std::span<const Traced> x) { return x[0] * x[0]; }));
  emit_map(planner, fed_by(sink, combined({centered, variance}, [&](std::span<const Traced> x) {
                             return x[0] / sqrt(x[1] + normalize.epsilon);
                           })));
}

}  // namespace

void emit_softmax(Planner& planner, const prim::Softmax& softmax, const Pointwise& input,
                  const Sink& sink, bool has_fixed_length) {
  const Lines lines = Lines::over(planner, input, sink, {softmax.axis});
  Call call = line_call(planner, "softmax", lines, softmax_team(planner, lines, has_fixed_length),
                        fmt::format(", {}", softmax.log));
  planner.emit({"softmax", std::move(call.sink(lines.sink).sizes(lines.sizes))});
}

void plan_node(Planner& planner, const Node& node, const prim::Softmax& softmax) {
  const Pointwise input = planner.source(node.inputs[0]);
  const Node* next = planner.follower(node.outputs[0]);
  const bool along_rows = softmax.axis + 1 == planner.graph().type(node.inputs[0]).rank();
  if (!softmax.log && along_rows && next != nullptr && next->inputs[0] == node.outputs[0] &&
      weighs_rows(planner, *next)) {
    return emit_expectation(planner, input, *next);
  }
  emit_softmax(planner, softmax, input, planner.sink(),
               along_rows && has_fixed_columns(planner.graph(), node.inputs[0]));
}

void plan_node(Planner& planner, const Node& node, const prim::Normalize& normalize) {
  const Pointwise input = planner.source(node.inputs[0]);
  const bool constants = sink_has_only_constants(planner);
  const Sink sink = planner.sink();
  const Lines lines = Lines::over(planner, input, sink, normalize.axes);
  const LineTeam team = team_for(planner, lines, normalize.axes.size());
  if (planner.exact() && share_of(lines, team) > 2 * most_held(lines, team) &&
      lines.blocks(team) < planner.target().multiprocessors / 2) {
    return normalize_in_steps(planner, normalize, input.views().front(), sink);
  }
  const bool rough =
      planner.exact() && size_of(sink.output.dtype) == 2 && lines.length() <= kMostRoughLength;
  Call call =
      line_call(planner, "normalize", lines, team, fmt::format(", {}, {}", constants, rough));
  call.sink(lines.sink).sizes(lines.sizes);
  planner.emit({"normalize", std::move(call.real(normalize.epsilon))});
}

}  // namespace tenon::cuda
