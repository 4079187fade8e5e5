#include "ops/control.h"
#include "ops/registry.h"

namespace tenon::ops {
namespace {

Array length_of(Builder& builder, const Object& sequence) {
  if (const auto* list = std::get_if<List>(&sequence))
    return scalar(builder, std::ssize(list->items));
  if (const auto* ragged = std::get_if<Ragged>(&sequence))
    return scalar(builder, ragged->shapes.dim(0));
  invalid("the input must be a sequence, but is {}", kind_of(sequence));
}

Ragged as_ragged(Builder& builder, const Object& sequence, std::optional<int> rank = {}) {
  if (const auto* ragged = std::get_if<Ragged>(&sequence)) return *ragged;
  if (!std::holds_alternative<List>(sequence))
    invalid("a sequence is needed, not {}", kind_of(sequence));
  if (!rank) rank = item_rank(sequence);
  if (!rank) invalid("the sequence is empty");
  return to_ragged(builder, std::get<List>(sequence), *rank);
}

/// Input `index`, or else the last place, counted from the start. There are `spare` more places
/// than tensors. One that is out of range is refused, at load or in the run.
Array place_of(const Context& node, int index, int64_t spare) {
  const Array length = length_of(node.builder(), node.object(0));
  const Array count = map([=](auto size) { return size + spare; }, length);
  Array place = scalar(node.builder(), -1);
  if (node.has_input(index)) {
    const auto resolve = [](auto given, auto size, auto places) {
      return where(given < -size, places, where(given < 0, given + size, given));
    };
    place = map(resolve, cast(as_scalar(node.input(index), "position"), DType::i64), length, count);
  }
  return take(iota(node.builder(), count.elements().front()), place);
}

/// The list and the place in it, if both are known at load.
std::optional<std::pair<List, int64_t>> fixed_place(const Context& node, Array place) {
  const auto* list = std::get_if<List>(&node.object(0));
  if (list == nullptr || !place.constant()) return std::nullopt;
  return {{*list, place.elements().front().value()}};
}

Array after(Array place) {
  return map([](auto index) { return index + 1; }, place);
}

/// The tensors before `place`, and those from it on.
std::pair<Ragged, Ragged> cut(const Ragged& all, Array place) {
  const Dim count = place.elements().front();
  const Array shapes = slice(all.shapes, 0, {0, count});
  const Dim total = all.elements.size();
  const Dim size =
      count == all.shapes.dim(0)
          ? total
          : sum(reduce(prim::Reduce::Kind::product, shapes, {1}), 0).elements().front();
  return {{slice(all.elements, 0, {0, size}), shapes},
          {slice(all.elements, 0, {size, total - size}),
           slice(all.shapes, 0, {count, all.shapes.dim(0) - count})}};
}

Ragged joined(const Ragged& a, const Ragged& b) {
  return {concat({a.elements, b.elements}, 0), concat({a.shapes, b.shapes}, 0)};
}

/// Gathers, so that tensors of one shape share one plan wherever they lie.
Array item_at(const Ragged& all, Array place) {
  Builder& builder = place.builder();
  const Dims shape = take(all.shapes, place).elements();
  const Array counts = squeeze(reduce(prim::Reduce::Kind::product, all.shapes, {1}), {1});
  const auto if_earlier = [](auto count, auto index, auto end) {
    return where(index < end, count, 0);
  };
  const Array start = sum(map(if_earlier, counts, iota(builder, counts.dim(0)), place), 0);
  return reshape(take(all.elements, iota(builder, product(shape)) + start), shape);
}

Object appended(const Object& sequence, Array item) {
  if (const auto* list = std::get_if<List>(&sequence)) {
    List longer{item.dtype(), list->items};
    longer.items.push_back(item);
    return longer;
  }
  const auto& ragged = std::get<Ragged>(sequence);
  return joined(ragged,
                to_ragged(item.builder(), {item.dtype(), {item}}, item_rank(ragged).value_or(0)));
}

Ragged captured(Region& region, const Ragged& outer) {
  return {region.capture(outer.elements), region.capture(outer.shapes)};
}

Array sequence_at(const Context& node) {
  if (!node.has_input(1)) invalid("input 1 is missing");
  const Array place = place_of(node, 1, 0);
  if (const auto fixed = fixed_place(node, place)) return fixed->first.items[fixed->second];
  return item_at(as_ragged(node.builder(), node.object(0)), place);
}

Object sequence_insert(const Context& node) {
  const Array item = node.input(1);
  const Array place = place_of(node, 2, 1);
  if (!node.has_input(2)) return appended(node.object(0), item);
  if (auto fixed = fixed_place(node, place)) {
    fixed->first.items.insert(fixed->first.items.begin() + fixed->second, item);
    return fixed->first;
  }
  const auto [front, back] = cut(as_ragged(node.builder(), node.object(0), item.rank()), place);
  return joined(std::get<Ragged>(appended(front, item)), back);
}

Object sequence_erase(const Context& node) {
  const Array place = place_of(node, 1, 0);
  if (auto fixed = fixed_place(node, place)) {
    fixed->first.items.erase(fixed->first.items.begin() + fixed->second);
    return fixed->first;
  }
  const Ragged all = as_ragged(node.builder(), node.object(0));
  return joined(cut(all, place).first, cut(all, after(place)).second);
}

/// int64 [parts]
Array part_sizes(const Context& node, const Dim& total) {
  Builder& builder = node.builder();
  const std::optional<Array> split = node.optional_input(1);
  if (split && split->rank() > 0) return cast(*split, DType::i64);
  const Dim most = split ? split->elements().front() : 1;
  if (most.is_constant() && most.value() < 1) invalid("'split' must be positive, but is {}", most);
  const auto size = [](auto index, auto each, auto all) { return min(each, all - index * each); };
  return map(size, iota(builder, ceil_divide(total, max(most, 1))), scalar(builder, most),
             scalar(builder, total));
}

Object split_to_sequence(const Context& node) {
  Builder& builder = node.builder();
  const Array x = node.input(0);
  const int axis = node.axis(x.rank(), 0);
  const Array parts = part_sizes(node, x.dim(axis));
  const bool drops_axis = !node.has_input(1) && !node.flag("keepdims", true);
  const auto finish = [&](Array part) { return drops_axis ? squeeze(part, {axis}) : part; };
  constexpr int64_t kLongestList = 4096;
  if (parts.size().is_constant() && parts.size().value() <= kLongestList) {
    List list{x.dtype()};
    Dim start = 0;
    for (const Dim& size : parts.elements()) {
      list.items.push_back(finish(slice(x, axis, {start, size})));
      start = start + size;
    }
    if (differ(start, x.dim(axis))) invalid("the sizes add up to {}, not {}", start, x.dim(axis));
    return list;
  }
  const auto step = [&](Region& region, Array number, const Objects& carried) -> Turns {
    const Array start = std::get<Array>(carried[1]);
    const Array size = take(region.capture(parts), number);
    const Array offsets = iota(region.builder(), drops_axis ? 1 : size.elements().front());
    return {{appended(carried[0], finish(take(region.capture(x), offsets + start, axis))),
             start + size}};
  };
  return repeat(scalar(builder, parts.size()), {}, {List{x.dtype()}, scalar(builder, 0)}, step)
      .carried[0];
}

Array concat_from_sequence(const Context& node) {
  Builder& builder = node.builder();
  const Object& sequence = node.object(0);
  const Array length = length_of(builder, sequence);
  const std::optional<int> rank = item_rank(sequence);
  if (!rank) invalid("the sequence is empty");
  const bool stacks = node.flag("new_axis");
  const int axis = node.axis(*rank + (stacks ? 1 : 0), {});
  if (const auto* list = std::get_if<List>(&sequence)) {
    return stacks ? stack(list->items, axis) : concat(list->items, axis);
  }

  const auto& all = std::get<Ragged>(sequence);
  if (stacks) {
    const auto step = [&](Region& region, Array number, const Objects& /*carried*/) -> Turns {
      return {.scanned = {item_at(captured(region, all), number)}};
    };
    return move_axis(repeat(length, {}, {}, step).scanned[0], 0, axis);
  }
  const auto step = [&](Region& region, Array number, const Objects& carried) -> Turns {
    return {{concat({std::get<Array>(carried[0]), item_at(captured(region, all), number)}, axis)}};
  };
  const Array nothing = slice(item_at(all, scalar(builder, 0)), axis, {0, 0});
  return std::get<Array>(repeat(length, {}, {nothing}, step).carried[0]);
}

Objects sequence_map(const Context& node) {
  Builder& builder = node.builder();
  const Subgraph body = node.subgraph("body");
  const Array length = length_of(builder, node.object(0));
  const auto step = [&](Region& region, Array number, Objects results) -> Turns {
    Objects inputs;
    for (int index = 0; index < node.input_count(); ++index) {
      const Object& given = node.object(index);
      const auto* list = std::get_if<List>(&given);
      if (std::holds_alternative<Array>(given)) {
        inputs.emplace_back(region.capture(node.input(index)));
      } else if (list != nullptr && number.constant()) {
        const auto place =
            take(iota(builder, std::ssize(list->items)), number).elements().front().value();
        inputs.emplace_back(list->items[place]);
      } else {
        inputs.emplace_back(item_at(captured(region, as_ragged(builder, given)), number));
      }
    }
    const Objects outputs = node.lower_in(region, *body, inputs);
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = appended(results[i], as_array(outputs[i], "each output"));
    return {std::move(results)};
  };
  return repeat(length, {}, Objects(body->outputs.size(), List{}), step).carried;
}

TENON_OPERATOR(kOnnx, "SequenceEmpty", 11,
               [](const Context& node) { return List{node.dtype("dtype", DType::f32)}; });
TENON_OPERATOR(kOnnx, "SequenceConstruct", 11,
               [](const Context& node) { return List{node.input(0).dtype(), node.inputs()}; });
TENON_OPERATOR(kOnnx, "SequenceLength", 11,
               [](const Context& node) { return length_of(node.builder(), node.object(0)); });
TENON_OPERATOR(kOnnx, "SequenceAt", 11, sequence_at);
TENON_OPERATOR(kOnnx, "SequenceInsert", 11, sequence_insert);
TENON_OPERATOR(kOnnx, "SequenceErase", 11, sequence_erase);
TENON_OPERATOR(kOnnx, "SplitToSequence", 11, split_to_sequence);
TENON_OPERATOR(kOnnx, "ConcatFromSequence", 11, concat_from_sequence);
TENON_OPERATOR(kOnnx, "SequenceMap", 17, sequence_map);

}  // namespace
}  // namespace tenon::ops
