#pragma once

#include "ops/model.h"

namespace tenon::importer {

/// The function bodies in libonnx's schemas. Those take long to set up, so they are not touched
/// until a model has an operator with no lowering.
ops::StandardFunctions standard_functions();

/// The operators that have such a function, each with the first version that has one.
std::map<ops::OperatorName, int64_t> operators_with_functions();

}  // namespace tenon::importer
