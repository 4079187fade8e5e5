#include "ops/microsoft/domain.h"
#include "ops/registry.h"
#include "ops/standard/heads.h"

namespace tenon::ops {
namespace {

int64_t head_count(const Context& node, std::string_view name) {
  const int64_t heads = node.integer(name);
  if (heads < 1) invalid("'{}' must be positive, but is {}", name, heads);
  return heads;
}

Array of_rank(const Context& node, int index, int rank) {
  const Array x = node.input(index);
  if (x.rank() != rank)
    unsupported("Tenon needs input {} to have {} dimensions, not the shape {}", index, rank,
                x.shape());
  return x;
}

void refuse_inputs_from(const Context& node, int first) {
  for (int index = first; index < node.input_count(); ++index) {
    if (node.has_input(index)) unsupported("Tenon does not take its input {}", index);
  }
}

/// Whether each key is seen, from a mask with a length for each sample or a flag for each key.
Array seen_by(Array mask, const Dim& batch, const Dim& keys) {
  if (mask.rank() == 1) {
    if (differ(mask.dim(0), batch))
      unsupported("Tenon takes a list as a mask only if it has one length for each sample");
    return map([](auto key, auto length) { return key < cast(length, DType::i64); },
               iota(mask.builder(), keys), reshape(mask, {batch, 1, 1, 1}));
  }
  if (mask.rank() != 2 && mask.rank() != 3)
    unsupported("Tenon takes no mask of the shape {}", mask.shape());
  return map([](auto flag) { return flag > 0; }, unsqueeze(mask, axes_between(1, 5 - mask.rank())));
}

/// `operands` are the queries, keys and values by heads. The mask and the bias are optional inputs.
Array attend(const Context& node, Arrays operands, int mask_index, int bias_index) {
  Builder& builder = node.builder();
  const Array queries = operands[0];
  const Dim keys = operands[1].dim(2);
  Array bias =
      with_rank(node.optional_input(bias_index).value_or(scalar(builder, queries.dtype(), 0)), 4);
  if (node.has_input(mask_index)) {
    const auto masked = [&](auto seen, auto value) {
      return where(seen, value, value + node.real("mask_filter_value", -10000));
    };
    bias = map(masked, seen_by(node.input(mask_index), queries.dim(0), keys), bias);
  }
  if (node.flag("unidirectional")) {
    const auto causal = [](auto query, auto key, auto earlier, auto value) {
      return where(key <= query + earlier, value, kMasked);
    };
    bias = map(causal, along_axis(iota(builder, queries.dim(2)), 2, 4), iota(builder, keys),
               scalar(builder, keys - queries.dim(2)), bias);
  }
  if (node.has_input(bias_index) || node.has_input(mask_index) || node.flag("unidirectional"))
    operands.push_back(bias);
  return merge_heads(emit(prim::Attention{scale_of(node, queries.dim(3))}, operands));
}

Arrays attention(const Context& node) {
  refuse_inputs_from(node, 6);
  if (node.flag("do_rotary")) unsupported("Tenon's com.microsoft::Attention has no 'do_rotary'");
  const Array all =
      plus_input(node, emit(prim::MatMul{}, {of_rank(node, 0, 3), of_rank(node, 1, 2)}), 2);
  const Dims widths = node.has("qkv_hidden_sizes") ? to_dims(node.integers("qkv_hidden_sizes"))
                                                   : Dims(3, floor_divide(all.dim(2), 3));
  if (widths.size() != 3) invalid("'qkv_hidden_sizes' is {}, but must have 3 values", widths);
  Arrays operands;
  Dim start = 0;
  for (const Dim& width : widths) {
    operands.push_back(split_heads(slice(all, 2, {start, width}), head_count(node, "num_heads")));
    start = start + width;
  }
  for (int i = 0; node.has_input(4) && i < 2; ++i) {
    operands[1 + i] = concat({pick(of_rank(node, 4, 5), 0, i), operands[1 + i]}, 2);
  }
  Arrays outputs{attend(node, operands, 3, 5)};
  if (node.output_count() > 1) outputs.push_back(stack({operands[1], operands[2]}, 0));
  return outputs;
}

Arrays multi_head_attention(const Context& node) {
  refuse_inputs_from(node, 8);
  Arrays operands;
  Dim start = 0;
  for (const int index : {0, 1, 2}) {
    // Keys and values that come by heads have had their bias.
    if (index > 0 && node.input(index).rank() == 4) {
      operands.push_back(node.input(index));
      continue;
    }
    Array x = of_rank(node, index, 3);
    if (node.has_input(3))
      x = node.call("Add", {x, slice(of_rank(node, 3, 1), 0, {start, x.dim(2)})});
    start = start + x.dim(2);
    x = split_heads(x, head_count(node, "num_heads"));
    operands.push_back(
        index > 0 && node.has_input(5 + index) ? concat({node.input(5 + index), x}, 2) : x);
  }
  return {attend(node, operands, 4, 5), operands[1], operands[2]};
}

/// Turns the first pairs of each head of `x` by the angles in the rows `positions`, [batch,
/// length], of input `table` and the next, which hold cosines and sines.
Array rotated(const Context& node, Array x, Array positions, int table, bool interleaved) {
  const auto angles = [&](int index) {
    return unsqueeze(take(of_rank(node, index, 2), positions), {1});
  };
  const Array cosines = angles(table);
  const Array sines = angles(table + 1);
  const Dim half = cosines.dim(3);
  const Array first = slice(x, 3, {0, half, interleaved ? 2 : 1});
  const Array second = slice(x, 3, {interleaved ? 1 : half, half, interleaved ? 2 : 1});
  const Array pairs = stack({map([](auto a, auto b, auto c, auto s) { return a * c - b * s; },
                                 first, second, cosines, sines),
                             map([](auto a, auto b, auto c, auto s) { return a * s + b * c; },
                                 first, second, cosines, sines)},
                            interleaved ? 4 : 3);
  return concat({reshape(pairs, {x.dim(0), x.dim(1), x.dim(2), 2 * half}),
                 slice(x, 3, {2 * half, x.dim(3) - 2 * half})},
                3);
}

Array rotary_embedding(const Context& node) {
  if (node.flag("is_packed_batching")) unsupported("Tenon has no 'is_packed_batching'");
  Array x = node.input(0);
  const bool is_flat = x.rank() != 4;
  if (is_flat) {
    const Dim heads =
        node.integer("num_heads", 0) > 0
            ? node.integer("num_heads")
            : floor_divide(of_rank(node, 0, 3).dim(2), 2 * of_rank(node, 2, 2).dim(1));
    x = split_heads(of_rank(node, 0, 3), heads.value());
  }
  Array positions = node.input(1);
  // A lone position is that of the first step.
  if (positions.rank() < 2)
    positions = node.call("Add", {as_scalar(positions, "position_ids"),
                                  with_rank(iota(node.builder(), x.dim(2)), 2)});
  const Array y = rotated(node, x, positions, 2, node.flag("interleaved"));
  return is_flat ? merge_heads(y) : y;
}

/// The queries, keys and values by heads, from three inputs or from one.
Arrays grouped_heads(const Context& node) {
  const int64_t heads = head_count(node, "num_heads");
  const int64_t shared = head_count(node, "kv_num_heads");
  if (node.has_input(1)) {
    return {split_heads(of_rank(node, 0, 3), heads), split_heads(of_rank(node, 1, 3), shared),
            split_heads(of_rank(node, 2, 3), shared)};
  }
  const Array all = split_heads(of_rank(node, 0, 3), (Dim(shared) * 2 + heads).value());
  return {slice(all, 1, {0, heads}), slice(all, 1, {heads, shared}),
          slice(all, 1, {heads + shared, shared})};
}

/// The caches may be longer than what they hold, and each sample has its own length.
Arrays group_query_attention(const Context& node) {
  refuse_inputs_from(node, 9);
  for (const char* name : {"smooth_softmax", "qk_output", "kv_cache_bit_width"}) {
    if (node.integer(name, 0) > 0) unsupported("Tenon's GroupQueryAttention has no '{}'", name);
  }
  Builder& builder = node.builder();
  Arrays operands = grouped_heads(node);
  const Dim batch = operands[0].dim(0);
  const Dim steps = operands[0].dim(2);
  const Array lasts = cast(reshape(node.input(5), {batch, 1}), DType::i64);
  // A prompt starts at 0, even if it is padded.
  const auto position = [](auto last, auto count, auto step) {
    return max(last + 1 - count, 0) + step;
  };
  const Array positions = map(position, lasts, scalar(builder, steps), iota(builder, steps));
  for (int i = 0; node.flag("do_rotary") && i < 2; ++i) {
    operands[i] = rotated(node, operands[i], positions, 7, node.flag("rotary_interleaved"));
  }

  const Dim total = as_scalar(node.input(6), "total_sequence_length").elements().front();
  for (const int i : {1, 2}) {
    if (!node.has_input(2 + i)) continue;
    const Array past = of_rank(node, 2 + i, 4);
    const Array room = pad(past, 2, 0, max(total - past.dim(2), 0));
    operands[i] = node.call("TensorScatter", {room, operands[i], pick(positions, 1, 0)});
  }
  const int64_t window = node.integer("local_window_size", -1);
  const auto sees = [&](auto key, auto query, auto last) {
    const Traced earlier = key <= min(query, last);
    return window > 0 ? earlier & (query - key < window) : earlier;
  };
  operands.push_back(map(sees, iota(builder, operands[1].dim(2)), unsqueeze(positions, {1, 3}),
                         unsqueeze(lasts, {1, 3})));
  const Array y = node.call(
      "Attention", operands,
      {{"scale", scale_of(node, operands[0].dim(3))}, {"softcap", node.real("softcap", 0)}});
  return {merge_heads(y), operands[1], operands[2]};
}

TENON_OPERATOR(kMicrosoft, "Attention", 1, attention);
TENON_OPERATOR(kMicrosoft, "MultiHeadAttention", 1, multi_head_attention);
TENON_OPERATOR(kMicrosoft, "GroupQueryAttention", 1, group_query_attention);
TENON_OPERATOR(kMicrosoft, "RotaryEmbedding", 1, rotary_embedding);

}  // namespace
}  // namespace tenon::ops
