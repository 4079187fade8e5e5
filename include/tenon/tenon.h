#pragma once

// All of Tenon's public C++ interface.

#include "tenon/check.h"      // IWYU pragma: export
#include "tenon/dtype.h"      // IWYU pragma: export
#include "tenon/engine.h"     // IWYU pragma: export
#include "tenon/error.h"      // IWYU pragma: export
#include "tenon/export.h"     // IWYU pragma: export
#include "tenon/kernels.h"    // IWYU pragma: export
#include "tenon/operators.h"  // IWYU pragma: export
#include "tenon/pipeline.h"   // IWYU pragma: export
#include "tenon/precision.h"  // IWYU pragma: export
#include "tenon/tensor.h"     // IWYU pragma: export
