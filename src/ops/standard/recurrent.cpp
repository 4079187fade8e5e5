// RNN, GRU and LSTM. The inputs' share of all gates is one product ahead of the loop.

#include <algorithm>

#include "ops/control.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

using Activation = std::function<Array(Array)>;

/// One direction's share of the operator, inside the region that runs one step.
struct Cell {
  /// [batch, gates * hidden]: the product with the step's input, and the input's bias.
  Array gates;
  /// [gates * hidden, hidden]
  Array weights;
  /// [gates * hidden]
  Array bias;
  std::optional<Array> peepholes;
  Dim hidden;
  /// They clip their arguments, if the node asks for that.
  std::span<const Activation> activations;

  Array part(Array x, int axis, int first, int count = 1) const {
    return slice(x, axis, {hidden * first, hidden * count});
  }
  /// The product of a state with `count` gates' weights, and their bias.
  Array recur(Array state, int first, int count) const {
    return emit(prim::MatMul{}, {state, transpose(part(weights, 0, first, count), {1, 0}),
                                 part(bias, 0, first, count)});
  }
};

Arrays rnn_step(const Context& /*node*/, const Cell& cell, const Arrays& states) {
  return {cell.activations[0](cell.recur(states[0], 0, 1) + cell.gates)};
}

Arrays gru_step(const Context& node, const Cell& cell, const Arrays& states) {
  const Array state = states[0];
  const bool resets_after = node.flag("linear_before_reset");
  const Array products = cell.recur(state, 0, resets_after ? 3 : 2);
  const Array both =
      cell.activations[0](cell.part(products, 1, 0, 2) + cell.part(cell.gates, 1, 0, 2));
  const Array reset = cell.part(both, 1, 1);
  const Array past =
      resets_after ? cell.part(products, 1, 2) * reset : cell.recur(state * reset, 2, 1);
  const auto blend = [](auto update, auto fresh, auto old) {
    return (1 - update) * fresh + update * old;
  };
  return {map(blend, cell.part(both, 1, 0), cell.activations[1](past + cell.part(cell.gates, 1, 2)),
              state)};
}

Arrays lstm_step(const Context& node, const Cell& cell, const Arrays& states) {
  const Array sums = cell.recur(states[0], 0, 4) + cell.gates;
  const auto gate = [&](int index, Array memory) {
    const Array x = cell.part(sums, 1, index);
    return cell.activations[0](cell.peepholes ? x + memory * cell.part(*cell.peepholes, 0, index)
                                              : x);
  };
  const Array input = gate(0, states[1]);
  const Array forget =
      node.flag("input_forget") ? map([](auto x) { return 1 - x; }, input) : gate(2, states[1]);
  const Array memory = forget * states[1] + input * cell.activations[1](cell.part(sums, 1, 3));
  return {gate(1, memory) * cell.activations[2](memory), memory};
}

struct Kind {
  int gates;
  int states;
  Texts activations;
  Arrays (*step)(const Context&, const Cell&, const Arrays& states);
};

/// Those of all directions. Each takes the next of the alphas and betas if it has a use for one.
std::vector<Activation> activations_of(const Context& node, const Kind& kind, int directions) {
  Texts names = node.has("activations") ? node.texts("activations") : Texts();
  const size_t each = kind.activations.size();
  for (int i = 0; !node.has("activations") && i < directions; ++i) {
    names.insert(names.end(), kind.activations.begin(), kind.activations.end());
  }
  if (names.size() < each * directions)
    invalid("it needs {} activations, not {}", each * directions, names);

  std::map<std::string, size_t> used;
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto is_one_of = [&](const Texts& choices) {
      return std::ranges::contains(choices, name);
    };
    const bool takes_both = is_one_of({"Affine", "ScaledTanh", "HardSigmoid"});
    const bool takes_alpha = takes_both || is_one_of({"LeakyRelu", "ThresholdedRelu", "Elu"});
    if (!takes_alpha && !is_one_of({"Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"})) {
      invalid("{:?} is not an activation of a recurrent layer", name);
    }
    Attributes::Entries entries;
    for (const auto& [parameter, takes] : {std::pair{"alpha", takes_alpha}, {"beta", takes_both}}) {
      const std::string list = fmt::format("activation_{}", parameter);
      if (takes && node.has(list) && used[list] < node.reals(list).size())
        entries[parameter] = node.reals(list)[used[list]++];
    }
    // An LSTM's third activation takes its memory, which is not clipped.
    const bool clips = node.has("clip") && activations.size() % each != 2;
    activations.emplace_back([&node, name, entries, clips](Array x) {
      if (clips)
        x = map([&](auto value) { return clamp(value, -node.real("clip"), node.real("clip")); }, x);
      if (name != "Affine" && name != "ScaledTanh") return node.call(name, {x}, entries);
      const float alpha = Attributes(entries).real("alpha", 1);
      const float beta = Attributes(entries).real("beta", name == "Affine" ? 0 : 1);
      return map(
          [&](auto value) {
            return name == "Affine" ? value * alpha + beta : tanh(value * beta) * alpha;
          },
          x);
    });
  }
  return activations;
}

class Layer {
 public:
  Layer(const Context& node, const Kind& kind)
      : node_(node),
        kind_(kind),
        batch_first_(node.flag("layout")),
        backwards_(node.choice<std::vector<bool>>(
            "direction",
            {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})),
        activations_(activations_of(node, kind, directions())),
        x_(time_first(0)),
        hidden_(node.has("hidden_size") ? node.integer("hidden_size") : of_rank_3(2).dim(2)) {}

  Arrays lower() const {
    std::vector<Arrays> outputs(1 + kind_.states);
    for (int direction = 0; direction < directions(); ++direction) {
      const Turns all = run(direction);
      outputs[0].push_back(in_order(all.scanned[0], direction));
      for (int i = 0; i < kind_.states; ++i)
        outputs[1 + i].push_back(std::get<Array>(all.carried[i]));
    }
    Arrays results;
    for (const Arrays& parts : outputs) {
      const int axis = results.empty() ? 1 : 0;
      const Array y = cast(stack(parts, axis), node_.input(0).dtype());
      results.push_back(batch_first_ ? move_axis(y, axis + 1, 0) : y);
    }
    return results;
  }

 private:
  int directions() const { return static_cast<int>(backwards_.size()); }

  Array of_rank_3(int index) const {
    const Array x = node_.input(index);
    require_exact_rank(x, 3, fmt::format("input {}", index));
    return cast(x, working_type(x.dtype()));
  }

  Array time_first(int index) const {
    return batch_first_ ? move_axis(of_rank_3(index), 1, 0) : of_rank_3(index);
  }

  /// One direction's part of an input, which must have this shape, or zeros if it is absent.
  Array parameter(int index, int direction, const Dims& shape, bool is_state = false) const {
    if (!node_.has_input(index)) return filled(node_.builder(), x_.dtype(), 0, shape);
    const Array all = is_state ? time_first(index) : cast(node_.input(index), x_.dtype());
    Dims wanted = shape;
    wanted.insert(wanted.begin(), directions());
    if (!std::ranges::equal(all.shape(), wanted, std::not_fn(differ))) {
      invalid("input {} has the shape {}, but needs {}", index, all.shape(), wanted);
    }
    return pick(reshape(all, wanted), 0, direction);
  }

  Array in_order(Array steps, int direction) const {
    return backwards_[direction] ? reversed(steps, 0) : steps;
  }

  Turns run(int direction) const {
    const Dim batch = x_.dim(1);
    const Dim width = hidden_ * kind_.gates;
    for (const int required : {1, 2}) of_rank_3(required);
    const Array biases = parameter(3, direction, {2 * width});
    const Array gates =
        emit(prim::MatMul{}, {x_, transpose(parameter(1, direction, {width, x_.dim(2)}), {1, 0}),
                              slice(biases, 0, {0, width})});
    const Array weights = parameter(2, direction, {width, hidden_});
    const Array bias = slice(biases, 0, {width, width});
    const Array peepholes = parameter(7, direction, {3 * hidden_});
    Objects initial;
    for (int i = 0; i < kind_.states; ++i)
      initial.emplace_back(parameter(5 + i, direction, {batch, hidden_}, true));

    const size_t each = kind_.activations.size();
    const auto step = [&](Region& region, Array number, const Objects& carried) -> Turns {
      const Array time =
          backwards_[direction] ? scalar(region.builder(), x_.dim(0) - 1) - number : number;
      const Cell cell{take(region.capture(gates), time),
                      region.capture(weights),
                      region.capture(bias),
                      node_.has_input(7) ? std::optional(region.capture(peepholes)) : std::nullopt,
                      hidden_,
                      std::span(activations_).subspan(direction * each, each)};
      const Arrays old = parts_of(carried);
      Arrays states = kind_.step(node_, cell, old);
      Array output = states[0];
      if (node_.has_input(4)) {
        // Beyond its length, a sample keeps its states and gives zeros.
        const auto within = [](auto now, auto length) { return now < cast(length, DType::i64); };
        const Array is_live =
            map(within, time, reshape(region.capture(node_.input(4)), {batch, 1}));
        for (size_t i = 0; i < states.size(); ++i)
          states[i] = map(expr::where, is_live, states[i], old[i]);
        output = map([](auto live, auto value) { return where(live, value, 0); }, is_live, output);
      }
      return {{states.begin(), states.end()}, {output}};
    };
    return repeat(scalar(node_.builder(), x_.dim(0)), {}, initial, step);
  }

  const Context& node_;
  const Kind& kind_;
  bool batch_first_;
  /// One for each direction.
  std::vector<bool> backwards_;
  std::vector<Activation> activations_;
  /// [time, batch, features]
  Array x_;
  Dim hidden_;
};

auto layer_of(Kind kind) {
  return [kind = std::move(kind)](const Context& node) { return Layer(node, kind).lower(); };
}

TENON_OPERATOR(kOnnx, "RNN", 7, layer_of({1, 1, {"Tanh"}, rnn_step}));
TENON_OPERATOR(kOnnx, "GRU", 7, layer_of({3, 1, {"Sigmoid", "Tanh"}, gru_step}));
TENON_OPERATOR(kOnnx, "LSTM", 7, layer_of({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step}));

}  // namespace
}  // namespace tenon::ops
