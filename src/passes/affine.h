#pragma once

#include <optional>
#include <vector>

#include "expr/affine.h"
#include "graph/graph.h"

namespace tenon::passes {

using expr::Affine;

/// A float32 `Map` as some core, followed by an affine function per channel.
struct AffineTail {
  /// The position of the core's last instruction.
  int core = 0;
  std::vector<Affine> channels;
};

/// The longest tail that fits weights, if any. The map's result has `channels` elements along
/// `axis`. With one channel, constants have to be scalars and the size of the axis does not matter.
std::optional<AffineTail> affine_tail(const Graph& graph, const Node& map, int axis,
                                      int64_t channels);

/// The operand of `map` that the core consists of, if it is no more than that.
std::optional<ValueId> bare_operand(const Node& map, const AffineTail& tail);

}  // namespace tenon::passes
