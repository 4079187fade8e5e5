// The operators of state-space language models.

#include <cmath>

#include "ops/control.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

/// Input `index` as float32 [batch, time, heads, size].
Array with_heads(const Context& node, int index, const Dim& heads) {
  const Array x = cast(node.input(index), DType::f32);
  require_exact_rank(x, 3, fmt::format("input {}", index));
  return reshape(x, {x.dim(0), x.dim(1), heads, floor_divide(x.dim(2), heads)});
}

/// Repeats each head of [batch, time, heads, size].
Array repeated(Array x, int64_t times) {
  const Dims shape = x.shape();
  return reshape(broadcast(unsqueeze(x, {3}), {shape[0], shape[1], shape[2], times, shape[3]}),
                 {shape[0], shape[1], shape[2] * times, shape[3]});
}

Arrays linear_attention(const Context& node) {
  const int64_t query_heads = node.integer("q_num_heads");
  const int64_t key_heads = node.integer("kv_num_heads");
  const int64_t heads =
      node.integer("v_num_heads", 0) == 0 ? key_heads : node.integer("v_num_heads");
  if (std::min({query_heads, key_heads, heads}) < 1 || query_heads % key_heads != 0 ||
      heads % key_heads != 0 || (heads != key_heads && query_heads != key_heads)) {
    invalid("{} heads of queries, {} of keys and {} of values do not fit", query_heads, key_heads,
            heads);
  }
  const auto [decays, corrects] =
      node.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}},
                                                         {"linear", {false, false}}});
  const Array queries = repeated(with_heads(node, 0, query_heads), heads / key_heads);
  const Array keys = repeated(with_heads(node, 1, key_heads), heads / key_heads);
  const Array values = with_heads(node, 2, heads);
  const std::optional<Array> decay =
      decays ? std::optional(with_heads(node, 4, heads)) : std::nullopt;
  const std::optional<Array> rate =
      corrects ? std::optional(with_heads(
                     node, 5, node.input(5).shape().empty() ? 1 : node.input(5).shape().back()))
               : std::nullopt;
  const Dim batch = values.dim(0);
  const Dim key_size = keys.dim(3);
  const Dims state_shape{batch, heads, key_size, values.dim(3)};
  const Array past = node.has_input(3)
                         ? node.input(3)
                         : filled(node.builder(), node.input(0).dtype(), 0, state_shape);

  const auto step = [&](Region& region, Array time, const Objects& carried) {
    const auto now = [&](Array x) { return take(region.capture(x), time, 1); };
    Array state = std::get<Array>(carried[0]);
    if (decay)
      state = map([](auto old, auto gate) { return old * exp(gate); }, state,
                  unsqueeze(now(*decay), {3}));
    Array value = unsqueeze(now(values), {2});
    if (rate) {
      const Array recalled = emit(prim::MatMul{}, {unsqueeze(now(keys), {2}), state});
      value = map([](auto a, auto b, auto share) { return (a - b) * share; }, value, recalled,
                  unsqueeze(now(*rate), {3}));
    }
    state = map([](auto old, auto a, auto b) { return old + a * b; }, state,
                unsqueeze(now(keys), {3}), value);
    const Array query = reshape(now(queries), {batch, heads, query_heads / key_heads, key_size});
    Turns turn{{state}, {emit(prim::MatMul{}, {query, state})}};
    if (node.output_count() > 2) turn.scanned.push_back(state);
    return turn;
  };
  const Turns all = repeat(scalar(node.builder(), values.dim(1)), {},
                           {reshape(cast(past, DType::f32), state_shape)}, step);

  const float scale = node.real("scale", 0);
  const auto scaled = [&](auto y, auto size) { return scale != 0 ? y * scale : y / sqrt(size); };
  const Array y = map(scaled, move_axis(all.scanned[0], 0, 1),
                      cast(scalar(node.builder(), key_size), DType::f32));
  Arrays outputs{
      cast(reshape(y, {batch, y.dim(1), queries.dim(2) * values.dim(3)}), node.input(0).dtype()),
      cast(std::get<Array>(all.carried[0]), past.dtype())};
  if (node.output_count() > 2)
    outputs.push_back(cast(move_axis(all.scanned[1], 0, 1), past.dtype()));
  return outputs;
}

Arrays causal_conv_with_state(const Context& node) {
  const Array x = node.input(0);
  const Array weights = node.input(1);
  if (x.rank() != 3 || weights.rank() != 3) {
    invalid("the input {} and the weights {} must have 3 dimensions", x.shape(), weights.shape());
  }
  const int64_t dilation = node.integer("dilation", 1);
  const Dim history = (weights.dim(2) - 1) * dilation;
  const Array all = node.has_input(3) ? concat({node.input(3), x}, 2) : pad(x, 2, history, 0);

  // A convolution needs one window at least, even where the input has no steps.
  const DType working = working_type(x.dtype());
  Arrays operands{pad(cast(all, working), 2, 0, max(1 - x.dim(2), 0)), cast(weights, working)};
  if (node.has_input(2)) operands.push_back(cast(node.input(2), working));
  Array y = node.call("Conv", operands,
                      {{"group", weights.dim(0).value()}, {"dilations", Integers{dilation}}});
  if (node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}}))
    y = node.call("Swish", {y});
  return {cast(slice(y, 2, {0, x.dim(2)}), x.dtype()), slice(all, 2, {x.dim(2), history})};
}

TENON_OPERATOR(kOnnx, "LinearAttention", 27, linear_attention);
TENON_OPERATOR(kOnnx, "CausalConvWithState", 27, causal_conv_with_state);

}  // namespace
}  // namespace tenon::ops
