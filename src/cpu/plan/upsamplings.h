#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "graph/graph.h"
#include "layout/view.h"

namespace tenon::cpu {

/// How often each pixel of an image is repeated.
struct Repeats {
  int64_t down = 1;
  int64_t across = 1;
};

/// An image [batch, height, width, channels] with its pixels repeated, by strides of 0:
/// [batch, height, down, width, across, channels].
View repeated(const View& image, Repeats repeats);

/// The upsampled images of a static graph that are never stored, because their only reader can take
/// each pixel from the small image. They are nearest-neighbour resizes by whole factors that feed a
/// `Map`, a layer, or a `Concat` in front of a layer, which is then not stored either.
class Upsamplings {
 public:
  Upsamplings(const Graph& graph, const Uses& uses);

  /// Set for such an image. A `Map` reads at most one.
  std::optional<Repeats> repeats(ValueId value) const;
  /// True for such an image or concatenation if the next node is a layer that reads it.
  bool feeds_layer(ValueId value) const { return layer_inputs_.contains(value); }

 private:
  void find_in_map(const Graph& graph, const Uses& uses, const Node& node);
  void find_before_layer(const Graph& graph, const Uses& uses, const Node& node);

  std::unordered_map<ValueId, Repeats> repeats_;
  std::unordered_set<ValueId> layer_inputs_;
};

}  // namespace tenon::cpu
