#pragma once

// All that the author of an operator needs. It links nothing.

#include "tenon/op/native.h"     // IWYU pragma: export
#include "tenon/op/pointwise.h"  // IWYU pragma: export
#include "tenon/op/portable.h"   // IWYU pragma: export
