#pragma once

#include <optional>
#include <span>

#include "graph/graph.h"

/// Shape arithmetic: the elements of small integer tensors, followed as `Dim`s.
namespace tenon::building {

/// In row-major order. Those that depend on data are absent. Booleans are 0 and 1.
using Elements = std::vector<std::optional<Dim>>;

/// Whether tensors of this type are followed: integers or booleans, few, and of a constant shape.
bool is_followed(const Type& type);

/// The elements of an integer or boolean tensor.
Elements elements_of(const Tensor& tensor);

/// Empty unless all are known.
std::optional<Dims> all_of(const Elements& elements);

/// What is known of the output of a primitive, given what is known of its inputs. All of their
/// types must be followed.
Elements follow(const Graph& graph, const Primitive& primitive, std::span<const ValueId> inputs,
                std::span<const Elements> known, const Type& type);

/// One element of an expression, from one element of each input. The dimensions of `graph`'s values
/// are taken not to be negative.
std::optional<Dim> follow(const Graph& graph, const expr::Expr& expr, const Elements& inputs);

}  // namespace tenon::building
