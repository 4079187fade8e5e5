#pragma once

#include <variant>

#include "ops/array.h"

/// What a name in a model stands for. Sequences and optionals exist only while it is lowered: the
/// graph of primitives has nothing but tensors.
namespace tenon::ops {

/// A sequence whose length is known at load.
struct List {
  DType dtype = DType::f32;
  Arrays items;
};

/// A sequence of tensors of one rank, whose length a run decides.
struct Ragged {
  /// The elements of all, one after another.
  Array elements;
  /// int64 [length, rank]
  Array shapes;
};

/// An empty optional. One that is not empty is the object that it holds.
struct Nothing {};

using Object = std::variant<Array, List, Ragged, Nothing>;
using Objects = std::vector<Object>;

/// Throws unless it is a tensor. `role` is such as "input 2".
Array as_array(const Object& object, std::string_view role);
/// "a tensor", "a sequence" or "an empty optional".
std::string_view kind_of(const Object& object);

/// The tensors that the objects consist of, in order.
Arrays parts_of(const Objects& objects);
/// The same objects, with each of their parts in turn replaced.
Objects with_parts(Objects objects, const std::function<Array(Array)>& replace);

/// The rank of a sequence's tensors, if it has any.
std::optional<int> item_rank(const Object& sequence);
/// Throws unless all tensors of the list have this rank.
Ragged to_ragged(Builder& builder, const List& list, int rank);

}  // namespace tenon::ops
