#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "tenon/op/attributes.h"
#include "tenon/op/define.h"
#include "tenon/op/math.h"

namespace tenon::op {

using math::Traced;

/// A pointwise function that takes any number of inputs.
using Variadic = std::function<Traced(std::span<const Traced>, const Attributes&)>;

namespace detail {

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

template <class Function, size_t... Index, class... Rest>
Traced spread(const Function& function, std::index_sequence<Index...> /*inputs*/,
              std::span<const Traced> inputs, const Rest&... rest) {
  constexpr size_t kArity = sizeof...(Index);
  if (inputs.size() != kArity) {
    throw InvalidError("it takes " + std::to_string(kArity) + (kArity == 1 ? " input" : " inputs") +
                       ", but has " + std::to_string(inputs.size()));
  }
  return function(inputs[Index]..., rest...);
}

/// Finds how many traced values `function` takes, and whether attributes follow them.
template <size_t Arity = 1, class Function>
Variadic to_variadic(Function function) {
  static_assert(Arity <= 8, "a pointwise function takes 1 to 8 values, and perhaps attributes");
  using Inputs = std::make_index_sequence<Arity>;
  if constexpr (Arity > 8) {
    return {};
  } else if constexpr (Takes<Function, Arity>) {
    return [function](std::span<const Traced> x, const Attributes& /*given*/) {
      return spread(function, Inputs{}, x);
    };
  } else if constexpr (TakesAttributes<Function, Arity>) {
    return [function](std::span<const Traced> x, const Attributes& given) {
      return spread(function, Inputs{}, x, given);
    };
  } else {
    return to_variadic<Arity + 1>(function);
  }
}

inline TenonStatus trace(void* self, const TenonTracer* tracer, const TenonTraced* inputs,
                         int32_t count, const TenonAttributes* attributes, TenonTraced* result,
                         TenonError* error) noexcept {
  Traced::Trace trace;
  const TenonStatus status = guard(error, [&] {
    trace = std::make_shared<const TenonTracer*>(tracer);
    std::vector<Traced> values;
    values.reserve(count);
    for (int32_t index = 0; index < count; ++index) values.emplace_back(trace, inputs[index]);
    *result = (*static_cast<const Variadic*>(self))(values, Attributes(*attributes)).id_in(trace);
  });
  if (trace) *trace = nullptr;
  return status;
}

}  // namespace detail

/// A pointwise operator whose function checks the number of its inputs itself.
inline Definition variadic_pointwise(std::string_view domain, std::string_view name,
                                     Variadic function, const Registration& registration = {}) {
  return detail::define(domain, name, registration, std::move(function),
                        [](TenonOperator& definition) { definition.trace = detail::trace; });
}

/// A pointwise operator. The function takes one `Traced` per input, and may take
/// `const Attributes&` last. The inputs broadcast.
template <class Function>
Definition pointwise(std::string_view domain, std::string_view name, Function function,
                     const Registration& registration = {}) {
  return variadic_pointwise(domain, name, detail::to_variadic(std::move(function)), registration);
}

/// A pointwise function without a name, for calls that need no model.
template <class Function>
Definition pointwise(Function function) {
  return pointwise("", "", std::move(function));
}

}  // namespace tenon::op

/// Defines a pointwise operator: (domain, name, function), and perhaps a `Registration`.
#define TENON_POINTWISE(...) TENON_DEFINE(::tenon::op::pointwise(__VA_ARGS__))
