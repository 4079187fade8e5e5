#pragma once

#include <functional>
#include <type_traits>

#include "ops/context.h"
#include "ops/model.h"

namespace tenon::ops {

/// Checks a node and adds the primitives that compute it. It returns the node's outputs.
using Lowering = std::function<Arrays(const Context&)>;

/// Defines an operator from version `since` of its domain on, until a later definition takes over.
/// Throws if there is one for that version already.
void define_operator(OperatorName name, int64_t since, Lowering lowering);

/// Null if the operator has no definition at that version. Definitions are never removed.
const Lowering* find_operator(const OperatorName& name, int64_t version);

/// A lowering that traces `function` on exactly `arity` inputs.
using TracedFunction = std::function<Traced(std::span<const Traced>, const Attributes&)>;
Lowering pointwise_lowering(int arity, TracedFunction function);

namespace detail {

/// `lower` returns an `Array` or `Arrays`.
template <class Lower>
bool add_operator(std::string_view domain, std::string_view type, int64_t since, Lower lower) {
  define_operator({std::string(domain), std::string(type)}, since,
                  [lower = std::move(lower)](const Context& node) { return Arrays{lower(node)}; });
  return true;
}

template <class Function, class... Rest, size_t... Index>
constexpr bool is_callable(std::index_sequence<Index...> /*values*/) {
  return std::is_invocable_v<Function, decltype((void)Index, std::declval<const Traced&>())...,
                             Rest...>;
}

/// Whether the parameters are `Arity` traced values and then `Rest`.
template <class Function, size_t Arity, class... Rest>
concept Takes = is_callable<Function, Rest...>(std::make_index_sequence<Arity>{});

/// One more value is tried first: an `auto` parameter would accept attributes, and then fail on
/// them.
template <class Function, size_t Arity>
concept TakesAttributes = !Takes<Function, Arity + 1> && Takes<Function, Arity, const Attributes&>;

/// Finds how many traced values `function` takes, and whether attributes follow them.
template <size_t Arity = 1, class Function>
Lowering trace(Function function) {
  static_assert(Arity <= 8, "a pointwise function takes 1 to 8 values, and perhaps attributes");
  if constexpr (Takes<Function, Arity>) {
    return pointwise_lowering(Arity, [function](std::span<const Traced> x, const Attributes&) {
      return spread<Arity>(function, x);
    });
  } else if constexpr (TakesAttributes<Function, Arity>) {
    return pointwise_lowering(Arity,
                              [function](std::span<const Traced> x, const Attributes& given) {
                                return spread<Arity>(function, x, given);
                              });
  } else {
    return trace<Arity + 1>(function);
  }
}

template <class Function>
bool add_pointwise(std::string_view domain, std::string_view type, Function function) {
  define_operator({std::string(domain), std::string(type)}, 1, trace(function));
  return true;
}

}  // namespace detail
}  // namespace tenon::ops

#define TENON_JOIN_TOKENS(a, b) a##b
#define TENON_AT_START(id) [[maybe_unused]] static const bool TENON_JOIN_TOKENS(tenon_defined_, id)

/// Defines an operator when the library is loaded: (domain, name, since-version, lowering).
#define TENON_OPERATOR(...) \
  TENON_AT_START(__COUNTER__) = ::tenon::ops::detail::add_operator(__VA_ARGS__)

/// Defines a pointwise operator: (domain, name, function). The function takes one traced value per
/// input, and may take `const Attributes&` last. The inputs broadcast.
#define TENON_POINTWISE(...) \
  TENON_AT_START(__COUNTER__) = ::tenon::ops::detail::add_pointwise(__VA_ARGS__)
