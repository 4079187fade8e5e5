#include "ops/control.h"

#include <algorithm>

namespace tenon::ops {
namespace {

/// Unrolled turns fuse with their neighbours and cost no plan each, but the graph grows with them.
constexpr int64_t kMostUnrolled = 8;

std::optional<Array> remake(Array outer, Builder& builder) {
  if (std::optional<Tensor> tensor = outer.constant()) return constant(builder, *std::move(tensor));
  const std::optional<Dims> elements = outer.known_elements();
  if (!elements) return std::nullopt;
  return cast(reshape(sizes(builder, *elements), outer.shape()), outer.dtype());
}

std::optional<bool> known_truth(const std::optional<Array>& condition) {
  if (!condition) return true;
  const std::optional<Tensor> known = condition->constant();
  return known ? std::optional(known->values<const bool>().front()) : std::nullopt;
}

/// `objects` with `parts`, from the first on, in place of their own.
Objects rebuilt(Objects objects, const Arrays& parts) {
  return with_parts(std::move(objects),
                    [next = parts.begin()](Array /*old*/) mutable { return *next++; });
}

/// Gives two objects the same parts, so that either can take the other's place. Returns whether
/// that changed the first.
bool make_alike(Object& a, Builder& a_builder, Object& b, Builder& b_builder) {
  if (kind_of(a) != kind_of(b)) {
    unsupported("a value would be {} or {} as a run decides", kind_of(a), kind_of(b));
  }
  const auto* a_list = std::get_if<List>(&a);
  const auto* b_list = std::get_if<List>(&b);
  const std::optional<int> rank = item_rank(a) ? item_rank(a) : item_rank(b);
  if (!rank || (a_list && b_list && a_list->items.size() == b_list->items.size())) return false;
  const DType dtype = parts_of({a, b}).front().dtype();
  if (b_list) b = to_ragged(b_builder, {dtype, b_list->items}, *rank);
  if (a_list) a = to_ragged(a_builder, {dtype, a_list->items}, *rank);
  return a_list != nullptr;
}

/// Makes `type` cover `other` too: dimensions that may differ become new symbols. Returns whether
/// there were any.
bool widen(Type& type, const Type& other, std::vector<Symbol>& symbols, const std::string& name) {
  if (type.dtype != other.dtype) {
    invalid("a value is both {} and {}", to_string(type), to_string(other));
  }
  if (type.rank() != other.rank()) {
    unsupported("a value is both {} and {}, but Tenon needs ranks that are known at load",
                to_string(type), to_string(other));
  }
  const size_t before = symbols.size();
  for (int axis = 0; axis < type.rank(); ++axis) {
    Dim& dim = type.shape[axis];
    const std::optional<Symbol> symbol = dim.symbol();
    if (dim == other.shape[axis] ||
        (symbol && std::ranges::contains(symbols, symbol->id, &Symbol::id)))
      continue;
    dim = Dim(symbols.emplace_back(Symbol::fresh(name)));
  }
  return symbols.size() > before;
}

/// PyTorch writes `squeeze(axis)` of a free size as an If that squeezes the axis if its size is 1.
/// The nodes after it are meant for the lower rank, so that branch is taken for granted.
std::optional<bool> presumed_branch(const Arrays& first, const Arrays& second) {
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i].rank() != second[i].rank()) return first[i].rank() < second[i].rank();
  }
  return std::nullopt;
}

Objects take_for_granted(Array condition, bool truth, const Branch& branch) {
  const Dim holds = cast(condition, DType::i64).elements().front();
  const auto checked = [&](Array x) {
    return assume(x, truth ? holds : 1 - holds,
                  "its branches give different ranks, and Tenon runs only the one of the lower "
                  "rank. Load the model with fixed input sizes to run the other.");
  };
  // Also ahead of the branch, whose own nodes would otherwise fail first, and less clearly.
  Region region =
      Region::inlined(condition.builder(), [&](Array x) { return x.constant() ? x : checked(x); });
  return with_parts(branch(region), checked);
}

std::optional<Turns> unroll(Builder& builder, int64_t most, Objects carried, const Step& step) {
  Region region = Region::inlined(builder);
  std::vector<Arrays> scanned;
  for (int64_t number = 0; number < most; ++number) {
    Turns turn = step(region, scalar(builder, number), carried);
    const std::optional<bool> goes_on = known_truth(turn.goes_on);
    if (!goes_on) return std::nullopt;
    carried = std::move(turn.carried);
    scanned.resize(turn.scanned.size());
    for (size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(turn.scanned[i]);
    if (!*goes_on) break;
  }
  Turns all{std::move(carried)};
  for (const Arrays& parts : scanned) all.scanned.push_back(stack(parts, 0));
  return all;
}

/// Adds the types of the scanned values, in the terms of the graph around the loop.
void add_stacks(prim::Loop& loop, const Dim& turns) {
  const Graph& body = *loop.body;
  std::vector<Symbol> inner = loop.symbols;
  for (const Node& node : body.nodes)
    std::ranges::move(symbols_bound(node.primitive), std::back_inserter(inner));
  for (const Port& port : std::span(body.outputs).subspan(1 + loop.carried)) {
    Dims& shape = loop.results.emplace_back(body.type(port.value)).shape;
    for (Dim& dim : shape) {
      std::vector<int64_t> ids;
      dim.collect_symbols(ids);
      if (std::ranges::find_first_of(ids, inner, {}, {}, &Symbol::id) != ids.end()) {
        dim = Dim(loop.symbols.emplace_back(Symbol::fresh("scanned")));
      }
    }
    shape.insert(shape.begin(), turns);
  }
}

/// Finds the most exact types that the carried values keep from turn to turn, by lowering the body
/// again until they settle.
class LoopMaker {
 public:
  LoopMaker(Array most, Array condition, Objects initial)
      : most_(most), condition_(condition), initial_(std::move(initial)) {
    start_over();
  }

  Turns make(const Step& step) {
    while (true) {
      Region region(most_.builder());
      Builder& builder = region.builder();
      const Array number(builder, builder.input("turn", {DType::i64}));
      Arrays inputs;
      for (const Type& type : loop_.results)
        inputs.emplace_back(builder, builder.input("carried", type));
      Turns turn = step(region, number, rebuilt(initial_, inputs));
      if (is_settled(turn.carried, builder)) return finish(region, turn);
    }
  }

 private:
  void start_over() {
    loop_ = {};
    for (const Array& part : parts_of(initial_)) loop_.results.push_back(part.type());
  }

  bool is_settled(Objects& next, Builder& builder) {
    bool changed = false;
    for (size_t i = 0; i < next.size(); ++i) {
      changed |= make_alike(initial_[i], most_.builder(), next[i], builder);
    }
    if (changed) {
      start_over();
      return false;
    }
    const Arrays parts = parts_of(next);
    for (size_t i = 0; i < parts.size(); ++i) {
      changed |= widen(loop_.results[i], parts[i].type(), loop_.symbols, "carried");
    }
    return !changed;
  }

  Turns finish(Region& region, const Turns& turn) {
    const bool never_stops = known_truth(condition_) == true && known_truth(turn.goes_on) == true;
    Arrays outputs = parts_of(turn.carried);
    loop_.carried = static_cast<int>(outputs.size());
    outputs.insert(outputs.begin(),
                   turn.goes_on.value_or(scalar(region.builder(), DType::boolean, 1)));
    outputs.insert(outputs.end(), turn.scanned.begin(), turn.scanned.end());
    loop_.body = region.finish(outputs);
    if (const std::optional<Dims> most = most_.known_elements(); most && never_stops) {
      add_stacks(loop_, max(most->front(), 0));
    } else if (!turn.scanned.empty()) {
      add_stacks(loop_, Dim(loop_.symbols.emplace_back(Symbol::fresh("turns"))));
    }

    Arrays inputs = parts_of(initial_);
    inputs.insert(inputs.begin(), {most_, condition_});
    inputs.insert(inputs.end(), region.captures().begin(), region.captures().end());
    const Arrays results = emit_all(loop_, inputs);
    return {rebuilt(initial_, results), {results.begin() + loop_.carried, results.end()}};
  }

  Array most_;
  Array condition_;
  Objects initial_;
  prim::Loop loop_;
};

}  // namespace

Region::Region(Builder& outer) : builder_(own_) {
  own_.set_origins(outer.origins());
}

Region Region::inlined(Builder& outer, Filter filter) {
  return {outer, std::move(filter)};
}

Array Region::capture(Array outer) {
  if (filter_) return filter_(outer);
  if (const auto found = known_.find(outer.id()); found != known_.end()) return found->second;
  std::optional<Array> inner = remake(outer, own_);
  if (!inner) {
    inner = Array(own_, own_.input(fmt::format("capture {}", captures_.size()), outer.type()));
    captures_.push_back(outer);
  }
  return known_.emplace(outer.id(), *inner).first->second;
}

std::shared_ptr<const Graph> Region::finish(const Arrays& outputs) {
  for (const Array& output : outputs) {
    own_.output(fmt::format("result {}", own_.graph().outputs.size()), output.id());
  }
  return std::make_shared<const Graph>(std::move(own_).finish());
}

Objects choose(Array condition, const Branch& then_branch, const Branch& else_branch) {
  if (const std::optional<bool> known = known_truth(condition)) {
    Region region = Region::inlined(condition.builder());
    return (*known ? then_branch : else_branch)(region);
  }

  // Each branch takes what either needs, in the same order.
  Region first(condition.builder());
  Objects firsts = then_branch(first);
  Region second(condition.builder());
  for (const Array& outer : first.captures()) second.capture(outer);
  Objects seconds = else_branch(second);
  for (const Array& outer : second.captures()) first.capture(outer);

  for (size_t i = 0; i < firsts.size(); ++i) {
    make_alike(firsts[i], first.builder(), seconds[i], second.builder());
  }
  const Arrays first_parts = parts_of(firsts);
  const Arrays second_parts = parts_of(seconds);
  if (const std::optional<bool> truth = presumed_branch(first_parts, second_parts)) {
    return take_for_granted(condition, *truth, *truth ? then_branch : else_branch);
  }
  prim::If choice;
  for (size_t i = 0; i < first_parts.size(); ++i) {
    widen(choice.results.emplace_back(first_parts[i].type()), second_parts[i].type(),
          choice.symbols, "branch");
  }
  choice.then_branch = first.finish(first_parts);
  choice.else_branch = second.finish(second_parts);
  Arrays inputs = first.captures();
  inputs.insert(inputs.begin(), condition);
  return rebuilt(std::move(firsts), emit_all(std::move(choice), inputs));
}

Turns repeat(Array most, std::optional<Array> condition, Objects initial, const Step& step) {
  Builder& builder = most.builder();
  if (const std::optional<Tensor> known = most.constant();
      known && known_truth(condition) == true) {
    const int64_t count = known->values<const int64_t>().front();
    if (count > 0 && count <= kMostUnrolled) {
      if (std::optional<Turns> all = unroll(builder, count, initial, step)) return *std::move(all);
    }
  }
  return LoopMaker(most, condition.value_or(scalar(builder, DType::boolean, 1)), std::move(initial))
      .make(step);
}

}  // namespace tenon::ops
