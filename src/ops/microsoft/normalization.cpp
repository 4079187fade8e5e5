#include "ops/microsoft/domain.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

Attributes::Entries epsilon_of(const Context& node) {
  return {{"epsilon", node.real("epsilon", 1e-12F)}};
}

/// The result, the mean and the inverse deviation that it was normalised by, and the sum.
Arrays with_statistics(const Context& node, Array result, Array total, bool centred) {
  const auto mean_of = [](Array x) { return reduce(prim::Reduce::Kind::mean, x, {x.rank() - 1}); };
  const Array x = cast(total, DType::f32);
  const Array mean = map([&](auto value) { return centred ? value : value * 0; }, mean_of(x));
  const Array variance = mean_of(map([](auto a, auto b) { return (a - b) * (a - b); }, x, mean));
  return {result, mean,
          map([&](auto value) { return 1 / sqrt(value + node.real("epsilon", 1e-12F)); }, variance),
          total};
}

Arrays skip_layer_normalization(const Context& node) {
  const Array total = plus_input(node, plus_input(node, node.input(0), 4), 1);
  Arrays operands{total, node.input(2)};
  if (node.has_input(3)) operands.push_back(node.input(3));
  return with_statistics(node, node.call("LayerNormalization", operands, epsilon_of(node)), total,
                         true);
}

Arrays skip_rms_normalization(const Context& node) {
  const Array total = plus_input(node, plus_input(node, node.input(0), 3), 1);
  return with_statistics(
      node, node.call("RMSNormalization", {total, node.input(2)}, epsilon_of(node)), total, false);
}

Arrays embed_layer_normalization(const Context& node) {
  const Array words = node.input(0);
  require_exact_rank(words, 2, "input_ids");
  const Array positions = node.optional_input(8).value_or(iota(node.builder(), words.dim(1)));
  Array total = node.call("Add", {take(node.input(2), words), take(node.input(3), positions)});
  if (node.has_input(1)) total = node.call("Add", {total, take(node.input(4), node.input(1))});
  const Array mask =
      node.optional_input(7).value_or(filled(node.builder(), DType::i32, 0, words.shape()));
  return {node.call("LayerNormalization", {total, node.input(5), node.input(6)}, epsilon_of(node)),
          sum(reshape(mask, words.shape()), 1), total};
}

TENON_OPERATOR(kMicrosoft, "SkipLayerNormalization", 1, skip_layer_normalization);
TENON_OPERATOR(kMicrosoft, "SkipSimplifiedLayerNormalization", 1, skip_rms_normalization);
TENON_OPERATOR(kMicrosoft, "EmbedLayerNormalization", 1, embed_layer_normalization);

}  // namespace
}  // namespace tenon::ops
