#pragma once

#include <nanobind/nanobind.h>

#include "tenon/precision.h"

// The arguments that `load`, `verify` and `quantize` share, as tenon._options gives them.

namespace tenon::python {

Options to_options(nanobind::handle given);

/// From the bytes of a path or of a model, and whether it is a path. It refers to those bytes.
OnnxSource to_source(nanobind::handle given);

/// From a function or None, which must outlive it. Ctrl-C stops the job in either case.
Progress to_progress(nanobind::handle progress);

}  // namespace tenon::python
