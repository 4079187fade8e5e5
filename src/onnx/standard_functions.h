#pragma once

#include "ops/model.h"

namespace tenon::importer {

/// The function bodies in libonnx's schemas. Those take long to set up, so they are not touched
/// until a model has an operator with no lowering.
ops::StandardFunctions standard_functions();

}  // namespace tenon::importer
