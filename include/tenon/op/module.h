#pragma once

#include <memory>
#include <vector>

struct TenonOperator;

/// Each executable and shared library has its own copy of what is marked so.
#define TENON_PER_MODULE __attribute__((visibility("hidden")))

/// For those who write operators. All of it is in headers, and reaches Tenon only through abi.h.
namespace tenon::op {

/// An operator. Copies share it.
using Definition = std::shared_ptr<const TenonOperator>;

/// The operators that the macros have defined in the calling executable or shared library.
TENON_PER_MODULE inline std::vector<Definition>& defined_here() noexcept {
  static std::vector<Definition> definitions;
  return definitions;
}

}  // namespace tenon::op
