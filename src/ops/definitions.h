#pragma once

#include "ops/registry.h"

namespace tenon::ops {

/// The lowering of an operator that is defined through the public interface, as Tenon's own
/// pointwise operators are too.
Lowering lowering_of(op::Definition definition, Device device = {});

/// The caller's definition of the operator at this version, or else Tenon's own, or else nothing.
Lowering find_lowering(const Model& model, const OperatorName& name, int64_t version);

/// Throws if one of the caller's operators takes the name of a built-in one without saying so.
void check_replacements(const Model& model);

}  // namespace tenon::ops
