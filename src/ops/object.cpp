#include "ops/object.h"

namespace tenon::ops {

Array as_array(const Object& object, std::string_view role) {
  if (const auto* array = std::get_if<Array>(&object)) return *array;
  invalid("{} must be a tensor, but is {}", role, kind_of(object));
}

std::string_view kind_of(const Object& object) {
  if (std::holds_alternative<Array>(object)) return "a tensor";
  return std::holds_alternative<Nothing>(object) ? "an empty optional" : "a sequence";
}

Arrays parts_of(const Objects& objects) {
  Arrays parts;
  with_parts(objects, [&](Array part) { return parts.emplace_back(part); });
  return parts;
}

Objects with_parts(Objects objects, const std::function<Array(Array)>& replace) {
  for (Object& object : objects) {
    if (auto* array = std::get_if<Array>(&object)) {
      *array = replace(*array);
    } else if (auto* list = std::get_if<List>(&object)) {
      for (Array& item : list->items) item = replace(item);
    } else if (auto* ragged = std::get_if<Ragged>(&object)) {
      *ragged = {replace(ragged->elements), replace(ragged->shapes)};
    }
  }
  return objects;
}

std::optional<int> item_rank(const Object& sequence) {
  if (const auto* ragged = std::get_if<Ragged>(&sequence)) {
    return static_cast<int>(ragged->shapes.dim(1).value());
  }
  const auto* list = std::get_if<List>(&sequence);
  if (list == nullptr || list->items.empty()) return std::nullopt;
  return list->items.front().rank();
}

Ragged to_ragged(Builder& builder, const List& list, int rank) {
  Arrays elements{filled(builder, list.dtype, 0, {0})};
  Dims shapes;
  for (const Array& item : list.items) {
    if (item.rank() != rank) {
      unsupported(
          "a sequence whose length a run decides must have tensors of one rank, not {} and {}",
          rank, item.rank());
    }
    elements.push_back(reshape(item, {item.size()}));
    std::ranges::copy(item.shape(), std::back_inserter(shapes));
  }
  return {concat(elements, 0), reshape(sizes(builder, shapes), {std::ssize(list.items), rank})};
}

}  // namespace tenon::ops
