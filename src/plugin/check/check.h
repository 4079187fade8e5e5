#pragma once

#include "plugin/check/gpu.h"
#include "tenon/check.h"

namespace tenon::plugin {

/// `check_operator`, on `gpu` unless that is null.
OperatorReport check_on(const Gpu* gpu, const OperatorCheck& check, const Options& options);

}  // namespace tenon::plugin
