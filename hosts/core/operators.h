#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tenon/error.h"
#include "tenon/op/abi.h"
#include "tenon/op/module.h"

/// What the bridges to other runtimes share. They are compiled in their users' projects, so the
/// headers that they include need nothing beyond Tenon's public ones.
namespace tenon::hosts {

/// An operator, under the name by which another runtime knows it.
struct Operator {
  std::string domain;
  std::string name;
  int64_t version = 1;
  op::Definition definition;
};

/// "domain::Name@version", without the parts that are "" and 1.
TENON_API std::string to_string(const Operator& exposed);

/// The operators of a plugin. `renames` is a list of "old=new" with spaces between, each name as
/// `to_string` spells it. Throws if one is malformed or unused, or if two operators share a name.
TENON_API std::vector<Operator> expose(const TenonPlugin& plugin, std::string_view renames = {});

/// What `tenon_add_plugin` was told. Each bridge library has its own.
TENON_PER_MODULE const std::vector<Operator>& library_operators();
TENON_PER_MODULE std::vector<std::string> library_attributes();

}  // namespace tenon::hosts
