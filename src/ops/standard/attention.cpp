#include "ops/control.h"
#include "ops/registry.h"
#include "ops/standard/heads.h"

namespace tenon::ops {
namespace {

/// Input `index` as [batch, heads, length, size].
Array by_heads(const Context& node, int index, std::string_view count_name) {
  const Array x = node.input(index);
  if (x.rank() == 4) return x;
  if (x.rank() != 3) invalid("input {} must have 3 or 4 dimensions, not {}", index, x.rank());
  const int64_t heads = node.integer(count_name);
  if (heads < 1) invalid("'{}' must be positive, but is {}", count_name, heads);
  return split_heads(x, heads);
}

/// Keys or values, after those of earlier steps.
Array with_past(const Context& node, int index, int past_index) {
  const Array x = by_heads(node, index, "kv_num_heads");
  const std::optional<Array> past = node.optional_input(past_index);
  return past ? concat({*past, x}, 2) : x;
}

/// Whether each query may see each key, as far as their positions decide that.
std::optional<Array> visibility_of(const Context& node, const Dim& queries, const Dim& keys) {
  const int64_t left = node.integer("left_window_size", -1);
  const int64_t right = node.flag("is_causal") ? 0 : node.integer("right_window_size", -1);
  if (left < 0 && right < 0 && !node.has_input(6)) return std::nullopt;

  Builder& builder = node.builder();
  Array count = scalar(builder, keys);
  Array earlier =
      scalar(builder, node.has_input(4) ? keys - by_heads(node, 1, "kv_num_heads").dim(2) : 0);
  if (node.has_input(6)) {
    count = along_axis(node.input(6), 0, 4);
    earlier = count - scalar(builder, queries);
  }
  const auto sees = [&](auto query, auto key, auto offset, auto valid) {
    Traced result = key < valid;
    if (left >= 0) result = result & (query + offset - key <= left);
    if (right >= 0) result = result & (key - query - offset <= right);
    return result;
  };
  return map(sees, along_axis(iota(builder, queries), 2, 4), iota(builder, keys), earlier, count);
}

/// What is added to the scores, if anything.
std::optional<Array> bias_of(const Context& node, Array queries, Array keys) {
  const Array open = scalar(node.builder(), queries.dtype(), 0);
  const Array closed = scalar(node.builder(), queries.dtype(), kMasked);
  std::optional<Array> bias = node.optional_input(3);
  if (bias) {
    Array mask = with_rank(*bias, 4);
    mask = mask.dtype() == DType::boolean ? map(expr::where, mask, open, closed)
                                          : cast(mask, queries.dtype());
    bias = pad(mask, 3, 0, keys.dim(2) - mask.shape().back(), kMasked);
  }
  const std::optional<Array> visible = visibility_of(node, queries.dim(2), keys.dim(2));
  return visible ? map(expr::where, *visible, bias.value_or(open), closed) : bias;
}

Array scores_of(Array queries, Array keys, float scale) {
  return map([&](auto x) { return x * scale; },
             emit(prim::MatMul{}, {queries, move_axis(keys, 3, 2)}));
}

/// The scores: as they are, capped, with the bias, and as probabilities.
Arrays stages_of(const Context& node, const Arrays& operands, float scale) {
  const DType dtype = working_type(operands[0].dtype());
  const float cap = node.real("softcap", 0);
  Arrays stages{scores_of(cast(operands[0], dtype), cast(operands[1], dtype), scale)};
  stages.push_back(cap > 0 ? map([&](auto x) { return tanh(x / cap) * cap; }, stages.back())
                           : stages.back());
  stages.push_back(operands.size() > 3 ? stages.back() + cast(operands[3], dtype) : stages.back());
  stages.push_back(emit(prim::Softmax{3}, {stages.back()}));
  return stages;
}

/// ONNX also defines this by a function, but older releases of it get masks wrong.
Arrays attention(const Context& node) {
  const Array queries = by_heads(node, 0, "q_num_heads");
  const Array keys = with_past(node, 1, 4);
  const Array values = with_past(node, 2, 5);
  const Dim heads = queries.dim(1);
  const DType dtype = queries.dtype();
  Arrays operands{queries, repeat_heads(keys, heads), cast(repeat_heads(values, heads), dtype)};
  if (const std::optional<Array> bias = bias_of(node, queries, keys)) operands.push_back(*bias);
  const float scale = scale_of(node, queries.dim(3));

  // A query that may see no key gives zeros, where a softmax gives NaN.
  const bool may_be_blind =
      node.has_input(3) || node.has_input(6) || node.integer("left_window_size", -1) >= 0;
  const auto guarded = [&](Array x) {
    if (!may_be_blind) return x;
    const Array best = reduce(prim::Reduce::Kind::max, operands.back(), {3});
    return map([](auto value, auto bias) { return where(bias == kMasked, 0, value); }, x, best);
  };
  const auto shaped = [&](Array y) { return node.input(0).rank() == 3 ? merge_heads(y) : y; };
  if (node.real("softcap", 0) <= 0 && node.output_count() < 4) {
    return {shaped(guarded(emit(prim::Attention{scale}, operands))), keys, values};
  }

  Arrays stages = stages_of(node, operands, scale);
  stages.back() = guarded(stages.back());
  const Array y = emit(prim::MatMul{}, {stages.back(), cast(operands[2], stages.back().dtype())});
  const int64_t mode = node.integer("qk_matmul_output_mode", 0);
  if (mode < 0 || mode > 3) invalid("'qk_matmul_output_mode' must be 0 to 3, but is {}", mode);
  return {shaped(cast(y, dtype)), keys, values, cast(stages[mode], dtype)};
}

Array flex_attention(const Context& node) {
  const DType dtype = node.input(0).dtype();
  const DType working = node.dtype("softmax_precision", working_type(dtype));
  Arrays operands;
  for (const int index : {0, 1, 2}) {
    if (node.input(index).rank() != 4) invalid("input {} must have 4 dimensions", index);
    operands.push_back(repeat_heads(cast(node.input(index), working), node.input(0).dim(1)));
  }
  const auto modified = [&](std::string_view name, Array x) {
    if (!node.has(name)) return x;
    Region region = Region::inlined(node.builder());
    const Objects outputs = node.lower_in(region, *node.subgraph(name), {x});
    if (outputs.size() != 1) invalid("'{}' must have one output, not {}", name, outputs.size());
    return as_array(outputs[0], name);
  };
  const Array scores = scores_of(operands[0], operands[1], scale_of(node, operands[0].dim(3)));
  const Array weights =
      modified("prob_mod", emit(prim::Softmax{3}, {modified("score_mod", scores)}));
  return cast(emit(prim::MatMul{}, {weights, operands[2]}), dtype);
}

TENON_OPERATOR(kOnnx, "Attention", 23, attention);
TENON_OPERATOR("ai.onnx.preview", "FlexAttention", 1, flex_attention);

}  // namespace
}  // namespace tenon::ops
