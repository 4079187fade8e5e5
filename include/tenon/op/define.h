#pragma once

#include <string>
#include <string_view>

#include "tenon/op/abi.h"
#include "tenon/op/module.h"

namespace tenon::op {

/// The last, optional argument of the macros that define operators.
struct Registration {
  /// The operator serves this version of its domain and later ones, until another takes over.
  int64_t version = 1;
  /// Without this, the name of one of Tenon's own operators is an error.
  bool replaces_builtin = false;
};

namespace detail {

/// Makes a definition that owns its names and `self`. The caller says what it does in `complete`.
template <class Self, class Complete>
Definition define(std::string_view domain, std::string_view name, const Registration& registration,
                  Self self, const Complete& complete) {
  struct Owner {
    std::string domain;
    std::string name;
    Self self;
    TenonOperator definition;
  };
  const auto owner =
      std::make_shared<Owner>(Owner{std::string(domain), std::string(name), std::move(self), {}});
  TenonOperator& definition = owner->definition;
  definition.struct_size = sizeof definition;
  definition.domain = owner->domain.c_str();
  definition.name = owner->name.c_str();
  definition.version = registration.version;
  definition.replaces_builtin = registration.replaces_builtin ? 1 : 0;
  definition.self = &owner->self;
  complete(definition);
  return {owner, &definition};
}

}  // namespace detail
}  // namespace tenon::op

/// Where the macros put their operators. They do not qualify the name, so a namespace can collect
/// its own by declaring another, as Tenon's built-in operators do.
TENON_PER_MODULE inline void tenon_define(tenon::op::Definition definition) {
  tenon::op::defined_here().push_back(std::move(definition));
}

/// Makes a plugin of any shared library that includes this header.
extern "C" __attribute__((used, visibility("default"))) inline const TenonPlugin*
tenon_plugin() noexcept;

namespace tenon::op::detail {

TENON_PER_MODULE inline const TenonPlugin* this_plugin() noexcept {
  static const std::vector<const TenonOperator*> operators = [] {
    std::vector<const TenonOperator*> pointers;
    for (const Definition& definition : defined_here()) pointers.push_back(definition.get());
    return pointers;
  }();
  static const TenonPlugin plugin{sizeof(TenonPlugin), TENON_ABI_VERSION,
                                  static_cast<int64_t>(operators.size()), operators.data()};
  return &plugin;
}

}  // namespace tenon::op::detail

extern "C" inline const TenonPlugin* tenon_plugin() noexcept {
  return tenon::op::detail::this_plugin();
}

#define TENON_JOIN_TOKENS(a, b) a##b
#define TENON_AT_START(id) [[maybe_unused]] static const bool TENON_JOIN_TOKENS(tenon_defined_, id)

/// Adds a `Definition` to this executable or shared library when it is loaded. The parentheses
/// keep argument-dependent lookup from finding a `tenon_define` that is hidden.
#define TENON_DEFINE(...) \
  TENON_AT_START(__COUNTER__) = []() noexcept { return (tenon_define)(__VA_ARGS__), true; }()
