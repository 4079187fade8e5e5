#pragma once

#include <functional>

#include "ops/context.h"
#include "ops/model.h"
#include "tenon/op/define.h"

namespace tenon::ops {

/// Checks a node and adds the primitives that compute it. It returns the node's outputs.
using Lowering = std::function<Arrays(const Context&)>;

/// Defines an operator from version `since` of its domain on, until a later definition takes over.
/// Throws if there is one for that version already.
void define_operator(OperatorName name, int64_t since, Lowering lowering);

/// Null if the operator has no definition at that version. Definitions are never removed.
const Lowering* find_operator(const OperatorName& name, int64_t version);

/// Hides the global function of this name, so that inside this namespace the public macros, such as
/// `TENON_POINTWISE`, define built-in operators.
void tenon_define(op::Definition definition);

namespace detail {

/// `lower` returns an `Array` or `Arrays`.
template <class Lower>
bool add_operator(std::string_view domain, std::string_view type, int64_t since, Lower lower) {
  define_operator({std::string(domain), std::string(type)}, since,
                  [lower = std::move(lower)](const Context& node) { return Arrays{lower(node)}; });
  return true;
}

}  // namespace detail
}  // namespace tenon::ops

/// Defines an operator when the library is loaded: (domain, name, since-version, lowering).
#define TENON_OPERATOR(...) \
  TENON_AT_START(__COUNTER__) = ::tenon::ops::detail::add_operator(__VA_ARGS__)
