#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tenon/error.h"

namespace tenon {

/// An ONNX operator that needs no plugin.
struct OperatorInfo {
  /// Empty for the standard's own.
  std::string domain;
  std::string name;
  /// The first version of the domain at which Tenon has it.
  int64_t since = 1;
};

/// All of them, sorted. Not in the runtime library, which reads no ONNX.
TENON_API std::vector<OperatorInfo> builtin_operators();

}  // namespace tenon
