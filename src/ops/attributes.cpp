#include "ops/attributes.h"

#include <array>

#include "ops/element_types.h"

namespace tenon::ops {
namespace {

std::string_view kind_of(const Attribute& attribute) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kKinds{
      "an integer", "a float", "a string",    "a list of integers", "a list of floats",
      "a tensor",   "a graph", "a reference", "of another kind",    "a list of strings"};
  return kKinds[attribute.index()];
}

}  // namespace

template <class T>
T Attributes::get(std::string_view name, std::optional<T> fallback) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) {
    if (!fallback) invalid("the attribute '{}' is missing", name);
    return *std::move(fallback);
  }
  if (const T* value = std::get_if<T>(&entry->second)) return *value;
  invalid("the attribute '{}' must be {}, but is {}", name, kind_of(T{}), kind_of(entry->second));
}

int64_t Attributes::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return get(name, fallback);
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

float Attributes::real(std::string_view name, std::optional<float> fallback) const {
  return get(name, fallback);
}

std::string Attributes::text(std::string_view name, std::optional<std::string> fallback) const {
  return get(name, std::move(fallback));
}

Integers Attributes::integers(std::string_view name, std::optional<Integers> fallback) const {
  return get(name, std::move(fallback));
}

Reals Attributes::reals(std::string_view name) const {
  return get<Reals>(name, {});
}

Texts Attributes::texts(std::string_view name) const {
  return get<Texts>(name, {});
}

Tensor Attributes::tensor(std::string_view name) const {
  return get<Tensor>(name, {});
}

Subgraph Attributes::subgraph(std::string_view name) const {
  return get<Subgraph>(name, {});
}

DType Attributes::dtype(std::string_view name, std::optional<DType> fallback) const {
  if (fallback && integer(name, 0) == 0) return *fallback;
  return dtype_from_code(integer(name));
}

void Attributes::fail_choice(std::string_view name, std::string_view given,
                             const std::vector<std::string_view>& known) {
  invalid("the attribute '{}' is {:?}, but must be one of {}", name, given, fmt::join(known, ", "));
}

}  // namespace tenon::ops
