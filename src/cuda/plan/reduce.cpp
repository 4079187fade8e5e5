#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "cuda/plan/arrange.h"
#include "cuda/plan/compose.h"
#include "cuda/plan/expression.h"
#include "cuda/plan/lines.h"
#include "cuda/plan/primitives.h"

namespace tenon::cuda {
namespace {

using Kind = prim::Reduce::Kind;

constexpr int kThreads = 256;
/// The loads that a thread has in flight.
constexpr int kMostBatch = 16;
/// The largest cluster that every GPU with clusters can start.
constexpr int kMostCluster = 8;

bool finds_position(Kind kind) {
  return kind == Kind::argmax || kind == Kind::argmin;
}

DType accumulator_for(Kind kind, DType dtype) {
  if (is_float(dtype)) return real_for(dtype);
  if (kind != Kind::sum && kind != Kind::mean && kind != Kind::product) return dtype;
  return dtype == DType::u64 ? DType::u64 : DType::i64;
}

/// How the blocks that share a line bring their results together.
enum class Join : uint8_t { none, cluster, second_pass };

struct Way {
  LineTeam team;
  int batch = 1;
  int64_t parts = 1;
  Join join = Join::none;
  double cycles = 0;

  std::string name() const {
    return fmt::format(
        "{}{}", team.size,
        join == Join::none
            ? ""
            : fmt::format(" by {} {}", parts, join == Join::cluster ? "blocks" : "parts"));
  }
};

Way estimate(const Target& target, const Lines& lines, LineTeam team, int64_t parts, Join join) {
  constexpr double kLatency = 500;
  constexpr double kClusterCycles = 500;
  constexpr double kLaunchCycles = 2500;
  const int64_t loads = std::max<int64_t>(divide_up(lines.items(team.count), team.size * parts), 1);
  const int64_t rounds = divide_up(loads, kMostBatch);
  const int64_t batch = divide_up(loads, rounds);

  const auto bytes = static_cast<double>(team.count * size_of(lines.input.views().front().dtype));
  const double neighbours = lines.along ? (loads == 1 ? 32 : team.size) : kThreads / team.size;
  // A multiprocessor takes one cache line a cycle at best, however little it wants from it.
  const double bytes_per_cycle = std::min(0.5 * neighbours * bytes, 48.0);
  const double block = static_cast<double>(rounds * batch) * kThreads * bytes / bytes_per_cycle +
                       (team.size > 1 ? 100 : 50);
  const int64_t turns = divide_up(lines.blocks(team) * parts, target.multiprocessors);
  const double cycles = static_cast<double>(turns) * block +
                        static_cast<double>(divide_up(turns, 4) * rounds) * kLatency +
                        (join == Join::cluster ? kClusterCycles : 0) +
                        (join == Join::second_pass ? kLaunchCycles + 4.0 * parts : 0);
  return {team, static_cast<int>(batch), parts, join, cycles};
}

/// The best way with each of `joins`, best first, without those that are clearly worse.
std::vector<Way> promising_ways(const Planner& planner, const Lines& lines,
                                const std::vector<Join>& joins) {
  const int count = columns_at_once(planner, lines.input.views());
  std::vector<Way> ways;
  for (const Join join : joins) {
    const int64_t most_parts = join == Join::none ? 1 : join == Join::cluster ? kMostCluster : 1024;
    std::optional<Way> best;
    for (int64_t parts = std::min<int64_t>(most_parts, 2); parts <= most_parts; parts *= 2) {
      for (int size = join == Join::cluster ? 2 : 1; size <= kThreads; size *= 2) {
        if (!lines.along && size > 1 && size < count) continue;
        const Way way =
            estimate(planner.target(), lines, {lines.along, count, size, kThreads}, parts, join);
        if (!best || way.cycles < best->cycles) best = way;
      }
    }
    ways.push_back(best.value());
  }
  std::ranges::stable_sort(ways, {}, &Way::cycles);
  std::erase_if(ways, [least = ways[0].cycles](const Way& way) { return way.cycles > 2 * least; });
  return ways;
}

/// A team for any size. With `splits`, the number of parts makes up for what it does not know.
Way generic_way(const Planner& planner, const Lines& lines, bool splits) {
  const LineTeam team{lines.along, columns_at_once(planner, lines.input.views()),
                      lines.along && splits ? kThreads : 32, kThreads};
  Way way{team, 4, 1, splits ? Join::second_pass : Join::none};
  if (splits) {
    way.parts =
        std::clamp<int64_t>(lines.items(team.count) / (team.size * way.batch), 1,
                            divide_up(2 * planner.target().multiprocessors, lines.blocks(team)));
  }
  return way;
}

void emit_pass(Planner& planner, Kind kind, DType result, const Lines& lines, const Way& way,
               int64_t length) {
  constexpr std::array kFolds{"Sum",     "Mean",       "Product",   "Maximum",
                              "Minimum", "ArgMaximum", "ArgMinimum"};
  const int cluster = way.join == Join::cluster ? narrow(way.parts) : 1;
  Call call = planner.call("reduce.cuh",
                           fmt::format("reduce<{}, {}, {}, fold::{}<{}>, {}>", literal(way.team),
                                       way.batch, cluster, kFolds.at(static_cast<size_t>(kind)),
                                       wide_name(lines.input.expr.dtype()), wide_name(result)));
  call.source(lines.input).sink(lines.sink).sizes(lines.sizes).size(way.parts).size(length);
  call.threads = way.team.threads;
  call.cluster = cluster;
  call.grid[0] = narrow(lines.blocks(way.team) * way.parts);
  planner.emit({"reduce " + way.name(), std::move(call)});
}

Way choose_way(Planner& planner, Kind kind, const Lines& lines) {
  std::vector joins{Join::none};
  if (!finds_position(kind)) {
    joins.push_back(Join::second_pass);
    if (planner.target().has_clusters() && lines.input.expr.dtype() == DType::f32) {
      joins.push_back(Join::cluster);
    }
  }
  const std::vector<Way> ways = promising_ways(planner, lines, joins);
  if (ways.size() == 1) return ways[0];
  std::vector<std::string> names(ways.size());
  std::ranges::transform(ways, names.begin(), &Way::name);
  const std::string problem =
      fmt::format("reduce {} {} {}", lines.along ? "along" : "across", words_of(lines.sizes),
                  name_of(lines.input.views().front().dtype));
  return ways[planner.choose(problem, std::move(names))];
}

}  // namespace

void emit_reduce(Planner& planner, const prim::Reduce& reduce, DType dtype, const Pointwise& input,
                 const Sink& sink) {
  const Kind kind = reduce.kind;
  const DType accumulator = accumulator_for(kind, dtype);
  const DType result = finds_position(kind) ? DType::i64 : dtype;
  const Lines lines = Lines::over(planner, converted(input, accumulator), sink, reduce.axes);
  // One last axis among several is seldom long.
  const bool may_be_long = !lines.along || reduce.axes.size() > 1 || sink.output.rank() == 1;
  const Way way = planner.exact()
                      ? choose_way(planner, kind, lines)
                      : generic_way(planner, lines, may_be_long && !finds_position(kind));
  if (way.join != Join::second_pass) {
    return emit_pass(planner, kind, result, lines, way, lines.length());
  }

  const auto [groups, depth, columns] = lines.sizes;
  const int parts = narrow(way.parts);
  const View partial = planner.temporary(accumulator, {groups, parts, lines.along ? 1 : columns});
  emit_pass(planner, kind == Kind::mean ? Kind::sum : kind, accumulator,
            {lines.input, storing(partial), lines.along, lines.sizes}, way, 0);
  const Lines rest =
      lines.along
          ? Lines{Pointwise::of(moving_last(1, 2)(partial)), lines.sink, true, {groups, 1, parts}}
          : Lines{Pointwise::of(partial), lines.sink, false, {groups, parts, columns}};
  emit_pass(planner, kind, result, rest,
            planner.exact() ? promising_ways(planner, rest, {Join::none})[0]
                            : generic_way(planner, rest, false),
            lines.length());
}

void plan_node(Planner& planner, const Node& node, const prim::Reduce& reduce) {
  const Pointwise input = planner.source(node.inputs[0]);
  emit_reduce(planner, reduce, planner.graph().type(node.inputs[0]).dtype, input, planner.sink());
}

}  // namespace tenon::cuda
