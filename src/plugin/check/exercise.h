#pragma once

#include <random>

#include "plugin/check/gpu.h"
#include "plugin/instance.h"

namespace tenon::plugin {

/// Gets the outputs of one way of running a kernel, with their axes in the operator's order, and
/// throws if they are wrong.
using Judge = std::function<void(const std::vector<Tensor>& outputs)>;

/// Runs a kernel on `inputs` in every way that a host may. `operands` describe them as at load.
/// Throws if it breaks a rule of the interface. It runs on `gpu` unless that is null.
void exercise(const op::Definition& definition, const prim::Custom::Attributes& attributes,
              const std::vector<Operand>& operands, const std::vector<Tensor>& inputs,
              const Bindings& sizes, std::mt19937_64& random, const Judge& judge, const Gpu* gpu);

}  // namespace tenon::plugin
