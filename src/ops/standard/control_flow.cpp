#include <limits>

#include "ops/control.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

Array scalar_of(const Object& object, DType dtype, std::string_view name) {
  const Array x = as_array(object, name);
  if (x.dtype() != dtype)
    invalid("'{}' must be {}, not {}", name, name_of(dtype), name_of(x.dtype()));
  return as_scalar(x, name);
}

Objects objects_between(const Context& node, int begin, int end) {
  Objects objects;
  for (int index = begin; index < end; ++index) objects.push_back(node.object(index));
  return objects;
}

/// Sorts what a body gives into carried and scanned values.
Turns turn_from(std::span<const Object> outputs, size_t carried) {
  if (outputs.size() < carried) {
    invalid("it carries {} values, but its body gives back {}", carried, outputs.size());
  }
  Turns turn{{outputs.begin(), outputs.begin() + static_cast<ptrdiff_t>(carried)}};
  for (const Object& output : outputs.subspan(carried)) {
    turn.scanned.push_back(as_array(output, "a scanned output"));
  }
  return turn;
}

Objects lower_if(const Context& node) {
  const auto branch = [&](std::string_view name) -> Branch {
    const Subgraph body = node.subgraph(name);
    if (!body->inputs.empty()) invalid("'{}' must have no inputs", name);
    if (std::ssize(body->outputs) != node.output_count()) {
      invalid("it has {} outputs, but '{}' has {}", node.output_count(), name,
              body->outputs.size());
    }
    return [&node, body](Region& region) { return node.lower_in(region, *body); };
  };
  const Array condition = scalar_of(node.object(0), DType::boolean, "cond");
  const Branch then_branch = branch("then_branch");
  return choose(condition, then_branch, branch("else_branch"));
}

Objects lower_loop(const Context& node) {
  const Subgraph body = node.subgraph("body");
  if (body->outputs.empty()) invalid("its body gives no condition");
  const Array most = node.has_input(0)
                         ? scalar_of(node.object(0), DType::i64, "M")
                         : scalar(node.builder(), std::numeric_limits<int64_t>::max());
  std::optional<Array> condition;
  if (node.has_input(1)) condition = scalar_of(node.object(1), DType::boolean, "cond");

  const auto step = [&](Region& region, Array number, const Objects& carried) {
    Objects inputs{number, scalar(region.builder(), DType::boolean, 1)};
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    const Objects outputs = node.lower_in(region, *body, inputs);
    Turns turn = turn_from(std::span(outputs).subspan(1), carried.size());
    // The standard has a loop that is given no condition ignore its body's.
    if (condition) turn.goes_on = scalar_of(outputs[0], DType::boolean, "cond");
    return turn;
  };
  Turns all = repeat(most, condition, objects_between(node, 2, node.input_count()), step);
  all.carried.insert(all.carried.end(), all.scanned.begin(), all.scanned.end());
  return all.carried;
}

/// Entry `index` of a list that has one for each scanned input or output, and is all 0 by default.
int64_t entry_of(const Context& node, std::string_view name, size_t index) {
  if (!node.has(name)) return 0;
  const Integers entries = node.integers(name);
  if (index >= entries.size()) invalid("'{}' is {}, which is too short", name, entries);
  return entries[index];
}

Array in_direction(Array x, int64_t direction) {
  return direction == 0 ? x : reversed(x, 0);
}

/// The scanned inputs, each with its turns along its first axis.
Arrays sequences_from(const Context& node, int first) {
  Arrays sequences;
  for (int index = first; index < node.input_count(); ++index) {
    Array x = node.input(index);
    x = move_axis(x, resolve_axis(entry_of(node, "scan_input_axes", index - first), x.rank()), 0);
    // Where the lengths cannot be compared yet, the reshape does that in each run.
    Dims shape = x.shape();
    if (!sequences.empty()) shape[0] = sequences.front().dim(0);
    sequences.push_back(in_direction(reshape(x, std::move(shape)),
                                     entry_of(node, "scan_input_directions", index - first)));
  }
  return sequences;
}

Objects scan(const Context& node) {
  const int64_t scanned = node.integer("num_scan_inputs");
  if (scanned < 1 || scanned > node.input_count()) {
    invalid("'num_scan_inputs' is {}, but it has {} inputs", scanned, node.input_count());
  }
  const int states = node.input_count() - static_cast<int>(scanned);
  const Arrays sequences = sequences_from(node, states);
  const auto step = [&](Region& region, Array number, Objects inputs) {
    for (const Array& sequence : sequences)
      inputs.emplace_back(take(region.capture(sequence), number));
    return turn_from(node.lower_in(region, *node.subgraph("body"), inputs), states);
  };
  Turns all = repeat(scalar(node.builder(), sequences.front().dim(0)), {},
                     objects_between(node, 0, states), step);
  for (size_t i = 0; i < all.scanned.size(); ++i) {
    const Array y = in_direction(all.scanned[i], entry_of(node, "scan_output_directions", i));
    all.carried.emplace_back(
        move_axis(y, 0, resolve_axis(entry_of(node, "scan_output_axes", i), y.rank())));
  }
  return all.carried;
}

TENON_OPERATOR(kOnnx, "If", 1, lower_if);
TENON_OPERATOR(kOnnx, "Loop", 1, lower_loop);
TENON_OPERATOR(kOnnx, "Scan", 9, scan);

}  // namespace
}  // namespace tenon::ops
