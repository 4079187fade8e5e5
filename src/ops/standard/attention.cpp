#include <cmath>
#include <limits>

#include "ops/registry.h"

namespace tenon::ops {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// Input `index` as [batch, heads, length, size]. Of rank 3, it is [batch, length, heads * size].
Array by_heads(const Context& node, int index, std::string_view count_name) {
  const Array x = node.input(index);
  if (x.rank() == 4) return x;
  if (x.rank() != 3) invalid("input {} must have 3 or 4 dimensions, not {}", index, x.rank());
  const int64_t heads = node.integer(count_name);
  if (heads < 1) invalid("'{}' must be positive, but is {}", count_name, heads);
  return move_axis(reshape(x, {x.dim(0), x.dim(1), heads, floor_divide(x.dim(2), heads)}), 2, 1);
}

/// Keys or values, after those of earlier steps.
Array with_past(const Context& node, int index, int past_index) {
  const Array x = by_heads(node, index, "kv_num_heads");
  const std::optional<Array> past = node.optional_input(past_index);
  return past ? emit(prim::Concat{2}, {*past, x}) : x;
}

/// Gives each of `heads` query heads the head of `x` that its group shares.
Array repeat_heads(Array x, const Dim& heads) {
  const Dims shape = x.shape();
  if (shape[1] == heads || shape[1] == 1) return x;
  const Dims grouped{shape[0], shape[1], floor_divide(heads, shape[1]), shape[2], shape[3]};
  return reshape(broadcast(unsqueeze(x, {2}), grouped), {shape[0], heads, shape[2], shape[3]});
}

/// What is added to the scores, if anything.
std::optional<Array> bias_of(const Context& node, Array queries, Array keys) {
  Builder& builder = node.builder();
  const Array open = scalar(builder, queries.dtype(), 0);
  const Array closed = scalar(builder, queries.dtype(), kMasked);
  std::optional<Array> bias = node.optional_input(3);
  if (bias) {
    Array mask = with_rank(*bias, 4);
    mask = mask.dtype() == DType::boolean ? map(expr::where, mask, open, closed)
                                          : cast(mask, queries.dtype());
    const Dim absent_keys = keys.dim(2) - mask.shape().back();
    bias = emit(prim::Pad{.before = Dims(4), .after = {0, 0, 0, absent_keys}}, {mask, closed});
  }
  if (!node.flag("is_causal")) return bias;

  const std::optional<Array> past = node.optional_input(4);
  const auto causal = [](auto query, auto key, auto earlier, auto given) {
    return where(key <= query + earlier, given, kMasked);
  };
  return map(causal, along_axis(iota(builder, queries.dim(2)), 2, 4), iota(builder, keys.dim(2)),
             scalar(builder, past ? past->dim(2) : 0), bias.value_or(open));
}

float scale_of(const Context& node, const Dim& head_size) {
  if (node.has("scale")) return node.real("scale");
  if (!head_size.is_constant()) unsupported("without 'scale', the size of a head must be constant");
  return 1 / std::sqrt(static_cast<float>(head_size.value()));
}

/// ONNX also defines this by a function, but older releases of it get masks wrong.
Arrays attention(const Context& node) {
  if (node.real("softcap", 0) != 0) unsupported("Tenon's attention has no 'softcap'");
  if (node.optional_input(6)) unsupported("Tenon's attention has no 'nonpad_kv_seqlen'");
  for (const char* name : {"left_window_size", "right_window_size"}) {
    if (node.integer(name, -1) >= 0) unsupported("Tenon's attention has no '{}'", name);
  }
  const Array queries = by_heads(node, 0, "q_num_heads");
  const Array keys = with_past(node, 1, 4);
  const Array values = with_past(node, 2, 5);
  const Dim heads = queries.dim(1);
  Arrays operands{queries, repeat_heads(keys, heads), repeat_heads(values, heads)};
  if (const std::optional<Array> bias = bias_of(node, queries, keys)) operands.push_back(*bias);
  Array y = emit(prim::Attention{scale_of(node, queries.dim(3))}, operands);

  if (node.optional_input(3)) {
    // A query that may see no key gives zeros, where a softmax gives NaN.
    const Array best = emit(prim::Reduce{prim::Reduce::Kind::max, {3}}, {operands.back()});
    y = map([](auto value, auto bias) { return where(bias == kMasked, 0, value); }, y, best);
  }
  if (node.input(0).rank() == 3) {
    y = reshape(move_axis(y, 1, 2), {y.dim(0), y.dim(2), y.dim(1) * y.dim(3)});
  }
  return {y, keys, values};
}

TENON_OPERATOR(kOnnx, "Attention", 23, attention);

}  // namespace
}  // namespace tenon::ops
