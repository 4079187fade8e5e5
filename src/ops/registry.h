#pragma once

#include <functional>

#include "ops/context.h"
#include "ops/model.h"
#include "tenon/op/define.h"

namespace tenon::ops {

/// Checks a node and adds the primitives that compute it. It returns the node's outputs.
using Lowering = std::function<Objects(const Context&)>;

/// Defines an operator from version `since` of its domain on, until a later definition takes over.
/// Throws if there is one for that version already.
void define_operator(OperatorName name, int64_t since, Lowering lowering);

/// Null if the operator has no definition at that version. Definitions are never removed.
const Lowering* find_operator(const OperatorName& name, int64_t version);

/// Each operator that has a definition, with the first version that has one.
std::map<OperatorName, int64_t> defined_operators();

/// Hides the global function of this name, so that inside this namespace the public macros, such as
/// `TENON_POINTWISE`, define built-in operators.
void tenon_define(op::Definition definition);

namespace detail {

template <class Results>
Objects as_objects(const Results& results) {
  if constexpr (std::ranges::range<Results>) {
    return {results.begin(), results.end()};
  } else {
    return {Object(results)};
  }
}

/// `lower` returns an `Array` or an `Object`, or a vector of either.
template <class Lower>
bool add_operator(std::string_view domain, std::string_view type, int64_t since, Lower lower) {
  define_operator(
      {std::string(domain), std::string(type)}, since,
      [lower = std::move(lower)](const Context& node) { return as_objects(lower(node)); });
  return true;
}

}  // namespace detail
}  // namespace tenon::ops

/// Defines an operator when the library is loaded: (domain, name, since-version, lowering).
#define TENON_OPERATOR(...) \
  TENON_AT_START(__COUNTER__) = ::tenon::ops::detail::add_operator(__VA_ARGS__)
